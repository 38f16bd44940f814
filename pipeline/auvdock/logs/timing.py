"""What is wrong with a log's times, for a controller with a period."""

import numpy as np

from auvdock.core.record import Array, Record
from auvdock.logs.log import Log
from auvdock.logs.periods import HELD_INTERVALS
from auvdock.logs.steps import RATE_WITHIN, changes, usual_interval

_GAPS_LISTED = 100
_HARDLY_SECONDS = 10  # periods between two rows


class Gap(Record):
    line: int  # of the row after it
    seconds: float


def shortest_interval(log: Log) -> float:
    """The usual one of the signal that is logged most often."""
    return min(filter(None, (usual_interval(log.readings(name)[0]) for name in log.names)), default=0.0)


def gaps(log: Log, longest: float, ignored: Array | bool = False) -> tuple[list[Gap], list[str]]:
    """Where there is no row for more than `longest` seconds, and a finding if there is such a place."""
    assert log.times is not None
    steps, lines = np.where(ignored, 0, np.diff(np.maximum.accumulate(log.times), prepend=log.times[0])), log.lines
    if not (late := np.flatnonzero(steps > longest)).size:
        return [], []
    count = "1 gap" if len(late) == 1 else f"{len(late):,} gaps"
    finding = f"{count} in time; the longest, {steps.max():.4g} s, ends on {log.row} {lines[steps.argmax()]}"
    return [Gap(line=lines[at], seconds=steps[at]) for at in late[:_GAPS_LISTED]], [finding]


def longest_silence(log: Log, period: float) -> float:
    """That leaves no step of a resampled log without readings."""
    return max(1.5 * period, HELD_INTERVALS * shortest_interval(log))


def standstill(log: Log) -> list[str]:
    assert log.times is not None
    lines = log.lines[1:][np.diff(log.times) == 0]
    return [f"time stands still in {len(lines):,} of the rows, first on {log.row} {lines[0]}"] if len(lines) else []


def hardly_seconds(log: Log, period: float) -> list[str]:
    """A finding if the rows are so far apart that the times must be in another unit."""
    assert log.times is not None
    if (logged := usual_interval(log.times)) < _HARDLY_SECONDS * period:
        return []
    unit = {1: "ms", 2: "us", 3: "ns"}.get(max(1, round(np.log10(logged / period) / 3)))
    hint = f"; if its times are in {unit}, call their column 'time [{unit}]' or add --map 'time=[{unit}]'"
    return [finding + hint * bool(unit) for finding in wrong_rate("the log has", logged, period)]


def commanded_at_another_rate(log: Log, commands: list[str], period: float) -> list[str]:
    """A finding if the controller that made the log was not stepped at its period."""
    intervals = (usual_interval(changes(log.readings(name))) for name in commands)
    logged = min(filter(None, intervals), default=period)
    return wrong_rate("the log's commands have", logged, period)


def wrong_rate(subject: str, logged: float, period: float) -> list[str]:
    if abs(logged / period - 1) <= RATE_WITHIN:
        return []
    return [
        f"wrong rate: {subject} a period of {logged:.4g} s ({1 / logged:.4g} Hz), "
        f"and the controller one of {period:g} s ({1 / period:.4g} Hz)"
    ]
