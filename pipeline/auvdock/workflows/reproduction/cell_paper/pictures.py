"""The paper's control surfaces, trajectories, histograms and step response."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.problems import built_in
from auvdock.report.canvas import FAILURE, INK, colour_of
from auvdock.workflows.reproduction.cell_paper.claims import PLANTS
from auvdock.workflows.reproduction.cell_paper.trials import (
    EXPLORED,
    HILL,
    MOTOR,
    PERIODS,
    PLAIN,
    STAR,
    Recipe,
    Trial,
    Trials,
)
from auvdock.workflows.reproduction.findings import png

_ACTIONS = {"full reverse": "#9ecae8", "none": "#ffffff", "full ahead": "#f5c77e"}
_LABELS = {MOTOR: ("angle, degrees", "angular velocity, degrees/s"), HILL: ("position, m", "velocity, m/s")}
_SCALE = {MOTOR: math.degrees(1), HILL: 1.0}


def pictures(trials: Trials) -> dict[str, bytes]:
    drawn = {f"surfaces-{name}": _surfaces(trials, plant) for plant, name in PLANTS.items()}
    drawn |= {"periods": _periods(trials), "paths": _paths(trials), "times": _times(trials), "pid": _pid(trials)}
    return {f"cells-{name}.png": png(figure) for name, figure in drawn.items()}


def _surfaces(trials: Trials, plant: str) -> Figure:
    figure, grids = Figure(figsize=(11, 6)), trials.grids[plant]
    shapes = [cells for row in grids for cells in row]
    for left, method in ((0.01, PLAIN), (0.515, STAR)):
        where = {"left": left, "right": left + 0.475, "top": 0.9, "bottom": 0.07, "wspace": 0.06, "hspace": 0.28}
        panels = figure.subplots(len(grids), len(grids), squeeze=False, gridspec_kw=where).ravel()
        for axes, shape, trial in zip(panels, shapes, trials.on_grids(plant, method), strict=True):
            _surface(axes, plant, trial)
            axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
            axes.set_title(f"{shape[0]}×{shape[1]}: {trial.share:.1%}", fontsize=8, pad=2, y=1)
        title = f"{method.upper()} on the {PLANTS[plant]}: cells, and starts controlled"
        figure.text(left + 0.2375, 0.95, title, ha="center", fontsize=11)
    _key(figure, "lower center", f"Position across, velocity up. The ceiling is {trials.ceilings[plant]:.1%}.")
    return figure


def _periods(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for axes, period in zip(figure.subplots(1, len(PERIODS), sharey=True), PERIODS, strict=True):
        _surface(axes, MOTOR, trial := trials.at_period(period))
        axes.set_title(f"{1000 * period:.0f} ms: {trial.share:.1%}")
        axes.label_outer()
    _key(figure, "outside lower center")
    return figure


def _paths(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    panels = [
        (MOTOR, trials.learned(EXPLORED[-1])[0], f"Motor, learned with no model in {EXPLORED[-1]:.0f} s"),
        (MOTOR, trials.results[Recipe(MOTOR)], "Motor, default table"),
        (HILL, trials.results[Recipe(HILL)], "Hill, default table"),
    ]
    for axes, (plant, trial, title) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        _surface(axes, plant, trial)
        for path, time in zip(_SCALE[plant] * trial.paths.transpose(1, 2, 0), trial.time, strict=False):
            colour = INK if np.isfinite(time) else FAILURE
            axes.plot(*path[:2], color=colour, linewidth=0.6, marker=".", markevery=[0], markersize=4)
        axes.set_title(title)
    _key(figure, "outside lower center", "Dots are starts; red paths leave the box.")
    return figure


def _times(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    panels = [(plant, at, grid) for plant in PLANTS for at, grid in ((0, "finest"), (-1, "coarsest"))]
    for axes, (plant, at, grid) in zip(figure.subplots(1, len(panels), sharey=True), panels, strict=True):
        for method, style, colour in ((PLAIN, "--", INK), (STAR, "-", colour_of("cells"))):
            counts, edges = np.histogram(trials.on_grids(plant, method)[at].time, np.linspace(0, 5, 26))
            axes.stairs(100 * counts / trials.runs, edges, linestyle=style, color=colour, label=method.upper())
        axes.set(title=f"{PLANTS[plant].capitalize()}, {grid} grid", xlabel="time to the goal, s", ylabel="% of starts")
        axes.label_outer()
    axes.legend(frameon=False)
    return figure


def _pid(trials: Trials) -> Figure:
    """From the start, among those recorded, that the default table takes longest over."""
    figure, best = Figure(figsize=(11, 3), layout="constrained"), trials.results[Recipe(MOTOR)]
    run = int(np.nanargmax(best.time[: best.paths.shape[1]]))
    lines = {
        "tuned PID": (trials.results[Recipe(MOTOR, "pid")], colour_of("pid")),
        "learned 21×21 table": (trials.learned(EXPLORED[-1])[0], colour_of("ddpg")),
        "default table": (best, colour_of("cells")),
    }
    for entry, (axes, label) in enumerate(zip(figure.subplots(1, 3), (*_LABELS[MOTOR], "voltage, V"), strict=True)):
        for name, (trial, colour) in lines.items():
            values: Array = trial.paths[:, run, entry] * (_SCALE[MOTOR] if entry < 2 else 1)
            label_with_time = f"{name}: at the goal in {trial.time[run]:.2f} s"
            axes.plot(PERIODS[0] * np.arange(len(values)), values, color=colour, linewidth=1.1, label=label_with_time)
        axes.set(xlabel="time, s", ylabel=label)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _surface(axes: Axes, plant: str, trial: Trial) -> None:
    task, scale = built_in(plant).task, _SCALE[plant]
    (low, high), (across, up) = scale * np.array(ranges(task.observations)), _LABELS[plant]
    if table := trial.table:
        x, y = ([low[axis], *scale * np.array(edges), high[axis]] for axis, edges in enumerate(table.edges))
        commands = np.sign(np.array(table.rows)[table.choices, 0])
        axes.pcolormesh(x, y, commands.T, cmap=ListedColormap(list(_ACTIONS.values())), vmin=-1, vmax=1)
    (left, right), (bottom, top) = scale * np.array(list(task.goal.spans.values()))
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, color=colour_of("cells"), zorder=3))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=across, ylabel=up)


def _key(figure: Figure, where: str, remark: str = "") -> None:
    colours = _ACTIONS | {"goal": colour_of("cells")}
    patches = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.5, label=name) for name, colour in colours.items()]
    patches.append(Patch(visible=False, label=remark))
    figure.legend(handles=patches, loc=where, ncols=len(patches), frameon=False)  # type: ignore[call-overload]
