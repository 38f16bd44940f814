"""Pictures of a controller that has modes and an estimate: its missions among the hazards, and its errors."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from auvdock.core.record import Array
from auvdock.core.signal import Signal, names, ranges
from auvdock.core.task import Task
from auvdock.report.canvas import FAILURE, FAINT, INK, MODE_COLOURS, Picture, canvas, colour_of, label
from auvdock.report.planes import draw_goal, planes
from auvdock.report.samples import Track
from auvdock.simulation.watch import SIGMAS

_VIEWS = {"y_r": "from above", "z_r": "from the side"}  # by what is up the page, as the vehicles name it
_NEAR_BEFORE, _NEAR_BEYOND, _NEAR_ASIDE = 35, 10, 10  # the close view, in half-widths of the goal
_GRID, _WIDTH, _HAZARD = 300, 5.8, "#d9cdb8"
_MOST_ERRORS = 6


def mission_views(task: Task, kind: str, scenario: str, tracks: Sequence[Track]) -> Iterator[Picture]:
    """Whole, and then close to the goal."""
    for close in (False, True):
        for across, up in planes(task):
            columns = [names(task.observations).index(signal.name) for signal in (across, up)]
            view = _VIEWS.get(up.name, f"{up.name} against {across.name}")
            picture = Picture(f"on {scenario}, {view}{', close to the goal' if close else ''}", kind, scenario)
            titles = (label(signal.name, signal.unit) for signal in (across, up))
            with canvas(picture, *titles, width=_WIDTH, height=2.9 if close else 4.2) as axes:
                _draw_tracks(axes, tracks, columns)
                draw_goal(axes, task, across, up)
                _frame(axes, task, across, up, close)
                _draw_hazards(axes, task, columns, named=close)
            yield picture


def estimate_errors(task: Task, kind: str, track: Track) -> Iterator[Picture]:
    """Of the goal's observations."""
    signals = [signal for signal in task.observations if signal.name in track.errors and signal.name in task.goal.spans]
    for signal in signals[:_MOST_ERRORS]:
        (error, sigma), times = track.errors[signal.name], track.times[:-1]
        picture = Picture(f"error of the estimate of {signal.name}, under its own {SIGMAS} sigma (grey)", kind)
        with canvas(picture, "time, s", label("size of the error", signal.unit), height=2.1) as axes:
            axes.plot(times, SIGMAS * sigma, color=FAINT)
            axes.plot(times, np.abs(error), color=colour_of(kind), linewidth=0.9)
            if (stated := sigma[sigma > 0]).size:
                axes.set(yscale="log", ylim=(stated.min() / 10, 2 * SIGMAS * np.quantile(stated, 0.95)))
                axes.yaxis.set_major_formatter("{x:g}")
                axes.minorticks_off()
        yield picture


def _draw_tracks(axes: Axes, tracks: Sequence[Track], columns: list[int]) -> None:
    """A dot marks a start, and a cross an end that was not soft."""
    stretches, colours = [], []
    for track in tracks:
        points, firsts = track.obs[:, columns], np.flatnonzero(np.diff(track.modes, prepend=-1))
        for first, following in zip(firsts, [*firsts[1:], len(track.modes)], strict=False):
            stretches.append(points[first : following + 1])
            colours.append(MODE_COLOURS[track.modes[first] % len(MODE_COLOURS)])
    for colour in dict.fromkeys(colours):
        gap = np.full((1, 2), np.nan)
        parts = [
            part for points, own in zip(stretches, colours, strict=True) if own == colour for part in (points, gap)
        ]
        axes.plot(*np.vstack(parts).T, color=colour, linewidth=0.9, alpha=0.9)
    axes.plot(*np.transpose([track.obs[0, columns] for track in tracks]), ".", color=INK, markersize=3)
    if ends := [track.obs[-1, columns] for track in tracks if not track.soft]:
        axes.plot(*np.transpose(ends), "x", color=FAILURE, markersize=5, zorder=4)


def _frame(axes: Axes, task: Task, across: Signal, up: Signal, close: bool) -> None:
    """The approach runs from left to right. Both axes have one scale, unless that would flatten the picture."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    spans = task.goal.spans
    along, aside = spans[across.name], spans.get(up.name, (bottom, top))
    if up.name in spans:
        lowest, highest = np.mean(aside) + _NEAR_ASIDE * np.ptp(aside) / 2 * np.array([-1, 1])
        bottom, top = (lowest, highest) if close else (min(bottom, lowest), max(top, highest))
    if close:
        left, right = np.mean(along) + np.ptp(along) / 2 * np.array([-_NEAR_BEYOND, _NEAR_BEFORE])
    shape = axes.bbox.height / axes.bbox.width
    stretch = (top - bottom) / (right - left) / shape
    if across.unit == up.unit and 1 / 3 < stretch < 3:
        wider, taller = (right - left) * max(stretch - 1, 0) / 2, (top - bottom) * max(1 / stretch - 1, 0) / 2
        left, right, bottom, top = left - wider, right + wider, bottom - taller, top + taller
    axes.set(xlim=(right, left), ylim=(bottom, top))


def _draw_hazards(axes: Axes, task: Task, columns: list[int], named: bool) -> None:
    """Where each is met in this plane, through the goal's centre and at rest."""
    if not task.hazards:
        return
    limits = axes.get_xlim(), axes.get_ylim()
    grid = np.meshgrid(*(np.linspace(*span, _GRID) for span in limits))
    for name, met in task.hazards.evaluate({"obs": _in_the_plane(task, columns, grid)}).items():
        if (met := met.reshape(_GRID, _GRID) != 0).any():
            axes.contourf(*grid, met, levels=[0.5, 1.5], colors=[_HAZARD], zorder=0.6)
            if named:
                rows, cols = np.nonzero(met)
                place = grid[0][0, (cols.min() + cols.max()) // 2], grid[1][rows.max(), 0]
                axes.annotate(
                    name.replace("_", " "),
                    place,
                    (0, -2),
                    textcoords="offset points",
                    ha="center",
                    va="top",
                    size=8,
                    color=INK,
                )
    axes.set(xlim=limits[0], ylim=limits[1])


def _in_the_plane(task: Task, columns: list[int], grid: Sequence[Array]) -> Array:
    centre = [np.mean(task.goal.spans.get(name, 0.0)) for name in names(task.observations)]
    obs = np.tile(np.clip(centre, *ranges(task.observations)), (grid[0].size, 1))
    obs[:, columns] = np.reshape(grid, (2, -1)).T
    return obs
