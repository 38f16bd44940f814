"""A log's readings as a controller would have got them, period by period. Nothing is interpolated or seen early."""

from dataclasses import replace

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.rounding import significant
from auvdock.logs.labels import listed
from auvdock.logs.log import Log
from auvdock.logs.steps import SAME_TIME, filled, is_every_period, step_times, usual_interval

HELD_INTERVALS = 3.0  # of a signal's own, after which its last reading is lost


def has_a_row_a_period(log: Log, period: float) -> bool:
    """Not if a row is squeezed between two others, and shares no signal with one of them: those are messages."""
    assert log.times is not None
    apart = np.count_nonzero(log.sent[1:] & log.sent[:-1], axis=1) == 0
    separate = (log.times[2:] - log.times[:-2] < 1.5 * period) & (apart[1:] | apart[:-1])
    return not separate.any() and (usual_interval(log.times) == 0 or is_every_period(log.times, period))


def with_gaps_filled(log: Log, period: float) -> Log:
    """Of a log with a row a period: an empty row for each period that it leaves out."""
    assert log.times is not None
    times, rows = filled(log.times, period)
    values = np.full((len(times), len(log.names)), np.nan)
    values[rows] = log.values
    lines = log.lines[np.searchsorted(rows, np.arange(len(times)), side="right") - 1]
    return replace(log, times=times, values=values, sent=~np.isnan(values), lines=lines)


def in_periods(log: Log, period: float, observed: int, once: bool) -> Log:
    """The first `observed` signals are readings, and the rest commands.

    A period gets each signal's latest reading. That is held until it is overdue, unless readings come only `once`.
    """
    assert log.times is not None
    order = np.argsort(log.times, kind="stable")
    times, values = log.times[order], log.values[order]
    sent = log.sent[order] & ~(np.isnan(values) & once)
    series = [(times[rows], column[rows]) for column, rows in zip(values.T, sent.T, strict=True)]
    firsts = [at[0] for at, _ in series[:observed] if len(at)]
    if not firsts:
        raise BadInput("the log has no reading of any observation")
    steps = step_times(series[:observed], series[observed:], min(firsts) if once else max(firsts), period)

    columns = [_once(*one, steps, period) if once else _held(*one, steps, period) for one in series[:observed]]
    values = np.column_stack(columns + [_nearest(*one, steps, period) for one in series[observed:]])
    lines = log.lines[order][np.maximum(np.searchsorted(times, steps + SAME_TIME) - 1, 0)]
    rates = {name: usual_interval(at) for name, (at, _) in zip(log.names, series[:observed], strict=False)}
    notes = [_how(rates, period, once)]
    if (skipped := steps[0] - min(firsts)) > 2 * period:
        notes.append(f"the first {skipped:.3g} s are left out, until the commands or the last observation begin")
    return replace(log, times=steps, values=values, sent=~np.isnan(values), lines=lines, notes=log.notes + notes)


def _held(times: Array, values: Array, steps: Array, period: float) -> Array:
    latest = np.searchsorted(times, steps + SAME_TIME)  # counted from 1
    age = steps - np.append(-np.inf, times)[latest]
    return np.where(
        age <= max(period, HELD_INTERVALS * usual_interval(times)), np.append(np.nan, values)[latest], np.nan
    )


def _once(times: Array, values: Array, steps: Array, period: float) -> Array:
    latest = np.searchsorted(times, np.append(steps[0] - period, steps) + SAME_TIME)
    return np.where(np.diff(latest) > 0, np.append(np.nan, values)[latest[1:]], np.nan)


def _nearest(times: Array, values: Array, steps: Array, period: float) -> Array:
    if not len(times):
        return np.full(len(steps), np.nan)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, steps)
    return np.where(np.abs(times[nearest] - steps) < period / 2, values[nearest], np.nan)


def _how(intervals: dict[str, float], period: float, once: bool) -> str:
    by_rate: dict[str, list[str]] = {}
    for name, interval in intervals.items():
        by_rate.setdefault(f"at {significant(1 / interval, 2):g} Hz" if interval else "once or never", []).append(name)
    rates = "; ".join(f"{listed(names, 4)} {rate}" for rate, names in by_rate.items())
    rule = "the readings that came since the step before" if once else "the latest readings"
    return f"the log has {rates}; the controller is stepped at {1 / period:.4g} Hz, on {rule}"
