"""From a first guess to the fit: short predictions, which are nearly a regression, and then long ones."""

import numpy as np

from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.predictor import Predictor
from auvdock.fitting.selection import simplified
from auvdock.fitting.statistics import reading_noise, reading_variation, typical_size
from auvdock.fitting.windows import Windows

_MOST_SHORT_WINDOWS = 250
_MOST_ROUNDS, _MOST_STEPS = 5, 6  # of each stage, and in each round
_ROUGH, _CLOSE, _EXACT = 0.02, 2e-3, 5e-5  # the least gain in the cost that is worth another step, as a share
_SETTLED = 0.8  # of what it was: a round that takes no reading's error below this is the last
_LEAST_NOISE = 2e-3  # of a reading's variation, so that a log without noise has weights too
_STEP_ERROR, _NEARLY_ALL = 0.2, 0.98  # of the noise, that the integration may add in this share of the samples


def estimate(predictor: Predictor, windows: Windows) -> tuple[Estimator, list[str]]:
    """The fit, and the terms on trial that it left out."""
    least = _LEAST_NOISE * reading_variation(windows, predictor.angles)
    noise = np.fmax(reading_noise(windows, predictor.angles), least)
    short = windows.split()
    short = short[np.flatnonzero(np.isfinite(short.readings).any(axis=(0, 1)))]
    short = short[np.unique(np.linspace(0, len(short) - 1, _MOST_SHORT_WINDOWS).astype(int))]
    first = Estimator(predictor, short, None, None)
    # Two lags in a row can change places. The plant's own are settled first, so that an actuator's does not take them.
    first.free &= [predictor.model.unknowns[owner].kind != "lag" for owner in first.owners]
    _solved(first, _ROUGH, noise, least)
    whole = _solved(Estimator(predictor, windows, first.point, None), _CLOSE, noise, least)
    simpler, left_out = simplified(whole)
    return _solved(simpler, _EXACT, noise, least), left_out


def _solved(estimator: Estimator, tolerance: float, noise: Array, least: Array) -> Estimator:
    """Each round weighs the readings by the errors that the last one left."""
    samples, converged = estimator.windows.samples, False
    for _ in range(_MOST_ROUNDS):
        _choose_substeps(estimator, noise)
        sizes = typical_size(estimator.errors(estimator.point, estimator.states))
        sizes = np.fmax(sizes * np.sqrt(samples / (samples - 1)), least)  # the first state takes up one sample
        if converged and (sizes > _SETTLED * estimator.noise).all():
            break
        estimator.noise = sizes
        converged = estimator.solve(tolerance, _MOST_STEPS)
    return estimator


def _choose_substeps(estimator: Estimator, noise: Array) -> None:
    """The fewest for which twice as many change little. The plant's own step is the shortest."""
    predictor = estimator.predictor
    finest, predictor.substeps = estimator.windows.interval / predictor.model.task.plant.step, 1
    coarse = estimator.errors(estimator.point, estimator.states)
    while predictor.substeps < finest:
        predictor.substeps *= 2
        fine = estimator.errors(estimator.point, estimator.states)
        close = (np.abs(fine - coarse) <= _STEP_ERROR * noise[:, None]).sum(axis=(0, 2))
        if (close >= _NEARLY_ALL * np.isfinite(fine).sum(axis=(0, 2))).all():
            predictor.substeps //= 2
            return
        coarse = fine
