"""How well the filter of the checked-in mission knows where it is, in its compiled C, on unseen seeds.

python benchmarks/navigation.py [RUNS [BUNDLE]]
"""

import sys
import time
from pathlib import Path

import numpy as np

from auvdock import Fault, load
from auvdock.cli.output import print_table
from auvdock.core.formula import wrapped
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator

RUNS = int(sys.argv[1]) if sys.argv[1:] else 1000
BUNDLE = load(sys.argv[2] if sys.argv[2:] else Path(__file__).parents[1] / "generated/auv_sea/pid")
TASK, PILOT, ESTIMATED = BUNDLE.task, BUNDLE.pilot(), BUNDLE.controller.ports["estimate"].signals
FIRST_SEED, AT_ONCE, PERIODS = 9_000_000, 250, 1000
DISTANCES = (10, 5, 1)


def without(sensor):
    faults = {
        name: Fault(kind="dropout", observations=[name], at=0 if name == sensor else 1e6, lasts=1e6)
        for name in ("camera", "dvl")
    }
    return TASK.scenario("sea").but(faults=faults)


def located_steps(history):
    """The truth, the error and the standard deviation, with a row for each step outside the mode `wait`."""
    truth = history.truth[..., [names(TASK.observations).index(name) for name in names(ESTIMATED)]]
    steps = np.isfinite(truth[..., 0]) & (history.ports["mode"] > 0)
    error, angles = (history.ports["estimate"] - truth)[steps], [signal.angle for signal in ESTIMATED]
    error[:, angles] = wrapped(error[:, angles])
    return truth[steps], error, history.ports["uncertainty"][steps]


def row(simulator, scenario):
    batches = (range(FIRST_SEED + at, FIRST_SEED + min(at + AT_ONCE, RUNS)) for at in range(0, RUNS, AT_ONCE))
    flown = (simulator.fly(PILOT, scenario, seeds, record=True, periods=PERIODS).history for seeds in batches)
    parts = (np.vstack(each) for each in zip(*map(located_steps, flown), strict=True))
    truth, error, sigma = (dict(zip(names(ESTIMATED), each.T, strict=True)) for each in parts)
    within = {name: np.abs(error[name]) <= 3 * sigma[name] for name in error}
    cells = [f"{min(each.mean() for each in within.values()):.1%}"]
    cells.append(f"{(within['x_r'] & within['y_r'] & within['z_r']).mean():.1%}")
    lined_up = (np.abs(truth["y_r"]) < 2) & (np.abs(truth["z_r"]) < 1) & (np.abs(truth["psi_r"]) < 0.6)
    for name in ("abeam", "z_r"):
        for near in (lined_up & (np.abs(truth["x_r"] - distance) < 0.5) for distance in DISTANCES):
            cells.append(" / ".join(f"{np.sqrt(np.mean(each[name][near] ** 2)):.2f}" for each in (error, sigma)))
    return cells


def microseconds(simulator):
    obs = simulator.fly(PILOT, without(None), range(100), record=True, periods=150).history.obs
    given, seconds = (np.tile(TASK.handover, (100, 1)), np.full(100, -1), obs), []
    for _ in range(9):
        start = time.process_time()
        PILOT.play(*given)
        seconds.append(time.process_time() - start)
    return 1e6 * min(seconds) / obs[..., 0].size


if __name__ == "__main__":
    simulator = Simulator(TASK)
    cases = {"sea": without(None), "blackout": "blackout", "no camera": without("camera"), "no DVL": without("dvl")}
    header = ["", "worst within 3 sigma", "position at once"]
    header += [f"{name} at {distance} m" for name in ("abeam", "z_r") for distance in DISTANCES]
    print_table(header, [[label, *row(simulator, scenario)] for label, scenario in cases.items()])
    print(f"errors are rms / stated sigma, in m; a step of the whole controller takes {microseconds(simulator):.1f} us")
