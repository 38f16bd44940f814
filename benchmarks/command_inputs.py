"""The rows of `commands.py`, and the files that they read."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import auvdock
from auvdock.core.signal import ranges
from auvdock.logs import write_log
from perceptrons import Network

ROOT = Path(__file__).resolve().parents[1]
NETWORKS = {"100k": (20, 220, 220, 220, 6), "1M": (64, 700, 700, 700, 8)}  # by their weights
LOGS = {"100k": 100_000, "1M": 1_000_000}  # by their rows


class Job(NamedTuple):
    command: str | None
    call: str | None  # of the same in Python

    def __str__(self) -> str:
        return self.command.partition(" --out ")[0] if self.command else f".{self.call}"


def train(kind: str, project: str = "auv", preset: str = "default") -> Job:
    options = f" --project {project}" * (project != "auv") + f" --preset {preset}" * (preset != "default")
    return Job(f"train {kind}{options} --out out", f"train({kind!r}, 'out', {project!r}, preset={preset!r})")


def on(command: str, bundle: str, target: str | None = None) -> Job:
    if target:
        return Job(f"{command} {bundle} --target {target}", f"{command}({bundle!r}, {target!r})")
    return Job(f"{command} {bundle}", f"{command}({bundle!r})")


def evaluate(bundle: str, runs: int) -> Job:
    return Job(f"evaluate {bundle} --runs {runs}", f"evaluate({bundle!r}, runs={runs})")


def run(project: str, quick: bool) -> Job:
    return Job(f"run {project}{' --quick' * quick}", f"run({project!r}, quick={quick})")


JOBS = (
    Job("--help", None),
    Job("init out.toml", "init('out.toml')"),
    Job("fit heavy.toml heavy.csv --out out.toml", "fit('heavy.toml', 'heavy.csv', 'out.toml')"),
    *(train(kind) for kind in ("pid", "parametric", "cells", "mpc")),
    *(train(kind, preset="quick") for kind in ("dqn", "ddpg", "apg")),
    *(train(kind, "remus100.toml", "quick") for kind in ("pid", "apg")),
    *(Job(f"import {at}.onnx --name net --out out", f"import_onnx('{at}.onnx', 'net', 'out')") for at in NETWORKS),
    *(on("generate", bundle) for bundle in ("auv/apg", "1M")),
    *(on("verify", bundle) for bundle in ("auv/apg", "auv3d/cells", "auv/mpc", "auv_sea/apg", "1M")),
    on("verify", "auv/apg", "cortex-m4f"),
    *(on("prove", bundle) for bundle in ("auv/apg", "auv_sea/apg")),
    on("cost", "auv/apg"),
    *(on("cost", bundle, "cortex-m4f") for bundle in ("auv/apg", "auv_sea/apg")),
    *(evaluate(*at) for at in (("auv/apg", 10_000), ("auv/apg", 100_000), ("auv_sea/apg", 2_000))),
    *(Job(f"replay auv/apg {at}.csv", f"replay('auv/apg', '{at}.csv')") for at in LOGS),
    *(Job(f"export auv/apg --to {to} --out out", f"export_{to}('auv/apg', 'out')") for to in ("fmu", "ros2")),
    Job("seeds pid --count 2 --runs 1000", "train_seeds('pid', range(2), runs=1000)"),
    Job(None, "minimum_time(auvdock.load('auv/apg').task, 'paper')"),
    run("auv", quick=True),
)
SLOW_JOBS = (
    *(train(kind) for kind in ("dqn", "ddpg", "apg")),
    *(train(kind, project) for project in ("remus100.toml", "auv_sea", "rov") for kind in ("mpc", "apg")),
    *(on(command, f"{problem}/mpc") for problem in ("auv3d", "rov") for command in ("verify", "prove")),
    on("verify", "auv/apg", "aarch64"),
    Job(None, "review('auv/apg')"),
    Job("reproduce --out out", "reproduce('out')"),
    *(run(project, quick=True) for project in ("remus100.toml", "auv_sea")),
    run("auv", quick=False),
)


def make_inputs(jobs: Sequence[Job]) -> None:
    """In this folder. The slow ones are made only if a job names them."""
    named = " ".join(map(str, jobs))
    shutil.copytree(ROOT / "generated", ".", dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/remus100.toml", ".")
    if "heavy" in named:
        subprocess.run([sys.executable, ROOT / "examples/other_vehicles.py", "heavy"], check=True)
    for name, sizes in NETWORKS.items():
        Path(f"{name}.onnx").write_bytes(Network(sizes).model())
    if "generate 1M" in named or "verify 1M" in named:
        auvdock.import_onnx("1M.onnx", "net", "1M")
    if "replay" in named:
        _write_logs()


def tidy() -> None:
    """Removes what the last job wrote."""
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _write_logs() -> None:
    bundle = auvdock.load("auv/apg")
    low, high = ranges(bundle.controller.observations)
    obs = np.random.default_rng(0).uniform([1, *low[1:]], high, (max(LOGS.values()), len(low))).astype(np.float32)
    pilot = bundle.pilot()
    pilot.reset(np.array([bundle.task.handover]))
    cmd, status = pilot.step(obs, np.zeros(len(obs), int))
    for name, rows in LOGS.items():
        times = bundle.task.period * np.arange(rows)
        write_log(f"{name}.csv", bundle.controller, times, obs[:rows], cmd[:rows], status[:rows])
