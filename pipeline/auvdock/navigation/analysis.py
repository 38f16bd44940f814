"""Linear covariance analysis: what a Kalman filter that was linearised on the truth would know in the trials."""

from collections.abc import Iterable
from functools import cached_property

import casadi as ca
import numpy as np

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.navigation.model import Model
from auvdock.navigation.sensing import Habits
from auvdock.navigation.trials import fly

_WIDER = 2.0  # the prior of a state, than its spread in the trials: a hand-over may come at any moment
_KINEMATIC_ERROR, _DYNAMIC_ERROR = 0.003, 0.1  # shares of a state's usual change in a period, that no scenario states
_NEARLY_LINEAR = 0.5  # the share of a surprise that the slopes may leave unexplained
_STARTS = 64  # of each scenario, on which that is tried


class Analysis:
    def __init__(self, model: Model) -> None:
        self.model, self.trials = model, fly(model)
        self.habits = {name: Habits.of(model.task, name) for name in model.sensors}
        n, visited = model.n_states, self.trials.after[self.trials.valid]
        spread = np.maximum(((visited - model.mean) ** 2).mean(axis=0), model.variance)[:n]
        self.prior = np.concatenate([_WIDER**2 * spread + 1e-12, model.variance[n:]])  # variances
        self.forced = [ca.depends_on(model.rates[at], model.u) for at in range(n)]
        uncertain = [any(n <= other < model.n_plant and not self.is_estimated(other) for other in model.depends(rate))
                     for rate in ca.vertsplit(model.rates)]  # fmt: skip
        self.dynamic = np.logical_or(self.forced, uncertain)
        usual = np.sqrt((self.trials.change**2).mean(axis=0))
        self.walk = np.where(self.dynamic, _DYNAMIC_ERROR, _KINEMATIC_ERROR) * usual  # standard deviations a period

    def is_estimated(self, at: int) -> bool:
        """Whether the task asks for this parameter: by name, or else by an offset in some scenario."""
        task, name = self.model.task, self.model.names[at]
        if task.estimated is not None:
            return name in task.estimated
        return any(
            name in scenario.offset or any(name in polar.of for polar in scenario.polar.values())
            for scenario in task.scenarios.values()
        )

    def covariances(self, sensors: Iterable[str], anywhere: bool = False) -> Array:
        """At the end of each run. With `anywhere`, no sensor is ever out of sight."""
        n, trials, sensors = self.model.n_states, self.trials, list(sensors)
        covariance = np.tile(np.diag(self.prior), (len(trials.z), 1, 1))
        rows = [self._whitened[name] * (1 if anywhere else self._visible[name]) for name in sensors]
        whitened = np.concatenate([trials.slopes[:, :, :0], *rows], axis=2)
        for period in range(int(trials.valid.sum(axis=1).max())):
            runs = trials.valid[:, period]
            now, slopes, transition = covariance[runs], whitened[runs, period], self._transitions[runs, period]
            cross = slopes @ now
            now = now - cross.mT @ np.linalg.solve(cross @ slopes.mT + np.eye(slopes.shape[1]), cross)
            if period + 1 < trials.valid.shape[1]:
                going_on = trials.valid[runs, period + 1, None, None]
                moved = now.copy()
                moved[:, :n] = transition @ moved
                moved[:, :, :n] = moved @ transition.mT
                moved[:, range(n), range(n)] += self.walk**2
                now = np.where(going_on, moved, now)
            covariance[runs] = (now + now.mT) / 2
        return covariance

    def shares_left(self, covariances: Array) -> Array:
        """Of each variable's prior variance, by run."""
        return np.asarray(np.diagonal(covariances, axis1=1, axis2=2) / self.prior)

    def typical(self, by_run: Array) -> Array:
        """The median over the longer half of the runs."""
        lengths = self.trials.valid.sum(axis=1)
        return np.asarray(np.median(by_run[lengths >= np.median(lengths)], axis=0))

    def is_linear(self, name: str, shares_left: Array | float = 1.0) -> bool:
        """Whether a filter could use this sensor from its first guess, once it has only this much left to learn."""
        model, sensor = self.model, self.model.sensors[name]
        truth = np.tile(model.mean, (len(model.starts), _STARTS, 1))
        truth[..., : model.n_plant] = model.starts[..., :_STARTS].mT
        error = (truth - model.mean) * np.sqrt(np.minimum(shares_left * self.prior / (model.variance + 1e-300), 1))
        read, guessed = (model.evaluate(model.readings[name], z)[..., 0] for z in (truth, truth - error))
        explained = (model.slopes(model.readings[name], truth - error) @ error[..., None])[..., 0]
        left = read - guessed - explained
        for at, signal in enumerate(sensor.readings):
            if signal.angle:
                left[..., at] = wrapped(left[..., at])
        noise = np.array([sensor.noise[signal.name] for signal in sensor.readings])
        allowed = _NEARLY_LINEAR**2 * (explained**2).mean(axis=1) + noise**2
        return bool(((left**2).mean(axis=1) <= allowed).all())

    @cached_property
    def _transitions(self) -> Array:
        return self.trials.transitions(list(range(self.model.n_states)))

    @cached_property
    def _whitened(self) -> dict[str, Array]:
        """Each sensor's slopes over its noise, and zero in the periods between its measurements."""
        model, found = self.model, {}
        for name, sensor in model.sensors.items():
            variances = model.evaluate(sensor.variances(model.readings[name]), self.trials.z)
            counts = np.floor(np.arange(-1, self.trials.z.shape[1]) / self.habits[name].interval + 1e-9)
            due = (np.diff(counts) > 0)[:, None, None]
            found[name] = np.nan_to_num(due * model.slopes(model.readings[name], self.trials.z) / np.sqrt(variances))
        return found

    @cached_property
    def _visible(self) -> dict[str, Array]:
        return {name: self.model.evaluate(seen, self.trials.z) != 0 for name, seen in self.model.visible.items()}
