"""A logged command, and what it makes its actuator do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_banded

from auvdock.core.record import Array


@dataclass(frozen=True)
class Command:
    """Each value holds until the next time. The first has held for ever."""

    times: Array
    values: Array

    @classmethod
    def of(cls, times: Array, values: Array) -> Self:
        changed = np.diff(values, prepend=np.nan) != 0
        return cls(times[changed], values[changed])

    def at(self, times: Array) -> Array:
        return self.values[self._latest(times)]

    def means(self, edges: Array, lag: float) -> Array:
        """Of a first-order lag's exact response, between the rows of `edges`. They are smooth in lag and time."""
        lag, spans = max(lag, 1e-12), np.diff(self.times)
        kept = np.exp(-spans / lag)
        recurrence = np.array([np.ones(len(self.times)), np.append(-kept, 0)])
        at_changes = solve_banded((1, 0), recurrence, np.append(self.values[0], (1 - kept) * self.values[:-1]))
        integrals = np.append(0, np.cumsum(self.values[:-1] * spans))
        latest = self._latest(edges)
        value, since = self.values[latest], edges - self.times[latest]
        response = value + (at_changes[latest] - value) * np.exp(-np.maximum(since, 0) / lag)
        return np.diff(integrals[latest] + value * since - lag * response, axis=0) / np.diff(edges, axis=0)

    def _latest(self, times: Array) -> Array:
        return np.maximum(np.searchsorted(self.times, times, side="right") - 1, 0)
