"""Draws the README's picture from the checked-in controllers: python docs/images/docking.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

import auvdock
from auvdock.simulation.loop import Simulator

HERE = Path(__file__).parent
COLOURS = {"pid": "#e69f00", "apg": "#0072b2"}

figure = Figure(figsize=(11, 3.4), layout="constrained")
paths, speeds = figure.subplots(1, 2, width_ratios=(3, 2))
for kind, colour in COLOURS.items():
    bundle = auvdock.load(HERE.parents[1] / "generated/auv" / kind)
    states = Simulator(bundle.task).fly(bundle.pilot(), "rough", range(25), record=True).history.state
    x, z, period = states[..., 0], states[..., 1], bundle.task.period
    paths.plot(x, z, color=colour, linewidth=0.8, alpha=0.7)[0].set_label(kind.upper())
    speeds.plot(period * np.arange(1, len(x)), np.diff(x, axis=0) / period, color=colour, linewidth=0.8, alpha=0.7)
paths.add_patch(Ellipse((20, 0), *[2 * 0.1**0.5] * 2, fill=False, linewidth=1.5, zorder=3))
paths.set(xlabel="distance, m", ylabel="depth below the dock, m", title="25 runs in rough water, flying the C")
paths.invert_yaxis()
paths.legend(frameon=False)
speeds.axhline(0.2, color="black", linestyle="--", linewidth=0.8)
speeds.set(xlabel="time, s", ylabel="closing speed, m/s", title="A soft dock ends below 0.2 m/s")
for axes in (paths, speeds):
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(HERE / "docking.png", dpi=100)
