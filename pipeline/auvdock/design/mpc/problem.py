"""The optimal control problem: reach the aim in the least time, at little other cost, within the actuators' limits.

Its first intervals are the commands that are already on their way. The next lasts one period, and its command is the
one to send. The others share the rest of the plan's duration, which is itself an unknown.
"""

import math
from types import SimpleNamespace
from typing import NamedTuple

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.problem import Problem
from auvdock.core.rounding import significant
from auvdock.core.signal import by_name, names
from auvdock.core.symbols import at_most, entries
from auvdock.design.mpc.aim import Aim
from auvdock.design.mpc.cost import PlanCost, PlanEnd
from auvdock.design.mpc.limits import beyond_bounds, beyond_limit
from auvdock.design.mpc.model import Model
from auvdock.design.mpc.settings import Settings
from auvdock.design.mpc.weights import Weights

_OF_THE_TIMEOUT = 1 / 6  # the horizon
_SHORTEST_SHARE, SHORTEST_PERIODS = 1 / 8, 4  # of a plan


class Interval(NamedTuple):
    """Numbers, or symbols for them."""

    seconds: Symbol  # its span, beside
    share: Symbol  # this share of the duration
    free: Symbol = 1  # its command is not yet sent
    unsure: Symbol = 0  # with the shortest delay, its command has acted already
    slip: Symbol = 1  # periods by which its start moves along the old plan, in one period
    first: Symbol = 0
    second: Symbol = 0  # of the free ones


class OptimalControl:
    """A `node` is the model's state, the previous value of each command whose rate is limited, and the duration."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.task, self.settings, task, period = problem.task, settings, problem.task, problem.task.period
        self.model, self._cost = Model(task, settings.disturbances), [*problem.hints_of(PlanCost), PlanCost()][0]
        least = SHORTEST_PERIODS * period
        self.horizon = settings.horizon or significant(max(_OF_THE_TIMEOUT * task.timeout, 2 * least), 3)
        self.shortest = max(_SHORTEST_SHARE * self.horizon, least)
        self._aim = Aim(self.model, self.shortest)
        self.aimed = (*names(task.observations), "the haste")
        self.slewed = [at for at, command in enumerate(task.commands) if math.isfinite(command.slew)]
        self.node = (*self.model.states, *(f"{task.commands[at].name} before" for at in self.slewed), "the duration")

        later, ages = settings.intervals - 1, range(self.model.delay)
        sent = [Interval(period, 0, free=0, unsure=int(age >= self.model.shortest_delay)) for age in ages]
        shared = [Interval(-period / later, 1 / later, slip=1 - at / later, second=int(at == 0)) for at in range(later)]
        self.grid = [*sent, Interval(period, 0), *shared]
        self.grid[0] = self.grid[0]._replace(first=1)

    def state_of(self, node: Symbol) -> Symbol:
        return node[: len(self.model.states)]

    def span(self, interval: Interval, node: Symbol) -> Symbol:
        return interval.seconds + interval.share * node[-1]

    def lasts(self, interval: Interval, node: Symbol, lateness: Symbol) -> Symbol:
        """The seconds for which its command has yet to act."""
        return self.span(interval, node) - interval.unsure * (1 - lateness) * self.task.period

    def ranges(self, interval: Interval, node: Symbol) -> list[tuple[int, Symbol, Symbol]]:
        """The hard limits: a command, and its least and greatest value. Those on its rate come first."""
        commands, before = self.task.commands, node[len(self.model.states) : -1, 0]
        span = self.span(interval, node)
        since = span - interval.second * (span - self.task.period) / 2  # the middle of the interval before
        reach = [commands[at].slew * since for at in self.slewed]
        rates = [(at, before[k] - reach[k], before[k] + reach[k]) for k, at in enumerate(self.slewed)]
        return rates + [(at, command.low, command.high) for at, command in enumerate(commands)]

    def aim(self, estimate: Symbol, end: Symbol, w: SimpleNamespace) -> Symbol:
        """The observations to end with, and the haste, given the last node of the plan so far.

        Only a plan that arrives is in haste. Otherwise it could be cheapest to end soon and miss.
        """
        (x, disturbance, _), goal = self.model.parts(estimate), self.task.goal
        aim = self._aim.of(w, self.model.named(x, disturbance), end[-1] / self.horizon)
        ending = goal.offsets(self.model.named(self.state_of(end), disturbance))
        miss = ca.sumsqr(column(ending) - column(goal.offsets(aim)))
        return column([*aim.values(), 1 / (1 + w.miss * miss)])

    def running(self, node: Symbol, u: Symbol, disturbance: Symbol, w: SimpleNamespace) -> Symbol:
        """Residuals, whose `loss` counts for each interval's span over the horizon."""
        obs = self.model.named(self.state_of(node), disturbance)
        return column([*self._cost.running(self.task, w, obs, by_name(self.task.commands, u)), *self._beyond(obs, w)])

    def terminal(self, node: Symbol, aim: Symbol, disturbance: Symbol, w: SimpleNamespace) -> Symbol:
        """Residuals, whose `loss` counts once, beside `time`."""
        task, x = self.task, self.state_of(node)
        drift = by_name(task.observations, self.shortest * self.model.drift(x, task.safe, disturbance))
        end = PlanEnd(self.model.named(x, disturbance), by_name(task.observations, aim), drift, self._aim.closing)
        last = self.settings.intervals**-0.5  # so that the last node keeps the limits as firmly as any other
        return column([*self._cost.terminal(task, w, end), *(last * excess for excess in self._beyond(end.obs, w))])

    def _beyond(self, obs: Named, w: SimpleNamespace) -> list[Symbol]:
        scales = dict(zip(self.model.states, self.model.scale, strict=True))
        scales |= {signal.name: (signal.high - signal.low) / 2 for signal in self.task.observations}
        limits = [w.limits * beyond_limit(self.task, limit, obs, scales) for limit in self.settings.limits.values()]
        return limits + [w.bounds * excess for excess in beyond_bounds(self.task, obs)]

    def time(self, node: Symbol, aim: Symbol, w: SimpleNamespace) -> Symbol:
        return w.time * aim[-1] * node[-1] / self.horizon

    def damping(self, w: SimpleNamespace) -> Symbol:
        """Of a step in each entry of a node, in place of the curvature that Gauss-Newton leaves out.

        A state in which the plant is linear has none, so a position follows a jump at once.
        """
        model = self.model
        pulled = w.pull_damping * w.along * (self.horizon * model.curvatures())
        states = w.state_damping * (model.is_nonlinear / model.scale**2) + pulled
        return column([states, *[0] * (len(self.slewed) + 1)])


def named(weights: Symbol) -> SimpleNamespace:
    return entries(weights, list(Weights.model_fields))[0]


def loss(residuals: Symbol) -> Symbol:
    """Huber's. Its slope is bounded, and so are the multipliers whose curvature Gauss-Newton leaves out."""
    limited = at_most(ca.fabs(residuals), 1)
    return ca.sum1(limited * (ca.fabs(residuals) - limited / 2))


def gauss_newton(residuals: Symbol, unknowns: Symbol) -> tuple[Symbol, Symbol]:
    """The gradient of their `loss`, and a Hessian that is never too small for linear residuals."""
    slopes = ca.jacobian(residuals, unknowns)
    weighted = ca.diag(1 / ca.if_else(ca.fabs(residuals) < 1, 1, ca.fabs(residuals))) @ slopes
    return weighted.T @ residuals, ca.triu2symm(ca.triu(weighted.T @ slopes))
