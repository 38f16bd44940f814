"""Rounding to significant figures, which also keeps a derived constant from depending on how this machine rounds."""

import numpy as np

from auvdock.core.record import Array


def significant(value: float, figures: int) -> float:
    return float(f"{value:.{figures}g}") + 0.0  # never minus zero


def each_significant(values: Array, figures: int) -> Array:
    return np.reshape([significant(value, figures) for value in np.ravel(values)], np.shape(values))
