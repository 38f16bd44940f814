"""How well `mpc` keeps a limit of 15 degrees on pitch in `rough`, and how long its bundle takes with an empty cache.

python benchmarks/mpc_limits.py [RUNS]
"""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import auvdock
from auvdock.cli.output import print_table
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator

RUNS = int(sys.argv[1]) if sys.argv[1:] else 2000
SEEDS = range(9_000_000, 9_000_000 + RUNS)
PITCH = f'[controllers.mpc.limits]\npitch = {{ of = "theta_r", most = {math.radians(15)} }}\n'


def trained_cold(problem: str, folder: Path) -> tuple[auvdock.Bundle, float, float]:
    """With the wall time and the processor time of the command, compilers included."""
    (folder / "project.toml").write_text(f'problem = "{problem}"\n{PITCH}')
    command = [sys.executable, "-m", "auvdock", "train", "mpc", "--project", "project.toml", "--out", "bundle"]
    environment, start = os.environ | {"AUVDOCK_CACHE": str(folder / "cache")}, os.times()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    spent = np.subtract(os.times(), start)
    return auvdock.load(folder / "bundle"), spent[4], spent[2] + spent[3]


def pitched(bundle: auvdock.Bundle) -> list[str]:
    flights = Simulator(bundle.task).fly(bundle.pilot(), "rough", SEEDS, record=True)
    assert flights.history
    pitch = flights.history.truth[:, :, names(bundle.task.observations).index("theta_r")]
    peaks = np.degrees(np.nanmax(np.abs(pitch), axis=0))
    return [f"{flights.soft.mean():.2%}", f"{(peaks <= 16).mean():.2%}", f"{peaks.max():.1f}"]


if __name__ == "__main__":
    rows = []
    for problem in ("auv", "auv3d"):
        with tempfile.TemporaryDirectory() as scratch:
            limited, wall, processor = trained_cold(problem, Path(scratch))
            rows.append([f"{problem}, limited", *pitched(limited), f"{wall:.1f}", f"{processor:.1f}"])
        rows.append(
            [problem, *pitched(auvdock.load(Path(__file__).parents[1] / "generated" / problem / "mpc")), "", ""]
        )
    print_table(["", "soft", "within 16 degrees", "most degrees", "train, s", "processor, s"], rows)
