"""The figures of docs/fitting.md.

python benchmarks/fitting.py time                 the command, on ten minutes and on ten times that
python benchmarks/fitting.py coverage [FITS]      how often the 95% intervals hold the truth of our own vehicle
python benchmarks/fitting.py docking [REFINEMENTS]  fit, train apg, and dock in the other simulators; this is slow
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import auvdock

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "examples")]
from other_vehicles import Heavy, Light, project_of, sea_trial, write_trial
from own_trials import HULL, OwnVehicle

SEED = 100  # the fit was developed on lower ones
RUNS_OUTSIDE = 500


def time() -> None:
    Path("heavy.toml").write_text(project_of(Heavy))
    for seconds in (600, 6000):
        write_trial(Path("trial.csv"), sea_trial(Heavy(), Heavy.top, SEED, seconds))
        command = [sys.executable, "-m", "auvdock", "fit", "heavy.toml", "trial.csv", "--out", "fitted.toml"]
        with tempfile.TemporaryDirectory() as cache:  # an empty one, so that compiling counts
            fit = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"AUVDOCK_CACHE": cache})
            _, status, used = os.wait4(fit.pid, 0)
        assert status == 0
        print(f"{seconds} s of log: {used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB")


def coverage(fits: int = 20) -> None:
    held = []
    Path("hull.toml").write_text(HULL)
    for seed in range(SEED, SEED + fits):
        vehicle = OwnVehicle(seed=seed)
        result = auvdock.fit("hull.toml", write_trial(Path("trial.csv"), sea_trial(vehicle, 160, seed)))
        inside = {e.name: e.interval[0] <= vehicle.truth.get(e.name, 0) <= e.interval[1] for e in result.estimates}
        held += inside.values()
        print(f"seed {seed}: outside are {[name for name in inside if not inside[name]]}", flush=True)
    print(f"the truth is within {sum(held)} of {len(held)} intervals: {np.mean(held):.1%}")


def docking(refinements: int | None = None) -> None:
    for vehicle in (Heavy, Light):
        Path("hull.toml").write_text(project_of(vehicle))
        auvdock.fit("hull.toml", write_trial(Path("trial.csv"), sea_trial(vehicle(), vehicle.top, SEED)), "fitted.toml")
        settings = {"refinements": refinements} if refinements else {}
        bundle = auvdock.train("apg", vehicle.__name__, "fitted.toml", settings=settings)
        predicted, outside = auvdock.evaluate(bundle), auvdock.evaluate(bundle, runs=RUNS_OUTSIDE, simulator=vehicle)
        print(
            f"{vehicle.__name__}: {predicted.soft.value:.1%} soft predicted, {outside.soft.value:.1%} outside",
            flush=True,
        )


if __name__ == "__main__":
    topic, *numbers = sys.argv[1:] or ["time"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"time": time, "coverage": coverage, "docking": docking}[topic](*map(int, numbers))
