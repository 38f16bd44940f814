"""The mean's prediction: the commands as the plant felt them, and its equations integrated over the period."""

import math
from collections.abc import Callable

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.record import Array
from auvdock.core.rounding import each_significant
from auvdock.core.signal import names
from auvdock.core.stages import Block, Scan, State
from auvdock.core.symbols import within
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors
from auvdock.simulation.actuators import lags

PERSISTENCE = 25  # periods for which a wrong parameter pushes one way. White noise must be that much stronger.
_FASTEST = 10  # times a rate's largest in the trials. Limited to that, no estimate can overflow within a period.
_STABLE = 2.0  # the midpoint rule's limit on a step times the fastest decay
_ACCURATE = 0.02  # its error over a period, as a share of a state's usual change
_TIMING = 0.25  # of a period, by which a command may act sooner or later than the scenarios say
_LARGEST_ERROR = 3  # standard deviations
_SURPRISE = 0.1  # of a direct state's largest change, which a wave may add


class Motion:
    def __init__(self, plan: Plan) -> None:
        self._plan, task, trials = plan, plan.task, plan.analysis.trials
        self._model, self._z, self._u = plan.model, trials.z[trials.valid], trials.u[trials.valid]
        fastest = np.abs(self._model.evaluate(self._model.rates, self._z, self._u)[..., 0]).max(axis=0)
        self._limits = each_significant(np.where(fastest > 0, _FASTEST * fastest, 1e6), 2)
        hardest = task.scenario(task.hardest)
        self._delay, self._lags = hardest.delay, lags(task, hardest)
        alike = all(at.delay == self._delay and (lags(task, at) == self._lags).all() for at in task.scenarios.values())
        self.timing = _TIMING if alike else 1.0

        decays = np.abs(np.linalg.eigvals(trials.slopes[trials.valid][::4, :, : self._model.n_states])).max(axis=1)
        self.steps = min(max(1, math.ceil(np.quantile(decays, 0.98) * task.period / _STABLE)), 2 * task.substeps)
        usual = _rms(trials.change)
        while self.steps < 2 * task.substeps and (_rms(self._errors(self._z)) > _ACCURATE * usual)[plan.moving].any():
            self.steps += math.ceil(self.steps / 3)

        nominal = self._z.copy()
        nominal[:, plan.ignored] = self._model.mean[plan.ignored]
        errors = self._errors(nominal)
        inherited = math.sqrt(PERSISTENCE) * _rms(errors) * self._follow_direct_states()
        walks = [plan.analysis.walk, _rms(self._errors(self._z)), inherited]
        self.walk = each_significant(np.linalg.norm(walks, axis=0), 2)  # of each state in a period

        surprise = np.where(plan.analysis.forced, 2 * self.timing, _SURPRISE) * np.abs(trials.change).max(axis=0)
        largest = np.maximum(np.abs(errors).max(axis=0), surprise)
        largest = largest[plan.direct]  # a model's error lasts, so noise is smoothed only where even that is smaller
        self.direct_walk = each_significant(
            np.maximum(largest / _LARGEST_ERROR, np.minimum(largest, plan.direct_noise)), 2
        )

    def actuators(self) -> Block:
        """Writes the input `felt` in each step of the past period, and the `jolt`, by which the commands changed."""
        task, v = self._plan.task, Vectors(self._plan)
        count, step = len(task.commands), task.period / self.steps
        last, line = v("last", count), v("commands", count * (self._delay + 2))
        position, *earlier = ca.vertsplit(line, count)
        sent = [last, *earlier]
        acting, lag = sent[self._delay], np.maximum(self._lags, 1e-9 * step)
        gap, average = position - acting, lag / step * -np.expm1(-step / lag) * (self._lags > 0)
        felt = [acting + gap * (average * np.exp(-at * step / lag)) for at in range(self.steps)]
        outputs = {
            "felt": felt,
            "jolt": acting - sent[-1],
            "next_commands": [acting + gap * np.exp(-task.period / lag), *sent[:-1]],
        }
        rows = ("after the lag", *(f"last but {age + 1}" for age in range(self._delay + 1)))
        return Block(
            stages={"delay_and_lag": v.formula(outputs)},
            results=("felt", "jolt"),
            state={"commands": State(rows=rows, entries=tuple(names(task.commands)), next="next_commands")},
            reset=Formula.trace({"last": last}, {"commands": [last] * len(rows)}),
        )

    def integration(self) -> Scan:
        """From `mean` to `integrated`."""
        plan, v = self._plan, Vectors(self._plan)
        felt, n = v("felt", len(plan.task.commands)), self._model.n_states

        def rates(mean: Symbol) -> Symbol:
            [exact] = plan.at(mean, self._model.rates, u=felt)
            return column([within(exact[at], -self._limits[at], self._limits[at]) if at < n else 0 for at in plan.kept])

        body = v.formula({"integrated": self._midpoint(rates, v.mean("mean"))})
        return Scan(turns=self.steps, body={"midpoint_rule": body}, sliced=("felt",), carried={"mean": "integrated"})

    def _follow_direct_states(self) -> Array:
        """Which states, as an angle, integrate only direct ones, whose errors the covariance does not carry."""
        model, dynamic = self._model, {*np.flatnonzero(self._plan.analysis.dynamic).tolist()}
        drivers = [dynamic & {at, *model.depends(model.rates[at])} for at in range(model.n_states)]
        return np.array([bool(each) and each <= {*self._plan.direct} for each in drivers])

    def _midpoint(self, rates: Callable[[Symbol], Symbol], x: Symbol) -> Symbol:
        step = self._plan.task.period / self.steps
        return x + step * rates(x + step / 2 * rates(x))

    def _errors(self, z: Array) -> Array:
        """Of the states, a period after these points of the trials."""
        model, n, start = self._model, self._model.n_states, z

        def rates(z: Array) -> Array:
            limited = model.evaluate(model.rates, z, self._u)[..., 0].clip(-self._limits, self._limits)
            return np.pad(np.nan_to_num(limited), ((0, 0), (0, z.shape[1] - n)))

        for _ in range(self.steps):
            z = self._midpoint(rates, z)
        return np.asarray((z - start)[:, :n] - self._plan.analysis.trials.change)


def _rms(rows: Array) -> Array:
    return np.asarray(np.sqrt((rows**2).mean(axis=0)))
