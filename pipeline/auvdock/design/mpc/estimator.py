"""An extended Kalman filter, from the law's observations to the model's estimate.

An observation that moves much further than the model allows is taken as a jump of the state, and not as a disturbance.
So a new fix of the dock, a change of frame or a pause leaves the disturbances as they were.
"""

import math

import casadi as ca
import numpy as np

from auvdock.core.elimination import solved
from auvdock.core.formula import Formula, Symbol, column, wrapped
from auvdock.core.signal import names, ranges
from auvdock.core.stages import Block, Layout, Scan, Stage, State
from auvdock.core.stages.leaves import product
from auvdock.core.symbols import symbols, within
from auvdock.design.kalman import kalman_stages
from auvdock.design.mpc.midpoint import linearised
from auvdock.design.mpc.model import Model
from auvdock.design.mpc.vectors import by_rows, diagonal

_LEAST_NOISE = 1e-3  # of an observation's range
_FIRST_DOUBT = 30  # of a state at hand-over, in errors of reading it. It is no more, for the sake of single precision.
_LATENESS_DOUBT = 0.25
_JUMP = 5  # standard deviations of a prediction
_MODEL_ERROR = 0.01  # of a typical rate, beside what the uncertain parameters cause
_BEYOND = 0.25  # of its range, that the estimate of a disturbance may lie outside it
_INERTIA = 1e-3  # holds a state that the observations do not show


