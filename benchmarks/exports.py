"""Runs of `evaluate`, flown again by the coupled FMUs or by the two ROS 2 nodes. It needs `.ci/install --all`."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

import auvdock
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import outcome_names

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import ros  # noqa: E402
from cosimulation import Slave, couple  # noqa: E402


def fmus(bundle: auvdock.Bundle, runs: int) -> dict[str, int]:
    task, controller = bundle.task, auvdock.export_fmu(bundle, "controller.fmu")
    flights = Simulator(task).fly(bundle.pilot(), task.hardest, range(runs))
    counts = {"soft": 0, "same outcome and time": 0}
    for seed in range(runs):
        plant = auvdock.export_fmu(bundle, "plant.fmu", plant=True, scenario=task.hardest, seed=seed)
        outcome, time = couple(Slave(controller), Slave(plant), task.period)
        counts["soft"] += outcome == 0
        counts["same outcome and time"] += int(
            outcome == flights.outcome[seed] and round(time, 9) == flights.time[seed]
        )
    return counts


def nodes(bundle: auvdock.Bundle, runs: int) -> dict[str, int]:
    task, package = bundle.task, ros.built(bundle, Path.cwd())
    flights = Simulator(task).fly(bundle.pilot(), task.hardest, range(runs))
    counts = {"soft": 0, "same outcome": 0, "steps": 0, "bags that replay exactly": 0}
    for seed in range(runs):
        with contextlib.closing(ros.Graph()) as graph:
            ros.launch(graph, package, {"scenario": task.hardest, "seed": seed})
            outcome = ros.fly(graph)
            graph.write_bag(f"bag{seed}")
        replayed = auvdock.replay(bundle, f"bag{seed}", tolerance=0)
        counts["soft"] += outcome == "soft"
        counts["same outcome"] += outcome == outcome_names(task)[flights.outcome[seed]]
        counts["steps"] += replayed.rows
        counts["bags that replay exactly"] += replayed.passed and len(replayed.differences) == len(task.commands)
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["fmu", "ros2"])
    parser.add_argument("bundles", nargs="+", type=lambda folder: auvdock.load(Path(folder).absolute()))
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    for bundle in options.bundles:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            counts = (fmus if options.form == "fmu" else nodes)(bundle, options.runs)
        print(f"{bundle.controller.name}, {options.runs} runs of {bundle.task.hardest}: {counts}", flush=True)
