"""Parametric optimal control: commands as curves in time, fitted to one start. It is open-loop and corrects nothing.

The cost is a sum of squares, so SciPy's trust-region method minimises it, with CasADi's exact derivatives.
"""

import logging
import math
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter

import casadi as ca
import numpy as np
from pydantic import Field

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.progress import Progress
from auvdock.core.record import Array, Record
from auvdock.core.stages import Stage
from auvdock.core.task import Task
from auvdock.design.parametric.residuals import Residuals
from auvdock.design.parametric.schedule import Schedule
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot

LEADERS = 3  # guesses that are followed to the bottom of their valley
_DIVERGED = 1e100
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
    residuals, progress = Residuals(task, schedule), Progress()

    def searched(starts: Iterable[Array], evaluations: int) -> list[tuple[float, Array]]:
        ends = []
        for start in starts:
            ends.append(_minimise(residuals, start, evaluations))
            progress.say(f"parametric: search {len(ends)} of up to {evaluations} flights, J = {ends[-1][0]:.3f}")
        return sorted(ends, key=itemgetter(0))

    found = searched(guesses, settings.iterations // 6 + 1)
    found[:LEADERS] = searched([values for _, values in found[:LEADERS]], settings.iterations)
    ranked = [_controller(task, schedule, values, cost) for cost, values in found if np.isfinite(cost)]
    if not ranked:
        raise CheckFailed("the plant diverged from every starting guess of the parametric controller")
    simulator = Simulator(task)
    soft = (each for each in ranked if simulator.fly(ReferencePilot(each), schedule.scenario, range(1)).soft[0])
    return next(soft, ranked[0])


def _minimise(residuals: Residuals, guess: Array, evaluations: int) -> tuple[float, Array]:
    """J and the parameters at the bottom of the valley that `guess` is in, or as near as the evaluations get."""
    from scipy.optimize import least_squares  # slow to import

    @lru_cache(maxsize=1)  # one flight gives both the residuals and their Jacobian
    def flown(*parameters: float) -> tuple[Array, Array]:
        values, jacobian = residuals(np.array(parameters))
        sound = (np.abs(values) < _DIVERGED).all() and (np.abs(jacobian) < _DIVERGED).all()
        return values if sound else np.full_like(values, math.inf), jacobian

    if np.isinf(flown(*guess)[0]).any():
        return math.inf, guess
    found = least_squares(lambda p: flown(*p)[0], guess, lambda p: flown(*p)[1], x_scale="jac", max_nfev=evaluations)
    return found.cost, found.x


def _controller(task: Task, schedule: Schedule, values: Array, cost: float) -> Controller:
    """Its memory counts periods, and stops at the end of the curves."""
    parameters, count = dict(zip(schedule.guesses, values.tolist(), strict=True)), ca.SX.sym("memory")
    seconds = count * task.period
    periods = round(schedule.duration / task.period)
    outputs = {"cmd": schedule.curves(parameters, seconds), "next": ca.fmin(count + 1, periods)}
    stages: dict[str, Stage] = {"curves": Formula.trace({"memory": count}, outputs, {"seconds": seconds})}
    origin = {"open_loop": True, "J": float(cost), "parameters": parameters}
    return Controller.for_task(task, "parametric", stages, memory=("periods flown",), origin=origin)
