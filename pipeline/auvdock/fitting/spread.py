"""The ranges that a scenario draws the fitted parameters from.

A scenario draws each alone, but the fit's errors are correlated: thrust and drag may each be unsure while their ratio
is certain. Their own intervals would then make vehicles that the log rules out. So each range is set by its effect.
"""

import numpy as np

from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.uncertainty import Uncertainty

_MARGIN = 1.0  # held-out errors, by which the end of a range moves the reading that it moves most
_MODEST = 0.25  # of its value: a term may always vary by this, if it does that little


def half_widths(estimator: Estimator, uncertainty: Uncertainty, errors: Array) -> Array:
    """For each entry of the point, in its own unit. `errors` are the held-out ones of the readings."""
    windows, values = estimator.windows, estimator.values(estimator.point)
    squares = np.zeros((len(errors), len(estimator.entries)))
    for _, _, slopes in estimator.predictor.slopes(windows, values[estimator.entries], estimator.states):
        squares += np.nansum(slopes[:, :, : squares.shape[1]] ** 2, axis=(0, 3))
    effects = np.sqrt(squares / (len(windows) * windows.samples))
    tolerated = _MARGIN / np.maximum(np.nanmax(effects / errors[:, None], axis=0), 1e-12)
    intervals = uncertainty.quantile * uncertainty.given_the_held * estimator.priors
    return np.minimum(tolerated[estimator.owners] * estimator.priors, np.maximum(intervals, _MODEST * np.abs(values)))
