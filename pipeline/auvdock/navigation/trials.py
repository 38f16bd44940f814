"""A few runs of the plant under random commands, along which a filter is planned."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.navigation.model import Model

_RUNS, _PERIODS, _MOST_PERIODS = 16, 120, 600
_MEASUREMENTS = 10  # of the slowest sensor, in a run
_MOST_STEPS = 6000  # of the integrator, in a run
_GENTLEST, _LONGEST_HOLD = 0.1, 30  # the share of their reach that commands use, and the periods for which they stay


@dataclass(frozen=True)
class Trials:
    """Indexed by run and then by period. A run is `valid` until it leaves the ranges of the observations."""

    model: Model
    z: Array  # at the start of each period
    after: Array  # and at its end
    u: Array
    t: Array
    valid: Array

    @property
    def change(self) -> Array:
        """Of the states, with one row for each valid period."""
        return np.asarray((self.after - self.z)[self.valid][:, : self.model.n_states])

    @cached_property
    def slopes(self) -> Array:
        """Of the rates, in the middle of each period."""
        return self.model.slopes(self.model.rates, (self.z + self.after) / 2, self.u)

    def transitions(self, moving: list[int]) -> Array:
        """The rows of these states in each period's transition matrix, if the other variables stand still."""
        slopes = self.slopes[:, :, moving] * self.model.task.period
        rows = np.linalg.solve(np.eye(len(moving)) - slopes[..., moving] / 2, slopes)
        return np.asarray(rows + np.eye(slopes.shape[-1])[moving])


def fly(model: Model) -> Trials:
    task, n = model.task, model.n_states
    slowest = min(sensor.rate or np.inf for sensor in model.sensors.values()) * task.period
    periods = min(max(_PERIODS, int(_MEASUREMENTS / slowest)), _MOST_PERIODS, task.most_periods)
    periods = min(periods, max(_MOST_STEPS // task.substeps, int(2 / slowest), 10))
    start = np.tile(model.mean, (_RUNS, 1))
    start[:, : model.n_plant] = [model.starts[-1 - run % len(model.starts), :, run] for run in range(_RUNS)]

    state, param = model.x, model.param
    stepped = ca.vertcat(task.plant.rk4(state, model.u, param, task.plant.step)[model.states], model.z[n:, 0])
    step = ca.Function("step", [model.z, model.u], [stepped], {"cse": True})
    u = _commands(model, periods)
    run = step.mapaccum(periods * task.substeps)
    ends = np.stack([run(z, each.repeat(task.substeps, axis=0).T).full().T for z, each in zip(start, u, strict=True)])
    after = ends[:, task.substeps - 1 :: task.substeps]
    z = np.concatenate([start[:, None], after[:, :-1]], axis=1)

    t = np.broadcast_to(task.period * np.arange(periods), z.shape[:2])
    obs, (low, high) = model.evaluate(model.obs, after, t=t + task.period)[..., 0], ranges(task.observations)
    inside = ((low <= obs) & (obs <= high)).all(axis=2) & np.isfinite(after).all(axis=2)
    valid = np.logical_and.accumulate(inside, axis=1)
    valid[:, 0] = np.isfinite(after[:, 0]).all(axis=1)
    z, after = (np.where(valid[..., None], each, start[:, None]) for each in (z, after))
    return Trials(model, z, after, u, t, valid)


def _commands(model: Model, periods: int) -> Array:
    """Some runs are violent and some gentle, so that some last even if the plant is unstable."""
    task, rng = model.task, np.random.default_rng(0)
    shape = (_RUNS, periods, len(task.commands))
    low, high = ranges(task.commands)
    draws = low + (high - low) * rng.uniform(-0.5, 1.5, shape).clip(0, 1)
    changes = rng.random(shape) < _LONGEST_HOLD ** -rng.random((_RUNS, 1, len(task.commands)))
    latest = np.maximum.accumulate(changes * np.arange(periods)[:, None], axis=1)
    reach = np.geomspace(1, _GENTLEST, _RUNS).clip(max=0.5)[:, None, None] * 2
    return np.asarray(task.handover + reach * (np.take_along_axis(draws, latest, axis=1) - task.handover))
