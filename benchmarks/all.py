"""Every benchmark against its peers, in one table. It needs the `peers` extra and the Arm toolchain."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from ratios import Ratio, show

TOPICS = ("step_host", "step_m4f", "policies", "recurrent", "tables", "training")


def measure(topic: str) -> list[Ratio]:
    ratios: list[Ratio] = importlib.import_module(topic).measure()
    return ratios


if __name__ == "__main__":
    results = []
    for topic in sys.argv[1:] or TOPICS:
        print(f"measuring {topic}", file=sys.stderr)
        # A process each, so that one peer's threads and floating-point mode cannot affect another's figures.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results += pool.submit(measure, topic).result()
    show(results)
