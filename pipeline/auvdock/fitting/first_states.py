"""A guess at the state in which each window starts."""

from dataclasses import replace

import numpy as np

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.fitting.predictor import Predictor
from auvdock.fitting.windows import PARTS, Windows

_NEWTON_STEPS = 3
_TRUST = 0.01  # of a reading's variation: the error that it is taken to have


def first_states(predictor: Predictor, windows: Windows, values: Array, variation: Array) -> Array:
    """The states that give each window's first readings. Those that no reading shows are the task's start."""
    readings = _first_readings(windows, predictor.angles)
    instants = replace(windows, readings=readings[None], lateness=np.zeros_like(readings)[None])
    states = np.repeat(predictor.start[:, None], len(windows), axis=1)
    weights = np.isfinite(readings) / (_TRUST * variation[:, None])
    for _ in range(_NEWTON_STEPS):
        for part, predicted, slopes in predictor.slopes(instants, values, states):
            errors = np.nan_to_num(predictor.errors(instants[part], predicted)[0] * weights[:, part]).T
            rows = np.nan_to_num(slopes[0, :, len(values) :] * weights[:, None, part]).transpose(2, 0, 1)
            step = np.linalg.solve(rows.mT @ rows + np.eye(len(states)), rows.mT @ errors[..., None])
            states[:, part] -= step[..., 0].T * predictor.scales[:, None]
    return states


def _first_readings(windows: Windows, angles: Array) -> Array:
    """The median of the three readings nearest to each start, which an outlier does not move."""
    times, first = windows.times.T.ravel(), np.full(windows.readings.shape[1:], np.nan)
    for row, angle in enumerate(angles):
        values = windows.readings[:, row].T.ravel()
        if (known := np.flatnonzero(np.isfinite(values))).size:
            nearest = np.searchsorted(times[known], windows.starts - windows.interval / 2)
            alone = nearest == 0
            alone |= windows.starts - times[known[nearest - 1]] > windows.interval * windows.samples / PARTS
            three = values[known[np.clip(nearest + alone + np.array([[-1], [0], [1]]), 0, len(known) - 1)]]
            first[row] = np.median(three[1] + wrapped(three - three[1]) if angle else three, axis=0)
    return first
