"""Some loggers write a sensor's last reading in every row until the next. A filter must get it only once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from auvdock.core.record import Array
from auvdock.core.sensor import Sensor
from auvdock.logs.log import Log
from auvdock.logs.steps import usual_interval

_TOO_OFTEN = 1.5  # times a sensor's own rate


def without_repeats(log: Log, sensors: Mapping[str, Sensor]) -> Log:
    """A slow sensor that is in the log far too often, and mostly unchanged, gives such a logger away.

    A single reading, such as a depth, may well be the same twice, and is kept unless its sensor is slow.
    """
    assert log.times is not None
    repeats, columns, holding, first = {}, {}, False, 0
    for name, sensor in sensors.items():
        measured = log.values[:, first : first + len(sensor.readings)]  # an age may count on
        columns[name] = slice(first, first := first + len(sensor.signals(name)))
        rows = np.flatnonzero(np.isfinite(measured).all(axis=1))
        same: Array = rows[1:][(np.diff(measured[rows], axis=0) == 0).all(axis=1)]
        if sensor.rate and 3 * len(same) > len(rows):
            holding |= usual_interval(log.times[rows]) * sensor.rate * _TOO_OFTEN < 1
        if len(same) and (sensor.rate or len(sensor.readings) > 1):
            repeats[name] = same
    if not holding:
        return log
    values = log.values.copy()
    for name, rows in repeats.items():
        values[rows, columns[name]] = np.nan
    note = f"the log repeats each reading of {', '.join(repeats)} until the next, and only the first is delivered"
    return replace(log, values=values, notes=[*log.notes, note])
