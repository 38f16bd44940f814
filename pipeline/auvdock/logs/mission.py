"""A log as the steps of a controller."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import Signal
from auvdock.logs import timing
from auvdock.logs.log import Log
from auvdock.logs.mapping import MappingLike
from auvdock.logs.periods import has_a_row_a_period, in_periods, with_gaps_filled
from auvdock.logs.reading import read_log
from auvdock.logs.repeats import without_repeats
from auvdock.logs.steps import usual_interval
from auvdock.logs.writing import column_names


@dataclass(frozen=True)
class Mission:
    steps: Log  # a row a step: the observations, then the commands
    logged_period: float | None = None
    resampled: bool = False
    gaps: list[timing.Gap] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)  # why the logged commands may differ, if they do
    resets: dict[int, Array] = field(default_factory=dict)  # the hand-over, by the row before which it came
    wave_offs: tuple[int, ...] = ()  # the rows before which it was called


def read_mission(path: Path, controller: Controller, period: float | None, mapping: MappingLike) -> Mission:
    seen, commanded = column_names(controller)
    signals = zip((*controller.observations, *controller.commands), seen + commanded, strict=True)
    named = [signal.but(name=name) for signal, name in signals]
    calls = _calls(controller, seen + commanded)
    log = read_log(path, named[: len(seen)], named[len(seen) :], mapping, calls)
    if log.times is not None and calls and log.sent[:, len(named) : -1].all():
        return _of_calls(log, len(named), period)
    log = log.only(len(named))
    once = controller.intermittent  # then NaN means only that there is no new reading
    complete = log.sent[:, : len(seen)].all(axis=1).any()
    if log.times is None:
        if not (complete or once) and log.sent[:, : len(seen)].any(axis=0).all():
            raise BadInput(f"{path}: no row has all the observations, and there is no time by which to join them")
        return Mission(log)

    logged = usual_interval(log.times)
    if once and controller.task:
        log = without_repeats(log, controller.task.sensors)
    if period is None:  # each row is a step, unless they hold a message each
        period = logged if complete else timing.shortest_interval(log)
    if not period:
        return Mission(log, findings=timing.standstill(log))
    misread = timing.hardly_seconds(log, period)
    if misread or has_a_row_a_period(log, period):
        gaps, findings = timing.gaps(log, 1.5 * logged)
        steps = with_gaps_filled(log, period) if once and not misread else log
        return Mission(steps, logged or None, False, gaps, timing.standstill(log) + misread + findings)
    gaps, findings = timing.gaps(log, timing.longest_silence(log, period))
    causes = timing.commanded_at_another_rate(log, commanded, period)
    steps = in_periods(log, period, len(seen), once)
    return Mission(steps, timing.shortest_interval(log) or None, True, gaps, findings, causes)


def _calls(controller: Controller, taken: list[str]) -> list[Signal]:
    """The columns in which the ROS 2 node says what else it called before a step."""
    calls = [*(f"handover_{command.name}" for command in controller.commands), "reset", "wave_off"]
    return [Signal(name=name) for name in calls] if set(calls).isdisjoint(taken) else []


def _of_calls(log: Log, signals: int, period: float | None) -> Mission:
    """Each row was a step, whatever its time. The wait for a hand-over is no gap."""
    assert log.times is not None
    resets = {int(row): log.values[row, signals:-2] for row in np.flatnonzero(log["reset"] == 1)}
    logged = usual_interval(log.times)
    gaps, findings = timing.gaps(log, 1.5 * (period or logged), ignored=log["reset"] == 1)
    findings += timing.wrong_rate("the log has", logged, period) if logged and period else []
    causes = [] if 0 in resets else ["the log begins after the hand-over, so the controller's memory is not known"]
    wave_offs = tuple(np.flatnonzero(log["wave_off"] == 1).tolist())
    return Mission(log.only(signals), logged or None, False, gaps, findings, causes, resets, wave_offs)
