"""Where a plan should end: just short of the goal's rim, and moving into it at a speed that the task allows."""

from types import SimpleNamespace

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import names
from auvdock.design.mpc.model import Model

_ALIKE = 0.9  # the correlation at which an observation counts as the rate of another
_BLIND_PACE = 0.5  # half-widths of the goal in the shortest plan, where no limit says how fast is safe
_FASTEST_PACE = 2  # the same, where the way in hardly needs any of the velocities that are limited


class Aim:
    def __init__(self, model: Model, shortest: float) -> None:
        self._task, self._shortest, task = model.task, shortest, model.task
        limited = [name for limit in task.soft for name in limit.observations]
        rates = {name: rate for name in limited if (rate := _as_rate(model, name))}
        self._rates = {name: rate for name, rate in rates.items() if task.goal.approach in (None, rate[0])}
        self.closing = frozenset(self._rates)
        first = model.observe(model.start, model.usual).full().ravel()
        self._first_offsets = task.goal.offsets(dict(zip(names(task.observations), first, strict=True)))

    def of(self, w: SimpleNamespace, obs: Named, foresight: Symbol) -> dict[str, Symbol]:
        """From the present observations, and the last plan's duration as a share of the horizon.

        A long plan stops short, since it may be wrong. Close in, the aim keeps ahead by the way of the shortest plan.
        """
        task, goal = self._task, self._task.goal
        aim: dict[str, Symbol] = dict.fromkeys(names(task.observations), 0)
        aim |= {at.observations[0]: (at.least + at.most) / 2 for at in task.soft if at.least is not None}
        centre = {name: (low + high) / 2 for name, (low, high) in goal.spans.items()}
        if not task.soft:
            return aim | centre
        distance, outwards = self._bearing(obs)
        inwards = {name: -sign * outwards[moved] for name, (moved, sign) in self._rates.items()}
        seconds = []  # to go one half-width
        for limit in task.soft:
            if way := [inwards[name] for name in limit.observations if name in inwards]:
                slowest, fastest = sorted([limit.least or 0, limit.most], key=abs)
                slowest = slowest if slowest * fastest > 0 else 0
                seconds.append(ca.norm_2(column(way)) / (abs(slowest) + w.pace * abs(fastest - slowest)))
        if not goal.approach or not seconds:
            seconds.append(self._shortest / (_FASTEST_PACE if seconds else _BLIND_PACE))
        pace = 1 / ca.mmax(column(seconds))
        short = pace * w.creep * self._shortest + w.caution * foresight * (distance - 1)
        ahead = ca.fmin(1 + short, distance - pace * self._shortest)
        ahead = ahead if goal.approach else ca.fmax(ahead, 0)
        place = {name: centre[name] + ahead * outwards[name] for name in goal.spans}
        return aim | {name: pace * way for name, way in inwards.items()} | place

    def _bearing(self, obs: Named) -> tuple[Symbol, dict[str, Symbol]]:
        """The distance from the goal's centre, which is 1 at its rim, and the way from the centre to that rim."""
        goal = self._task.goal
        offsets = goal.offsets(obs)
        if goal.approach:
            sides = zip(goal.spans, self._first_offsets, strict=True)
            way = [float(np.copysign(name == goal.approach, offset)) for name, offset in sides]
            distance = ca.dot(column(way), column(offsets))
        else:
            distance = ca.sqrt(goal.squared_norm(offsets) + 1e-2)
            way = [offset / distance for offset in offsets]
        spans = zip(goal.spans.items(), way, strict=True)
        return distance, {name: share * (high - low) / 2 for (name, (low, high)), share in spans}


def _as_rate(model: Model, name: str) -> tuple[str, float] | None:
    """The observation of the goal whose rate this one is, if any, and with which sign."""
    (x, u, disturbance), observed = model.symbols, names(model.task.observations)
    both = model.sampled(ca.horzcat(model.observe(x, disturbance), model.drift(x, u, disturbance))).T
    values, rates = both / np.maximum(np.linalg.norm(both, axis=2, keepdims=True), 1e-300)
    likeness = {moved: values[observed.index(name)] @ rates[observed.index(moved)] for moved in model.task.goal.spans}
    moved = max(likeness, key=lambda key: abs(likeness[key]))
    return (moved, float(np.sign(likeness[moved]))) if abs(likeness[moved]) > _ALIKE else None
