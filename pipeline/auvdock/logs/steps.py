"""When a controller steps, in a log that does not have a row a period."""

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array

Series = tuple[Array, Array]  # one signal's times, in order, and its values

SAME_TIME = 1e-6  # s. Seconds since 1970 are rounded to a quarter of this.
RATE_WITHIN = 0.03  # of the period
MOST_PERIODS = 10_000_000
_LATE = 1.5  # times the usual interval
_SLOW = 0.75  # of the period: with longer intervals than this, a period should get every reading


def usual_interval(times: Array) -> float:
    """The mean of those that are no gap; zero if there is none."""
    intervals = np.diff(times)
    intervals = intervals[intervals > SAME_TIME]
    if not len(intervals):
        return 0.0
    return float(intervals[intervals <= _LATE * np.quantile(intervals, 0.5, method="lower")].mean())


def is_every_period(times: Array, period: float) -> bool:
    return abs(usual_interval(times) / period - 1) <= RATE_WITHIN


def changes(command: Series) -> Array:
    """The times at which it has a new value."""
    times, values = command
    return np.asarray(times[1:][values[1:] != values[:-1]])


def step_times(readings: list[Series], commands: list[Series], start: float, period: float) -> Array:
    """Commands that are logged once a period say when the controller stepped. Otherwise the steps are evenly spaced."""
    for times, _ in commands:
        if is_every_period(times, period):
            return filled(np.unique(times), period)[0]
    events = [times for times, _ in readings] + list(map(changes, commands))
    slow = np.concatenate([[start], *(times for times in events if usual_interval(times) > _SLOW * period)])
    first = start + _quiet_phase(slow - start, period)
    last = max(times[-1] for times, _ in readings if len(times))
    # The last step may come after the last reading, so that a slow one is not left over.
    count = max(np.floor((last - first + SAME_TIME) / period), np.ceil((slow.max() - first - SAME_TIME) / period), 0)
    return first + period * np.arange(_require_few(count + 1, period))


def filled(times: Array, period: float) -> tuple[Array, Array]:
    """With evenly spaced times in each gap; and where the given ones are among them."""
    intervals = np.diff(times, prepend=times[0])
    counts = np.where(intervals > _LATE * period, np.round(intervals / period), 1)
    total = _require_few(counts.sum(), period)
    rows = np.cumsum(counts).astype(int) - 1
    return np.interp(np.arange(total), rows, times), rows


def _quiet_phase(times: Array, period: float) -> float:
    """Where in the period the longest quiet begins. Stepping there, jitter moves no reading into another period."""
    phases = np.sort((times + SAME_TIME) % period) - SAME_TIME
    quiet = np.diff(phases, append=phases[0] + period)
    return float(phases[np.argmax(quiet > 0.9 * quiet.max())])  # the first of those that are as good


def _require_few(count: float, period: float) -> int:
    if count > MOST_PERIODS:
        raise BadInput(
            f"the log spans {count:,.0f} periods of {period:g} s, and the limit is {MOST_PERIODS:,}; "
            "does its clock jump?"
        )
    return int(count)
