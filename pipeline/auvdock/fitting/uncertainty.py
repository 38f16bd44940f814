"""How far a fit can be trusted: each block of the log is left out in turn, and is then predicted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator


@dataclass(frozen=True)
class Uncertainty:
    """In the units of `Estimator.point`."""

    information: Array  # the inverse of the covariance, were the errors independent
    covariance: Array
    given_the_held: Array  # standard deviations, were the entries that are held known
    quantile: float  # standard deviations in half of a 95% interval

    @classmethod
    def of(cls, estimator: Estimator) -> Self:
        """Where the jackknife's variance is the larger, as it is when errors are correlated, that is the variance."""
        free, size = estimator.free, len(estimator.point)
        information = estimator.linear.grams[:, 1:, 1:].sum(axis=0) + np.eye(size)
        independent = np.linalg.inv(information[np.ix_(free, free)])
        changes = _changes_without_each_block(estimator, free)[:, free]
        blocks = len(changes)
        jackknife = (blocks - 1) * changes.var(axis=0) + (independent**2).sum(axis=0)  # and the prior's share
        widening = np.sqrt(np.maximum(jackknife / np.diag(independent), 1))
        own, following = np.zeros((size, size)), np.eye(size)[:, ~free]
        own[np.ix_(free, free)] = independent * np.outer(widening, widening)
        following[free] = -independent @ information[np.ix_(free, ~free)]
        quantile = float(stdtrit(max(blocks - 1, 2), 0.975))
        return cls(information, own + following @ following.T, np.sqrt(np.diag(own)), quantile)

    @property
    def deviations(self) -> Array:
        return np.sqrt(np.diag(self.covariance))


def held_out_forecasts(estimator: Estimator) -> tuple[Array, Array]:
    """The readings of each window, as predicted by the fit without its block, from where the window before it ends.

    The second array says which windows have one before them. The others start from their own best state.
    """
    windows, predictor = estimator.windows, estimator.predictor
    follows = np.isclose(np.diff(windows.starts, prepend=-np.inf), windows.samples * windows.interval)
    forecasts = np.empty_like(windows.readings)
    for block, change in enumerate(_changes_without_each_block(estimator, estimator.free & ~estimator.at_bounds)):
        own = np.flatnonzero(estimator.blocks == block)
        values = estimator.values(estimator.point + change)[estimator.entries[:, own]]
        ends = predictor.predict(windows[own - 1], values, estimator.states[:, own - 1]).ends
        starts = np.where(follows[own], ends, estimator.states[:, own])
        forecasts[..., own] = predictor.predict(windows[own], values, starts).readings
    return forecasts, follows


def _changes_without_each_block(estimator: Estimator, free: Array) -> Array:
    """One Newton step from the fit, in the entries that are `free`."""
    slopes, curvatures = (
        estimator.linear.grams[:, 1:, 0][:, free],
        estimator.linear.grams[:, 1:, 1:][:, free][..., free],
    )
    changes = np.zeros((len(slopes), len(free)))
    others = curvatures.sum(axis=0) - curvatures + np.eye(free.sum())
    changes[:, free] = np.linalg.solve(others, slopes[..., None])[..., 0]
    return changes
