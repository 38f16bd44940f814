"""The paper's Figures 8 to 11, with its settings on the left and ours on the right."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.design.minimum_time import MinimumTime
from auvdock.problems.docking.settings import Dock
from auvdock.report.canvas import INK, colour_of
from auvdock.workflows.reproduction.docking_paper.claims import NAMES
from auvdock.workflows.reproduction.docking_paper.trials import (
    LEARNERS,
    OUR_LEARNERS,
    OURS,
    PAPER,
    PRINTED,
    Trial,
    Trials,
)
from auvdock.workflows.reproduction.findings import png

Track = Mapping[str, Array]
_HISTORIES: dict[str, dict[str, Callable[[Track], Array]]] = {
    "position": {
        "x, m": lambda track: Dock().distance - track["x_r"],
        "z, m (down)": lambda track: -track["z_r"],
        "pitch, degrees": lambda track: -np.degrees(track["theta_r"]),
    },
    "velocity": {
        "rate of x, m/s": lambda track: track["x_dot"],
        "rate of z, m/s": lambda track: track["z_dot"],
        "rate of pitch, degrees/s": lambda track: np.degrees(track["theta_dot"]),
    },
    "inputs": {
        "torque, N m": lambda track: track["Q_m"],
        "propeller, rad/s": lambda track: track["n"],
        "sternplane, degrees": lambda track: np.degrees(track["delta_s"]),
    },
}


def pictures(task: Task, trials: Trials, fastest: MinimumTime) -> dict[str, bytes]:
    columns = [fastest.times, *np.transpose(fastest.obs), *np.transpose([*fastest.cmd, fastest.cmd[-1]])]
    limit = dict(zip(["time", *names(task.observations), *names(task.commands)], map(np.array, columns), strict=True))
    drawn = {"learning": _learning(trials)} | {name: _history(trials, limit, rows) for name, rows in _HISTORIES.items()}
    return {f"docking-{name}.png": png(figure) for name, figure in drawn.items()}


def _learning(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    panels = [
        (PAPER, "reward", 1, "reward an episode"),
        (PAPER, "docked", 100, "docked, % of the paper's starts"),
        (OURS, "soft", 100, "soft, % of rough runs"),
    ]
    for axes, (group, key, scale, label) in zip(figure.subplots(1, 3), panels, strict=True):
        for kind in OUR_LEARNERS if group == OURS else LEARNERS:
            _band(axes, trials.seeds(group, kind), key, scale)
        axes.set(title=group.capitalize(), xlabel="periods of experience", ylabel=label)
        axes.set_xscale("log" if group == OURS else "linear")  # APG flies far more than the others
        axes.set(ylim=(-2, 102) if scale == 100 else axes.get_ylim())
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.3)
    count = len(trials.seeds(PAPER, LEARNERS[0]))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"Mean, least and most of {count} seed{'s' * (count > 1)}")
    return figure


def _band(axes: Axes, seeds: list[Trial], key: str, scale: float) -> None:
    """Seeds are sampled at their own moments, so each is interpolated to those of the first."""
    curves = [[(at["steps"], at[key]) for at in trial.origin["curve"] if at[key] is not None] for trial in seeds]
    if all(curves):
        steps, kind = [step for step, _ in curves[0]], seeds[0].recipe.kind
        values = scale * np.array([np.interp(steps, *np.transpose(curve)) for curve in curves])
        axes.fill_between(steps, values.min(axis=0), values.max(axis=0), color=colour_of(kind), alpha=0.25, linewidth=0)
        axes.plot(steps, values.mean(axis=0), ".-", markersize=3, color=colour_of(kind), label=NAMES[kind])


def _history(trials: Trials, limit: Track, rows: Mapping[str, Callable[[Track], Array]]) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    grid = figure.subplots(len(rows), 2, sharex="col", sharey="row", width_ratios=(3, 2))
    printed = trials.typical(PRINTED)["pid"].track
    extras = {PAPER: ("PID, x_d = 10 m as printed", printed, colour_of("pid")), OURS: ("minimum time", limit, INK)}
    for column, (group, (name, track, colour)) in zip(grid.T, extras.items(), strict=True):
        for axes, (label, value) in zip(column, rows.items(), strict=True):
            axes.plot(track["time"], value(track), "--", color=colour, linewidth=1, label=name)
            for kind, trial in trials.typical(group).items():
                remark = " (open-loop)" * (kind == "parametric") + " (no dock)" * (not trial.docked)
                look = {"color": colour_of(kind), "linewidth": 1.2, "marker": "o" * trial.docked, "markevery": [-1]}
                axes.plot(trial.track["time"], value(trial.track), label=NAMES[kind] + remark, **look)
            axes.set_ylabel(label if group == PAPER else "")
            axes.grid(alpha=0.3)
        column[0].set_title(group.capitalize())
        column[-1].set(xlabel="time, s; a dot marks the dock", xlim=(0, None))
        column[-1].legend(loc="upper center", bbox_to_anchor=(0.5, -0.27), ncols=3, frameon=False, fontsize=9)
    return figure
