"""Parametric optimal control: commands as curves in time, fitted to one start. It is open-loop and corrects nothing.

The cost is a sum of squares, so Levenberg-Marquardt minimises it, with CasADi's exact derivatives. Every starting
guess, and its derivative along every parameter, is one column of the compiled simulator.
"""

import logging
import math

import casadi as ca
import numpy as np
from pydantic import Field

from auvdock.core.controller import Controller, Stage
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.problem import Problem
from auvdock.core.progress import Progress
from auvdock.core.record import Array, Record
from auvdock.core.signal import by_name, ranges
from auvdock.core.task import Task
from auvdock.design.parametric.schedule import Schedule
from auvdock.simulation import draws
from auvdock.simulation.batched import Batched
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot

LEADERS = 3  # guesses that are followed to the bottom of their valley
log = logging.getLogger(__name__)


class Settings(Record):
    guesses: int = Field(16, ge=1, le=256)
    iterations: int = Field(100, ge=1, le=10_000)  # for the leaders, after a sixth as many for every guess


PRESETS = {"quick": {"guesses": 8, "iterations": 60}}


def check(problem: Problem, settings: Settings) -> Schedule:
    if not (hints := problem.hints_of(Schedule)):
        raise BadInput(
            f"{problem.task.name} has no curves for a parametric controller to fit (auv has, and a Schedule hint gives"
            f" them to your own problem); use {' or '.join(problem.kinds)}"
        )
    return hints[0]


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    """The cheapest local minimum that docks softly or, if none does, the cheapest."""
    task, schedule = problem.task, check(problem, settings)
    low, high = np.array(list(schedule.guesses.values())).T
    guesses = np.random.default_rng(seed).uniform(low, high, (settings.guesses, len(low)))
    log.info("parametric: differentiating the run")
    residuals = Residuals(task, schedule)
    found, costs = _minimise(residuals, guesses, settings.iterations // 6 + 1)
    leaders = np.argsort(costs)[:LEADERS]
    found[leaders], costs[leaders] = _minimise(residuals, found[leaders], settings.iterations)
    ranked = [_controller(task, schedule, found[at], costs[at]) for at in np.argsort(costs) if np.isfinite(costs[at])]
    if not ranked:
        raise CheckFailed("the plant diverged from every starting guess of the parametric controller")
    simulator = Simulator(task)
    soft = (each for each in ranked if simulator.fly(ReferencePilot(each), schedule.scenario, range(1)).soft[0])
    return next(soft, ranked[0])


class Residuals:
    """The numbers whose squares sum to 2 J. The plant is flown as the C will fly it: sampled, limited and lagging."""

    def __init__(self, task: Task, schedule: Schedule) -> None:
        self._task, scenario = task, task.scenario(schedule.scenario)
        start, param = (drawn[:, 0] for drawn in draws.starts(task, scenario, np.zeros(1)))
        self._start = np.concatenate([start, task.handover])
        p, dp = ca.SX.sym("p", len(schedule.guesses)), ca.SX.sym("dp", len(schedule.guesses))
        named = dict(zip(schedule.guesses, ca.vertsplit(p), strict=True))

        # The state here is the plant's and then its actuators'. Each vector is followed by its derivative.
        state, wanted = ca.SX.sym("state", 2 * len(self._start)), ca.SX.sym("wanted", 2 * len(task.commands))
        (value, slope), (cmd, cmd_slope) = ca.vertsplit_n(state, 2), ca.vertsplit_n(wanted, 2)
        x, u = value[: len(start)], value[len(start) :]
        still_open = 1 - draws.lag_closure(task, scenario, task.plant.step / 2)
        parameters = ca.SX.sym("param", len(param))
        moved = task.plant.rk4(x, cmd + still_open * (u - cmd), parameters, task.plant.step)
        following = ca.vertcat(moved, cmd + still_open**2 * (u - cmd))
        following = _with_slope(following, ca.vertcat(value, cmd), ca.vertcat(slope, cmd_slope))
        self._param = param[:, None]
        self._step = Batched(Formula.trace({"x": state, "u": wanted, "param": parameters}, {"next": following}))

        most_change = np.array([command.slew * task.period for command in task.commands])
        last, commands, efforts = ca.DM(task.handover), [], []
        for period in range(round(schedule.duration / task.period)):
            curve = column(schedule.curves(named, period * task.period))
            last = clip(clip(curve, last - most_change, last + most_change), *ranges(task.commands))
            commands.append(last)
            efforts.append(np.sqrt(task.period * np.array(schedule.effort)) * curve)
        obs = by_name(task.observations, task.observe.function(x, param, schedule.duration))
        residuals = column([*schedule.misses(named, by_name(task.plant.states, x), obs), *efforts])
        residuals = _with_slope(residuals, ca.vertcat(p, value), ca.vertcat(dp, slope))
        commands = ca.horzcat(*commands)
        commands = ca.vertcat(commands, ca.reshape(ca.jtimes(ca.vec(commands), p, dp), commands.shape))
        self._commands = Formula.trace({"p": p, "dp": dp}, {"commands": commands})
        self._residuals = Formula.trace({"p": p, "dp": dp, "state": state}, {"residuals": residuals})

    def __call__(self, guesses: Array) -> tuple[Array, Array]:
        """For each row of parameters, the residuals, and their derivatives with one row a parameter."""
        count, size = guesses.shape
        cases = {"p": np.repeat(guesses, size, axis=0), "dp": np.tile(np.eye(size), (count, 1))}
        state = np.repeat(np.concatenate([self._start, 0 * self._start])[:, None], count * size, axis=1)
        wanted = np.empty((2 * len(self._task.commands), count * size))
        step = self._step.bind(state, wanted, np.repeat(self._param, count * size, axis=1), state)
        for commands in self._commands.evaluate(cases)["commands"].T.reshape(-1, *wanted.shape):
            wanted[:] = commands
            for _ in range(self._task.substeps):
                step()
        both = self._residuals.evaluate(cases | {"state": state.T})["residuals"].reshape(count, size, 2, -1)
        return both[:, 0, 0], both[:, :, 1]


def _with_slope(value: Symbol, inputs: Symbol, direction: Symbol) -> Symbol:
    return ca.vertcat(value, ca.jtimes(value, inputs, direction))


def _minimise(residuals: Residuals, guesses: Array, iterations: int) -> tuple[Array, Array]:
    """Levenberg-Marquardt from all guesses at once. Returns where each ends, and its J."""
    best, trial = guesses.copy(), guesses
    costs, damping = np.full(len(best), math.inf), np.full(len(best), 0.01)
    gradient, curvature = np.zeros((*best.shape, 1)), np.zeros((*best.shape, best.shape[1]))
    scale, progress = np.full(best.shape, 1e-12), Progress()
    for done in range(1, iterations + 1):
        values, slopes = residuals(trial)
        with np.errstate(over="ignore"):
            tried = 0.5 * (values**2).sum(axis=1)
        better = (tried < costs) & (np.abs(slopes) < 1e100).all(axis=(1, 2))
        best[better], costs[better] = trial[better], tried[better]
        gradient[better] = slopes[better] @ values[better, :, None]
        curvature[better] = slopes[better] @ slopes[better].mT
        damping = np.clip(damping * np.where(better, 0.3, 2.5), 1e-14, 1e6)
        scale = np.maximum(scale, curvature.diagonal(axis1=1, axis2=2))
        damped = curvature + (damping[:, None] * scale)[:, None] * np.eye(best.shape[1])
        trial = best - np.linalg.solve(damped, gradient)[..., 0]
        progress.say(f"parametric: iteration {done} of {iterations}, J = {costs.min():.3f}")
    return best, costs


def _controller(task: Task, schedule: Schedule, values: Array, cost: float) -> Controller:
    """Its memory counts periods, and stops at the end of the curves."""
    parameters, count = dict(zip(schedule.guesses, values.tolist(), strict=True)), ca.SX.sym("memory")
    seconds = count * task.period
    periods = round(schedule.duration / task.period)
    outputs = {"cmd": schedule.curves(parameters, seconds), "next": ca.fmin(count + 1, periods)}
    stages: dict[str, Stage] = {"curves": Formula.trace({"memory": count}, outputs, {"seconds": seconds})}
    origin = {"open_loop": True, "J": float(cost), "parameters": parameters}
    return Controller.for_task(task, "parametric", stages, memory=("periods flown",), origin=origin)
