"""A step of `mpc` against acados's real-time iteration and CasADi's fatrop, on the same optimal control problem.

Ours is the whole `step`, with its monitor and filter. A peer's is its solve alone, by its own clock. Each replays runs
that it flew itself, and the median step counts. It needs an installed acados: see docs/mpc.md.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import auvdock
from auvdock.cli.output import print_table
from auvdock.design.mpc import Settings
from auvdock.design.mpc.problem import OptimalControl
from auvdock.simulation.loop import Flights, Simulator
from mpc_acados import acados
from mpc_fatrop import fatrop
from mpc_peer import PeerPilot, Solver, Stages
from ratios import Ratio, show
from stopwatch import c_timer

PROJECTS = {"auv": "auv", "auv3d": "auv3d", "remus100": Path(__file__).parents[1] / "examples/remus100.toml"}
NATIVE, PLAIN = "gcc -O3 -march=native -ffp-contract=off", "gcc -O2 -ffp-contract=off"
RUNS, FATROP_RUNS, TIMED_RUNS, ROUNDS, FIRST_SEED = 30, 3, 3, 3, 8_000_000

# The fastest of the settings tried with which each still docks. With one iteration fewer, both are much slower to dock.
ACADOS = {"qp_solver": "FULL_CONDENSING_HPIPM", "hpipm_mode": "SPEED_ABS", "qp_solver_iter_max": 2, "qp_tol": 1e-2}
ACADOS |= {"sim_method_newton_iter": 1}
FATROP = {"max_iter": 3, "mu_init": 0.01, "tolerance": 1e-2}

Timer = Callable[[], float]  # the median seconds of a step


def ours(bundle: auvdock.Bundle, flights: Flights, compiler: str) -> Timer:
    name, history = bundle.controller.name, flights.history
    assert history
    renamed = {
        file.replace(name, "net"): text.replace(name, "net").replace(name.upper(), "NET")
        for file, text in bundle.sources().items()
    }
    timer, flown = c_timer(renamed, compiler), np.isfinite(history.status)
    runs = [np.ascontiguousarray(history.obs[flown[:, run], run], np.float32) for run in range(TIMED_RUNS)]
    handover = np.array(bundle.task.handover, np.float32)
    return lambda: 1e-9 * float(np.median([timer(obs, np.tile(handover, (len(obs), 1))) for obs in runs]))


def theirs(pilot: PeerPilot, solver: Solver) -> Timer:
    def timer() -> float:
        seconds = []
        for run in pilot.steps[:TIMED_RUNS]:
            solver.reset()
            for step in run:
                solver.solve(step)
                seconds.append(solver.seconds)
        return float(np.median(seconds))

    return timer


def compare(name: str, folder: Path, runs: int) -> list[Ratio]:
    project = auvdock.load_project(PROJECTS[name])
    task, stages = project.problem.task, Stages(OptimalControl(project.problem, Settings()))
    simulator, seeds = Simulator(task), range(FIRST_SEED, FIRST_SEED + runs)
    flights, timers = dict[str, Flights](), dict[str, Timer]()
    for label, changes, compilers in (("default", {}, (NATIVE, PLAIN)), ("2 iterations", {"iterations": 2}, (NATIVE,))):
        bundle = auvdock.train("mpc", folder / label, project, settings=changes)
        flights[label] = simulator.fly(bundle.pilot(), task.hardest, seeds, record=True)
        timers |= {f"{label}, {at.split()[1]}": ours(bundle, flights[label], at) for at in compilers}
    variants = list(timers)
    peers = {"acados": acados(stages, folder / "acados", ACADOS), "fatrop": fatrop(stages, FATROP)}
    for peer, new_solver in peers.items():
        flier = PeerPilot(stages, new_solver)
        flights[peer] = simulator.fly(flier, task.hardest, seeds[:FATROP_RUNS] if peer == "fatrop" else seeds)
        timers[peer] = theirs(flier, new_solver())

    def quality(solver: str, flown: Flights) -> list[str]:
        later = np.median(flown.time - flights["default"].time[: len(flown.time)])
        return [solver, f"{flown.soft.sum()} of {len(flown.soft)}", f"{later:+.2f}"]

    print_table([name, "soft", "median seconds later"], (quality(*item) for item in flights.items()))
    rounds = [{key: timer() for key, timer in timers.items()} for _ in range(ROUNDS)]
    least = {key: 1e6 * min(each[key] for each in rounds) for key in timers}
    return [Ratio(f"{name}, {key}", peer, "us", least[key], least[peer]) for peer in peers for key in variants]


def measure(runs: int = RUNS) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        return [ratio for name in PROJECTS for ratio in compare(name, Path(folder, name), runs)]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
