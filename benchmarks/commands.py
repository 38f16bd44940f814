"""Prints the table of times in docs/results.md: each command, and its Python function.

Words choose the rows that hold any of them, slow rows included, as in `commands.py verify "run --quick"`.
"""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import psutil

import auvdock
from command_inputs import JOBS, SLOW_JOBS, Job, make_inputs, tidy

REPEATED_UP_TO = 12.0  # seconds. Unless it is chosen by name, a row that takes longer is only run cold.
IMPORTED = ("matplotlib.pyplot", "onnx", "onnxruntime", "scipy.optimize", "torch")  # before a function is timed
_SAMPLE_EVERY = 0.05  # seconds


class Usage(NamedTuple):
    wall: float
    processor: float
    megabytes: float  # the peak of the resident memory, summed over all processes


def usage_of(job: Job, cache: Path, compiler: str = "gcc") -> Usage:
    tidy()
    arguments = (
        ["-m", "auvdock", *shlex.split(job.command)] if job.command else ["-c", f"import auvdock; auvdock.{job.call}"]
    )
    environment = os.environ | {"AUVDOCK_CACHE": str(cache), "CC": compiler}
    began, used, peak = time.perf_counter(), _children_seconds(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([sys.executable, *arguments], stdout=output, stderr=subprocess.STDOUT, env=environment)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(_SAMPLE_EVERY)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{job} failed:\n{output.read()[-2000:]}")
    return Usage(time.perf_counter() - began, _children_seconds() - used, peak / 1e6)


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds_in_python(job: Job, cache: Path) -> float:
    tidy()
    os.environ |= {"AUVDOCK_CACHE": str(cache), "CC": "gcc"}
    began = time.perf_counter()
    eval(f"auvdock.{job.call}")
    return time.perf_counter() - began


def row(job: Job, cache: Path, chosen: bool) -> list[str]:
    cold, again = usage_of(job, cache), ["", "", ""]
    if chosen or cold.wall <= REPEATED_UP_TO:
        clang = f"{usage_of(job, cache.with_suffix('.clang'), 'clang').wall:.1f}" if shutil.which("clang") else ""
        again = [clang, f"{usage_of(job, cache).wall:.1f}", f"{seconds_in_python(job, cache):.2f}" if job.call else ""]
    return [f"`{job}`", f"{cold.wall:.1f}", f"{cold.processor:.1f}", f"{cold.megabytes:,.0f}", *again]


if __name__ == "__main__":
    words = sys.argv[1:]
    jobs = [job for job in (*JOBS, *SLOW_JOBS) if any(word in str(job) for word in words)] if words else JOBS
    if not jobs:
        sys.exit("no row holds such a word; they are:\n" + "\n".join(map(str, (*JOBS, *SLOW_JOBS))))
    for name in IMPORTED:
        import_module(name)
    for name in auvdock.__all__:
        getattr(auvdock, name)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make_inputs(jobs)
        print("| `auvdock` | Cold | Its processor time | Its memory, MB | Cold, clang | Warm | From Python |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for number, job in enumerate(jobs):
            print("|", " | ".join(row(job, Path(scratch, f"cache{number}"), bool(words))), "|", flush=True)
