"""Sizes of errors and of signals that a few outliers do not change. Arrays are by sample, reading and window."""

import numpy as np

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.fitting.windows import Windows

_BULK, _BEYOND = 0.8, 5.0  # an outlier is this many times the size that this share of the values stay below


def inliers(values: Array) -> Array:
    sizes = np.abs(values)
    known = np.isfinite(sizes)
    return known & (sizes <= _BEYOND * np.quantile(sizes[known], _BULK)) if known.any() else known


def typical_size(values: Array) -> Array:
    """The root mean square of each reading, without its outliers. NaN if it has no values."""
    kept = [row[inliers(row)] for row in np.moveaxis(values, 1, 0)]
    return np.array([np.sqrt(np.mean(row**2)) if row.size else np.nan for row in kept])


def reading_variation(windows: Windows, angles: Array) -> Array:
    """How far each reading typically moves from the first that its window has."""
    first = np.take_along_axis(windows.readings, np.isfinite(windows.readings).argmax(axis=0)[None], axis=0)
    changes = windows.readings - first
    changes[:, angles] = wrapped(changes[:, angles])
    sizes = typical_size(np.where(changes == 0, np.nan, changes))
    return np.nan_to_num(sizes, nan=1.0)


def reading_noise(windows: Windows, angles: Array) -> Array:
    """Roughly, and with no model: from the second differences of each reading."""
    sizes = []
    for values, angle in zip(windows.readings.transpose(1, 2, 0), angles, strict=True):
        bends = np.diff(values[np.isfinite(values)], 2)
        sizes.append(typical_size((wrapped(bends) if angle else bends)[:, None])[0] / np.sqrt(6))
    return np.array(sizes)
