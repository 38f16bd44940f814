"""Prints a table of docs/results.md: each command and its Python function, on usual inputs and ten times them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np

import auvdock
from auvdock.core.signal import ranges
from auvdock.logs import write_log
from perceptrons import Network

GENERATED = Path(__file__).resolve().parents[1] / "generated"
NETWORKS = {"100k": (20, 220, 220, 220, 6), "1M": (64, 700, 700, 700, 8)}  # by their weights
LOGS = {"100k": 100_000, "1M": 1_000_000}  # by their rows

JOBS: dict[str, Callable[[], object] | None] = {
    "--help": None,
    "init my.toml": lambda: auvdock.init("my.toml"),
    "generate auv/ddpg": lambda: auvdock.generate("auv/ddpg"),
    "verify auv/ddpg": lambda: auvdock.verify("auv/ddpg"),
    "verify auv3d/cells": lambda: auvdock.verify("auv3d/cells"),
    "verify auv/ddpg --target cortex-m4f": lambda: auvdock.verify("auv/ddpg", "cortex-m4f"),
    "verify auv/ddpg --target aarch64": lambda: auvdock.verify("auv/ddpg", "aarch64"),
    "cost auv/ddpg": lambda: auvdock.cost("auv/ddpg"),
    "cost auv/ddpg --target cortex-m4f": lambda: auvdock.cost("auv/ddpg", "cortex-m4f"),
    "evaluate auv/ddpg --runs 10000": lambda: auvdock.evaluate("auv/ddpg", runs=10_000),
    "evaluate auv/ddpg --runs 100000": lambda: auvdock.evaluate("auv/ddpg", runs=100_000),
    "train cells --out table": lambda: auvdock.train("cells", "table"),
    "import 100k.onnx --name net --out 100k": lambda: auvdock.import_onnx("100k.onnx", "net", "100k"),
    "import 1M.onnx --name net --out 1M": lambda: auvdock.import_onnx("1M.onnx", "net", "1M"),
    "generate 1M": lambda: auvdock.generate("1M"),
    "verify 1M": lambda: auvdock.verify("1M"),
    "replay auv/ddpg 100k.csv": lambda: auvdock.replay("auv/ddpg", "100k.csv"),
    "replay auv/ddpg 1M.csv": lambda: auvdock.replay("auv/ddpg", "1M.csv"),
}


def make_inputs() -> None:
    shutil.copytree(GENERATED, ".", dirs_exist_ok=True)
    for name, sizes in NETWORKS.items():
        Path(f"{name}.onnx").write_bytes(Network(sizes).model())
    bundle = auvdock.load("auv/ddpg")
    low, high = ranges(bundle.controller.observations)
    obs = np.random.default_rng(0).uniform([1, *low[1:]], high, (max(LOGS.values()), len(low))).astype(np.float32)
    pilot = bundle.pilot()
    pilot.reset(np.array([bundle.task.handover]))
    cmd, status = pilot.step(obs, np.zeros(len(obs), int))
    for name, rows in LOGS.items():
        times = bundle.task.period * np.arange(rows)
        write_log(f"{name}.csv", bundle.controller, times, obs[:rows], cmd[:rows], status[:rows])


def time_command(command: str, cache: str) -> tuple[float, float]:
    """Its seconds in all, and its longest silence."""
    Path("my.toml").unlink(missing_ok=True)
    moments = [time.perf_counter()]
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "auvdock", *command.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"AUVDOCK_CACHE": cache},
    ) as process:
        moments += [time.perf_counter() for _ in process.stdout or ()]
    if process.returncode:
        raise RuntimeError(f"auvdock {command} failed")
    moments.append(time.perf_counter())
    return moments[-1] - moments[0], float(np.diff(moments).max())


def time_call(call: Callable[[], object]) -> float:
    """Once the libraries are imported."""
    for _ in range(2):
        Path("my.toml").unlink(missing_ok=True)
        start = time.perf_counter()
        call()
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make_inputs()
        print("| `auvdock` | Cold | Warm | From Python | Longest silence |\n|---|--:|--:|--:|--:|")
        for number, (command, call) in enumerate(JOBS.items()):
            (cold, silence), (warm, _) = (time_command(command, f"{scratch}/cache{number}") for _ in range(2))
            python = f"{time_call(call):.2f}" if call else ""
            print(f"| `{command}` | {cold:.2f} | {warm:.2f} | {python} | {silence:.1f} |", flush=True)
