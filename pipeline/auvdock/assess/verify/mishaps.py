"""What verification does to the readings of a mission, and when it gives orders."""

import math

import numpy as np

from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.task import Task

_EPISODES = 6  # in a run, at most
_QUIET = 1e-3  # of its range: the unit of error of a reading that has no noise of its own


def sensor_columns(task: Task) -> list[Array]:
    """The entries of `obs` that come together."""
    sizes = [len(sensor.signals(name)) for name, sensor in task.sensors.items()] or [1] * len(task.readings)
    return np.split(np.arange(len(task.readings)), np.cumsum(sizes)[:-1])


def errors(task: Task, rng: np.random.Generator, count: int, decades: float) -> Array:
    """Rows of errors from one standard deviation of each reading up, evenly over so many decades."""
    low, high = ranges(task.readings)
    noise = {name: sigma for sensor in task.sensors.values() for name, sigma in sensor.noise.items()}
    sigmas = np.array([noise.get(signal.name, 0.0) for signal in task.readings])
    sigmas = np.where(sigmas > 0, sigmas, _QUIET * (high - low))
    return np.asarray(sigmas * rng.standard_normal((count, len(low))) * 10 ** rng.uniform(0, decades, (count, 1)))


class Mishaps:
    """A `Meddler`. Each run has a few episodes, from one period to the whole run, in which some sensors fail."""

    def __init__(self, task: Task, runs: int, periods: int, orders: int, rng: np.random.Generator) -> None:
        shape, sensors = (periods, runs, len(task.readings)), sensor_columns(task)
        self._added, self._stale = np.zeros(shape, np.float32), np.zeros(shape, bool)
        self._latest = np.full(shape[1:], np.nan, np.float32)
        for run in range(runs):
            for _ in range(rng.integers(_EPISODES + 1)):
                first, length = int(periods * rng.random() ** 3), math.ceil(periods ** rng.random())
                struck = sensors if rng.random() < 0.15 else [sensors[rng.integers(len(sensors))]]
                self._strike(task, rng, run, slice(first, first + length), np.concatenate(struck))
        chances = 10 ** rng.uniform(-4, -1.5, (runs, orders))
        self._orders = rng.random((periods, runs, orders)) < chances

    def __call__(self, period: int, runs: Array, obs: Array) -> tuple[Array, Array]:
        period %= len(self._stale)  # the dock may hold a run beyond them
        stale = self._stale[period, runs]
        self._latest[runs] = np.where(np.isnan(obs) | stale, self._latest[runs], obs)
        return np.where(stale, self._latest[runs], obs) + self._added[period, runs], self._orders[period, runs]

    def _strike(self, task: Task, rng: np.random.Generator, run: int, during: slice, columns: Array) -> None:
        wild = errors(task, rng, len(self._added[during]), decades=3)[:, columns]
        sometimes = rng.random(wild.shape) < 0.2
        additions = [np.nan, np.nan, wild[0], wild, np.where(sometimes, np.nan, 0), np.where(sometimes, np.inf, 0)]
        if (kind := rng.integers(len(additions) + 1)) < len(additions):
            self._added[during, run, columns] = additions[kind]
        else:  # the last reading is given again and again
            self._stale[during, run, columns] = True
