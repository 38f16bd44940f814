"""A log as the steps of a controller."""

from dataclasses import dataclass, field
from pathlib import Path

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.logs import timing
from auvdock.logs.log import Log
from auvdock.logs.mapping import MappingLike
from auvdock.logs.periods import has_a_row_a_period, in_periods, with_gaps_filled
from auvdock.logs.reading import read_log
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


def read_mission(path: Path, controller: Controller, period: float | None, mapping: MappingLike) -> Mission:
    seen, commanded = column_names(controller)
    signals = zip((*controller.observations, *controller.commands), seen + commanded, strict=True)
    named = [signal.but(name=name) for signal, name in signals]
    log = read_log(path, named[: len(seen)], named[len(seen) :], mapping)
    once = bool(getattr(controller.task, "sensors", None))  # then NaN means only that there is no new reading
    complete = log.sent[:, : len(seen)].all(axis=1).any()
    if log.times is None:
        if not (complete or once) and log.sent.any(axis=0)[: len(seen)].all():
            raise BadInput(f"{path}: no row has all the observations, and there is no time by which to join them")
        return Mission(log)

    logged = usual_interval(log.times)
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
