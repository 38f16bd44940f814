"""What the monitor does for the vehicle's checked-in C on `rough`, with sensors that fail.

python benchmarks/safety.py [RUNS]
"""

import sys
from pathlib import Path

import numpy as np

from auvdock import Fault, Goal, load
from auvdock.cli.output import print_table
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot

RUNS = int(sys.argv[1]) if sys.argv[1:] else 10_000
SEEDS = range(9_000_000, 9_000_000 + RUNS)
FEWER = SEEDS[: RUNS // 5]  # where every period is recorded
KINDS = ("apg", "cells", "ddpg", "dqn", "parametric", "pid")
FAULTS = {
    "zero frame": Fault(kind="zero", at=(0, 14)),
    "outlier": Fault(kind="outlier", observations=["x_r"], at=(8, 14), size=(-5, 5)),
    "1 s dropout": Fault(kind="dropout", at=(0, 14), lasts=1),
    "freeze": Fault(kind="freeze", at=(0, 14), lasts=60),
}


class FullTurns:
    """Gives a pilot its angles from 0 to 2 pi."""

    def __init__(self, bundle):
        self._pilot, self._is_angle = bundle.pilot(), [signal.angle for signal in bundle.task.observations]
        self.reset = self._pilot.reset

    def step(self, obs, runs=None):
        return self._pilot.step(np.where(self._is_angle, obs % (2 * np.pi), obs), runs)


def deepest_after_a_hopeless_hand_over(bundle):
    """Within 6 m of the dock or past it, up to 3.5 m off its axis, on any heading, at any speed, for 60 s."""
    task = bundle.task
    starts = {"x": (14, 22), "theta": (-0.6, 0.6), "psi": (-3.1, 3.1), "u": (0, 2.7), "n": (0, 200)}
    starts |= dict.fromkeys("yz", (-3.5, 3.5))
    states = names(task.plant.states)
    scenario = task.scenario("rough").but(start={name: span for name, span in starts.items() if name in states})
    endless = task.but(goal=Goal(spans={"x_r": (900, 901)}), bounds=(), timeout=60)
    history = Simulator(endless).fly(bundle.pilot(), scenario, FEWER, record=True).history
    return np.abs(history.state[..., states.index("z")]).max()


def rows(bundle):
    task, controller = bundle.task, bundle.controller
    simulator, rough = Simulator(task), task.scenario("rough")
    positions = [signal.name for signal in task.observations if signal.unit == "m"]
    bare = ReferencePilot(controller.but(stages={"law": controller.stages["modes"].cases["law"]}))
    clean = simulator.fly(bundle.pilot(), rough, SEEDS, hold=True)
    faulty = {name: simulator.fly(bundle.pilot(), rough.but(faults={name: at}), SEEDS) for name, at in FAULTS.items()}
    slow = [rough.but(rate=dict.fromkeys(positions, 1), between=dict.fromkeys(positions, at)) for at in ("held", "nan")]
    flown = [simulator.fly(bare, rough, SEEDS), clean, *list(faulty.values())[:-1]]
    flown += [
        simulator.fly(FullTurns(bundle), rough, SEEDS),
        *(simulator.fly(bundle.pilot(), at, SEEDS) for at in slow),
    ]

    half_width = task.goal.spans["x_r"][1]
    farthest = max(np.nanmax(at.statuses.arrival_distance, initial=0) for at in (clean, *faulty.values()))
    frozen = rough.but(faults={"freeze": Fault(kind="freeze", at=3, lasts=60)})
    statuses = np.nan_to_num(simulator.fly(bundle.pilot(), frozen, FEWER, record=True).history.status[15:]).astype(int)
    return [controller.name, *(f"{at.soft.mean():.2%}" for at in flown)], [
        controller.name,
        f"{deepest_after_a_hopeless_hand_over(bundle):.1f} m",
        f"{farthest * half_width:.2f} m",
        f"{1 - clean.missed_arrival.sum() / max(1, clean.soft.sum()):.2%}",
        f"{clean.statuses.suspect_steps.sum() / clean.steps.sum():.4%}",
        *(
            f"{((statuses & at) != 0).argmax(axis=0).max() * task.period:.1f} s"
            for at in (Status.SUSPECT, Status.SIGNAL_LOST)
        ),
    ]


if __name__ == "__main__":
    generated = Path(__file__).parents[1] / "generated"
    folders = [at for problem in ("auv", "auv3d") for at in sorted((generated / problem).iterdir()) if at.name in KINDS]
    soft, safe = zip(*(rows(load(folder)) for folder in folders), strict=True)
    print_table(["soft", "law alone", "clean", *list(FAULTS)[:-1], "0 to 2 pi", "1 Hz, held", "1 Hz, NaN"], soft)
    print()
    print_table(
        ["", "from the dock's depth", "farthest ARRIVED", "held, ARRIVED", "SUSPECT", "frozen: SUSPECT", "lost"], safe
    )
