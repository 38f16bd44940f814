"""The report's pictures, for any task: what to draw against what follows from its goal, limits and signals."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

from auvdock.assess.campaign import at_contact
from auvdock.bundle import Bundle
from auvdock.core.record import Array
from auvdock.core.signal import Signal, names
from auvdock.core.task import Task
from auvdock.report.canvas import FAILURE, FAINT, INK, Picture, canvas, colour_of, label
from auvdock.report.missions import estimate_errors, mission_views
from auvdock.report.planes import draw_goal, planes
from auvdock.report.results import Assessment
from auvdock.report.samples import Sample, first_commands, most_telling, plane, sample
from auvdock.simulation.loop import Flights
from auvdock.targets.pilot import Pilot

_MOST_HISTORIES, _MOST_SURFACES = 24, 4
_LIMIT: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.9}
_SURFACE: dict[str, Any] = {"cmap": "coolwarm", "origin": "lower", "aspect": "auto", "interpolation": "none"}
Samples = Mapping[str, Sample]


def pictures(task: Task, flown: list[Assessment], bundles: Mapping[str, Bundle]) -> dict[str, list[Picture]]:
    """By section."""
    samples = {at.kind: sample(bundles[at.kind], at.evaluations) for at in flown}
    # With sensors, the first command after a reset says nothing of the law.
    closed_loop = {at.kind: bundles[at.kind].pilot() for at in flown if not (at.hardest.open_loop or task.sensors)}
    sections = {
        "paths": _paths(task, {kind: sampled for kind, sampled in samples.items() if not sampled.missions}),
        "missions": (
            picture
            for kind, sampled in samples.items()
            for scenario, tracks in sampled.missions.items()
            for picture in mission_views(task, kind, scenario, tracks)
        ),
        "errors": (
            picture for kind, sampled in samples.items() for picture in estimate_errors(task, kind, sampled.tracks[0])
        ),
        "histories": _histories(task, samples),
        "arrivals": _arrivals(task, samples),
        "sweeps": _sweeps(flown),
        "learning": _learning(flown),
        "surfaces": _surfaces(task, closed_loop, samples),
    }
    return {name: list(drawn) if flown else [] for name, drawn in sections.items()}


def _paths(task: Task, samples: Samples) -> Iterator[Picture]:
    for across, up in planes(task):
        columns = [names(task.observations).index(signal.name) for signal in (across, up)]
        starts = [track.obs[0, columns[0]] for sampled in samples.values() for track in sampled.tracks]
        for kind, sampled in samples.items():
            picture = Picture(f"{up.name} against {across.name}", kind)
            with canvas(picture, _label(across), _label(up)) as axes:
                for soft, colour in ((True, colour_of(kind)), (False, FAILURE)):
                    gap = np.full((1, 2), np.nan)
                    parts = [np.vstack([at.obs[:, columns], gap]) for at in sampled.tracks if at.soft == soft]
                    axes.plot(*np.vstack([gap, *parts]).T, color=colour, linewidth=0.8, alpha=0.8)
                draw_goal(axes, task, across, up)
                axes.set_ylim(max(up.low, axes.get_ylim()[0]), min(up.high, axes.get_ylim()[1]))
                axes.set_xlim(max(across.low, axes.get_xlim()[0]), min(across.high, axes.get_xlim()[1]))
                if min(starts) > task.goal.spans[across.name][1]:  # so that the approach runs from left to right
                    axes.invert_xaxis()
            yield picture


def _histories(task: Task, samples: Samples) -> Iterator[Picture]:
    signals = [("obs", *at) for at in enumerate(task.observations)][:_MOST_HISTORIES]
    for vector, column, signal in [*signals, *(("cmd", *at) for at in enumerate(task.commands))]:
        picture = Picture(signal.name + (": " + signal.meaning if signal.meaning else ""))
        with canvas(picture, "time, s", _label(signal), height=1.9) as axes:
            for kind, sampled in samples.items():
                values = getattr(sampled.first, vector)[:, column]
                style = "steps-post" if vector == "cmd" else "default"
                layer = 2 + 1 / (1 + np.abs(np.diff(values)).sum())  # one that chatters would hide those under it
                axes.plot(
                    sampled.first.times, values, color=colour_of(kind), drawstyle=style, linewidth=1.1, zorder=layer
                )
            axes.set_xlim(left=0)
        yield picture


def _arrivals(task: Task, samples: Samples) -> Iterator[Picture]:
    """The first two soft limits against each other. Time and travel make up for any that the task lacks."""
    units = {signal.name: signal.unit for signal in task.observations}
    titles = [*(label(f"{at.name} at contact", units[at.observations[0]]) for at in task.soft), "time, s", "travel"]

    def points(flights: Flights) -> Array:
        return np.column_stack([*(at_contact(task, at, flights) for at in task.soft), flights.time, flights.travel])

    for kind, sampled in samples.items():
        flights = sampled.arrivals
        picture = Picture(f"{flights.docked.sum()} of {len(flights.seeds)} runs docked", kind)
        with canvas(picture, *titles[:2]) as axes:
            for chosen, colour in ((flights.soft, colour_of(kind)), (flights.docked & ~flights.soft, FAILURE)):
                axes.plot(*points(flights)[chosen, :2].T, ".", color=colour, markersize=4, markeredgewidth=0, alpha=0.7)
            for limit, line, axis in zip(task.soft, (axes.axvline, axes.axhline), "xy", strict=False):
                (low, high), least = getattr(axes, f"get_{axis}lim")(), limit.least or 0
                margin = 0.15 * (limit.most - least)
                for edge in (limit.least, limit.most):
                    if edge is not None:
                        line(edge, **_LIMIT)
                axes.set(
                    **{
                        f"{axis}lim": (
                            0 if limit.least is None else min(least - margin, low),
                            max(limit.most + margin, high),
                        )
                    }
                )
        yield picture


def _sweeps(flown: list[Assessment]) -> Iterator[Picture]:
    for same_stress in zip(*(at.swept.sweeps for at in flown), strict=True):
        first = same_stress[0]
        picture = Picture(first.stress)
        with canvas(picture, label(first.stress, first.unit), "soft, %", height=2.2) as axes:
            for layer, (controller, sweep) in enumerate(zip(flown, same_stress, strict=True)):
                levels, shares = zip(*((at.level, 100 * at.soft.value) for at in sweep.levels), strict=True)
                size = 2 + 1.3 * (len(flown) - layer)  # so that a curve shows from under an equal one
                axes.plot(levels, shares, "o-", color=colour_of(controller.kind), markersize=size)
            axes.axhline(100 * first.threshold, **_LIMIT)
            axes.set_ylim(max(axes.get_ylim()[0], 100 * first.threshold - 19), min(axes.get_ylim()[1], 101))
        yield picture


def _learning(flown: list[Assessment]) -> Iterator[Picture]:
    for controller in flown:
        if curve := controller.origin.get("curve"):
            ends = {point["stage"]: point["steps"] for point in curve}
            stages = "; a line parts " + " from ".join(ends) if len(ends) > 1 else ""
            picture = Picture(f"soft (solid) and docked (dotted){stages}", controller.kind)
            with canvas(picture, "vehicle periods", "share of validation runs, %") as axes:
                steps, colour = [point["steps"] for point in curve], colour_of(controller.kind)
                axes.plot(steps, [100 * point["soft"] for point in curve], ".-", color=colour, markersize=4)
                axes.plot(steps, [100 * point["docked"] for point in curve], ":", color=colour)
                for end in list(ends.values())[:-1]:
                    axes.axvline(end, color=FAINT, linewidth=0.8)
                axes.set(xlim=(0, None), ylim=(-2, 103))
                axes.xaxis.set_major_formatter(EngFormatter(sep=" "))
            yield picture


def _surfaces(task: Task, pilots: Mapping[str, Pilot], samples: Samples) -> Iterator[Picture]:
    if not pilots or len(task.observations) < 2:
        return
    seen = np.vstack([track.obs for kind in pilots for track in samples[kind].tracks])
    seen = seen[np.isfinite(seen).all(axis=1)]
    for column, entries in enumerate(most_telling(task, list(pilots.values()), seen)[:_MOST_SURFACES]):
        command, (grid, extent) = task.commands[column], plane(seen, entries)
        for kind, pilot in pilots.items():
            cmd = first_commands(task, pilot, grid.reshape(-1, grid.shape[2]))[:, column].reshape(grid.shape[:2])
            span = f"from {cmd.min():.3g} (blue) to {cmd.max():.3g} {command.unit} (red)"
            picture = Picture(f"{command.name}, {span}", kind)
            with canvas(picture, *(_label(task.observations[at]) for at in entries)) as axes:
                axes.imshow(cmd, extent=extent, **_SURFACE)
                axes.grid(False)
            yield picture


def _label(signal: Signal) -> str:
    return label(signal.name, signal.unit)
