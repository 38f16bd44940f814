"""Refuses a project that cannot work, or whose runs would mean nothing, before anything is trained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import casadi as ca
import numpy as np

from auvdock.codegen.controller import TARGETS
from auvdock.core.controller import require_identifier
from auvdock.core.errors import BadInput, blaming, require_known
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.task import Task
from auvdock.design import METHODS
from auvdock.navigation.observability import require_locatable
from auvdock.project.project import Project

MOST_STEPS = 800  # of each trial run
TOLERANCE = 0.02  # on one step's error, as a share of the largest value that the state has had


def require_sound(project: Project) -> Project:
    task = project.problem.task
    require_known("target", project.targets, TARGETS)
    require_known("controller", project.controllers, METHODS)
    require_identifier(task.name)
    for kind in project.controllers:
        require_identifier(f"{task.name}_{kind}")
    if task.period >= task.timeout:
        raise BadInput(f"the period, {task.period:g} s, must be shorter than the time-out, {task.timeout:g} s")
    for name in task.scenarios:
        _require_start_in_bounds(task, name)
    _require_stable_step(task)
    require_locatable(task)
    for kind, changes in project.controllers.items():
        with checking(f"controllers.{kind}"):
            METHODS[kind].check(project.problem, changes)
    return project


@contextmanager
def checking(place: object) -> Iterator[None]:
    """Like `blaming`, for work on a user's figures, which may be beyond any arithmetic."""
    with blaming(place):
        try:
            yield
        except (ArithmeticError, np.linalg.LinAlgError):
            raise BadInput("a value is too large or too small to compute with") from None


def _require_start_in_bounds(task: Task, scenario: str) -> None:
    """Catches degrees given for radians, among others."""
    for start in _starts(task, scenario, (0.5, 0.05, 0.95)):
        seen = np.array(task.observe.function(start, task.plant.nominal, 0)).ravel()
        for signal, value in zip(task.observations, seen, strict=True):
            if signal.name in task.bounds and not signal.low <= value <= signal.high:
                raise BadInput(
                    f"scenario {scenario} can start with {signal.name} at {value:.3g} {signal.unit}, and a run fails"
                    f" outside {signal.low:.3g} to {signal.high:.3g}{'; angles are not in degrees' * signal.angle}"
                )


def _require_stable_step(task: Task) -> None:
    """Fly open loop with the actuators at their limits, and compare each step with two of half its length.

    A step is too long where they disagree and the plant has a mode that fast. Either sign alone is harmless: dry
    friction disagrees at any step, and a square root near zero is a fast mode that does nothing.
    """
    plant, step = task.plant, task.plant.step
    x, u, param = plant.symbols()
    whole, halves = plant.rk4(x, u, param, step), plant.rk4(plant.rk4(x, u, param, step / 2), u, param, step / 2)
    advance = ca.Function("advance", [x, u, param], [whole, whole - halves, x, task.observe.function(x, param, 0)])
    fly = advance.mapaccum(max(1, min(MOST_STEPS, round(task.timeout / step))))
    jacobian = ca.Function("jacobian", [x, u, param], [ca.jacobian(plant.rates.function(x, u, param), x)])
    low, high = ranges(task.observations)
    bounded = np.isin(names(task.observations), task.bounds)

    for start, command in _trials(task):
        _, error, state, obs = (np.array(result).T for result in fly(start, command, plant.nominal))
        if not np.isfinite(np.array(plant.rates.function(start, command, plant.nominal))).all():
            raise BadInput(f"the plant's rates are not finite at the start {start.round(6).tolist()}")
        within = (low <= obs) & (obs <= high)  # no step is short enough for a plant that runs away beyond its ranges
        flying = np.logical_and.accumulate(within[:, bounded].all(axis=1)) & within.all(axis=1)
        wrong = ~(np.abs(error) <= TOLERANCE * np.maximum.accumulate(np.abs(state)) + 1e-6)
        for at in np.flatnonzero(flying & wrong.any(axis=1))[:20]:
            slopes = np.array(jacobian(state[at], command, plant.nominal))
            if np.isfinite(slopes).all() and (fastest := np.abs(np.linalg.eigvals(slopes)).max()) * step > 2:
                raise BadInput(
                    f"a step of {step:g} s is too long for this plant, whose fastest mode takes {1 / fastest:.2g} s;"
                    f" the integration would be wrong, so try step = {_shorter_step(task, fastest):g}"
                )


def _trials(task: Task) -> list[tuple[Array, Array]]:
    """Two starts of the hardest scenario, each with every command in turn at each of its limits."""
    return [
        (start, np.where(moved, limit, task.handover))
        for start, limit in zip(_starts(task, task.hardest, (0.4, 0.8)), ranges(task.commands), strict=True)
        for moved in np.eye(len(task.commands), dtype=bool)
    ]


def _starts(task: Task, scenario: str, shares: Sequence[float]) -> list[Array]:
    """States at these shares of the way through every range that the scenario starts in."""
    drawn = task.scenario(scenario).start
    spans = [drawn.get(name, (value, value)) for name, value in zip(names(task.plant.states), task.start, strict=True)]
    low, high = np.array(spans).T
    return [low + share * (high - low) for share in shares]


def _shorter_step(task: Task, fastest: float) -> float:
    """A round share of the period that resolves the fastest mode."""
    counts = (digit * 10.0**power for power in range(310) for digit in (1, 2, 4, 5))
    return task.period / next(count for count in counts if count >= task.period * fastest)