class Estimator:
    """`block` reads `started`, and writes the `estimate` and the commands `sent`, the oldest first."""

    def __init__(self, model: Model, wander: float) -> None:
        self._wander = wander
        self._model, task, (x, _, disturbance) = model, model.task, model.symbols
        self._size, self._n_sent = len(model.estimate), len(task.commands) * (model.delay + 1)
        self._spread = [*model.spread, *[_LATENESS_DOUBT] * model.unsure_of_delay]
        low, high = ranges(task.observations)
        self._extent, self._noise = high - low, np.maximum(task.greatest_noise, _LEAST_NOISE * (high - low))
        obs = model.observe(x, disturbance)
        information = np.square(model.sampled(ca.jacobian(obs, x)) / np.c_[self._noise]).sum(axis=1).mean(axis=0)
        self._is_read = (information > 0) & ~model.is_clock
        self._reading_error = ~model.is_clock / np.sqrt(information + model.scale**-2)
        typical = np.sqrt(np.square(model.sampled(model.rates(*model.symbols))).mean(axis=(0, 2)))
        self._model_error = task.period * np.hypot(model.rate_errors, _MODEL_ERROR * typical) * ~model.is_clock
        folded = np.array(ca.which_depends(obs, x, 2, True)) & (self._extent < 1.1 * math.tau)
        self._wraps = (self._extent > 0.99 * math.tau) & (folded | [signal.angle for signal in task.observations])

    def block(self) -> Block:
        model, n, m = self._model, self._size, len(self._noise)
        entries, observed = model.estimate, tuple(names(model.task.observations))
        ages = tuple(f"{age} periods ago" for age in range(model.delay + 1, 0, -1))
        stages: dict[str, Stage] = {
            "recall": self._recall(),
            **product("covariance", "started", "kept_covariance", (1, 1, n * n), plus="first_covariance"),
            "reading": Scan(turns=2, body={"invert": self._invert()}, carried={"guess": "read"}),
            "predict": self._predict(),
            **kalman_stages(n, m),
            "correct": self._correct(),
        }
        state = {
            "kept_estimate": State(entries=entries, next="estimate"),
            "kept_covariance": State(rows=entries, entries=entries, next="posterior"),
            "kept_sent": State(rows=ages, entries=tuple(names(model.task.commands)), next="sent"),
        }
        layouts = dict.fromkeys(("recalled", "predicted", "correction"), Layout(entries=entries))
        layouts |= dict.fromkeys(("guess", "read"), Layout(entries=tuple(model.states)))
        for square in ("first_covariance", "covariance", "transition", "process_noise"):
            layouts[square] = Layout(rows=entries, entries=entries)
        layouts["sensitivity"] = Layout(rows=observed, entries=entries)
        return Block(stages=stages, results=("estimate", "sent"), state=state, layouts=layouts)

    def _recall(self) -> Formula:
        """What was believed a period ago, or else what is known at hand-over."""
        model, n_cmd = self._model, len(self._model.task.commands)
        v = symbols(started=1, kept_estimate=self._size, kept_sent=self._n_sent, last=n_cmd)
        first = column([*model.start, *model.usual, *[1] * model.unsure_of_delay])
        for state, command in model.felt.items():
            first[state] = v["last"][command]
        variances = np.square([*np.minimum(model.scale, _FIRST_DOUBT * self._reading_error), *self._spread])
        recalled = ca.if_else(v["started"], v["kept_estimate"], first)
        older = ca.if_else(v["started"], v["kept_sent"], ca.repmat(v["last"], model.delay + 1))
        outputs = {
            "recalled": recalled,
            "guess": model.parts(recalled)[0],
            "sent": ca.vertcat(older, v["last"])[n_cmd:],
        }
        return Formula.trace(v, outputs | {"first_covariance": diagonal((1 - v["started"]) * variances)})

    def _invert(self) -> Formula:
        """A Gauss-Newton step towards the state that would give these observations."""
        model = self._model
        v = symbols(obs=len(self._noise), guess=len(model.states), recalled=self._size)
        expected = model.observe(v["guess"], model.parts(v["recalled"])[1])
        slopes = diagonal(1 / self._extent) @ ca.jacobian(expected, v["guess"]) @ diagonal(self._is_read)
        normal = slopes.T @ slopes + diagonal((_INERTIA / np.maximum(model.scale, 1e3 * self._reading_error)) ** 2)
        step = solved(normal, slopes.T @ (self._surprise(v["obs"], expected) / self._extent))
        return Formula.trace(v, {"read": v["guess"] + step})

    def _predict(self) -> Formula:
        """Both the motion and the observations are linearised at the state as it was read."""
        model, size, task, n = self._model, self._size, self._model.task, len(self._model.states)
        v = symbols(obs=len(self._noise), started=1, recalled=size, read=n, sent=self._n_sent, covariance=size**2)
        (x, disturbance, lateness), read = model.parts(v["recalled"]), v["read"]
        sent = ca.vertsplit(v["sent"], len(task.commands))
        late, early = sent[0], sent[model.delay - model.shortest_delay]
        acting, before = early + lateness * (late - early), ca.if_else(v["started"], x, read)
        defect, by_x, by_u, by_disturbance, _ = linearised(model, before, read, acting, disturbance, task.period)
        moved = ca.horzcat(by_x, by_disturbance, *[by_u @ (late - early)] * model.unsure_of_delay)

        variance = moved**2 @ v["covariance"][:: size + 1] + self._model_error**2 + self._reading_error**2
        excess = ((defect**2 / (_JUMP**2 * variance)) ** 2) ** 2
        kept = v["started"] * ca.if_else(self._is_read * 1.0, 1 / (1 + excess), 1)  # of the surprise, as no jump
        unknown = (1 - kept) * (_JUMP * self._reading_error) ** 2 + self._model_error**2
        wander = np.square(self._spread) * self._wander**2 / task.most_periods

        expected = model.observe(read, disturbance)
        slopes = ca.horzcat(ca.jacobian(expected, read), ca.jacobian(expected, v["recalled"])[:, n:])
        outputs = {
            "predicted": [read + kept * defect, v["recalled"][n:, 0]],
            "transition": by_rows(ca.vertcat(moved, ca.SX.eye(size)[n:, :])),
            "process_noise": diagonal(column([unknown, *wander])),
            "sensitivity": by_rows(slopes),
            "measurement_noise": diagonal(self._noise**2),
            "innovation": self._surprise(v["obs"], expected) - slopes[:, :n] @ (kept * defect),
        }
        return Formula.trace(v, outputs)

    def _correct(self) -> Formula:
        model, v = self._model, symbols(predicted=self._size, correction=self._size)
        x, disturbance, lateness = model.parts(v["predicted"] + v["correction"])
        margin = _BEYOND * (model.most - model.least)
        disturbance = within(disturbance, np.c_[model.least - margin], np.c_[model.most + margin])
        return Formula.trace(v, {"estimate": [x, disturbance, *[within(lateness, 0, 1)] * model.unsure_of_delay]})

    def _surprise(self, obs: Symbol, expected: Symbol) -> Symbol:
        errors = zip(ca.vertsplit(obs - expected), self._wraps, strict=True)
        return column([wrapped(error) if wraps else error for error, wraps in errors])
