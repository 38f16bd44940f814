"""Prints the table of docs/budget.md: what `apg` for `auv` costs on a Cortex-M4F, and how it docks, by its size.

python benchmarks/budget.py [SEED]
"""

import sys
import tempfile

import auvdock
from auvdock.cli.output import print_table

WIDTHS = (4, 8, 12, 18, 32, 64)  # of both hidden layers; the last is the usual one, and is not distilled
RUNS = 100_000


def row(width: int, seed: int) -> list[object]:
    settings = {"student": [width, width]} if width != WIDTHS[-1] else {}
    with tempfile.TemporaryDirectory() as folder:
        auvdock.train("apg", folder, seed=seed, settings=settings)
        bundle = auvdock.generate(folder, "cortex-m4f")
        cost, rough = auvdock.cost(bundle, "cortex-m4f"), auvdock.evaluate(bundle, "rough", RUNS)
        paper = auvdock.evaluate(bundle, "paper")
    assert cost.instructions
    docked = f"{paper.time.median:.2f} s" if paper.time and paper.soft.count else "not soft"
    costs = f"{cost.memory.flash:,}", f"{cost.instructions.worst_case:,}"
    return [f"{width} + {width}", *costs, f"{rough.soft.value:.3%}", docked]


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    rows = [row(width, seed) for width in WIDTHS]
    print_table(["hidden units", "flash, B", "instructions at worst", "soft on rough", "time on paper"], rows)
