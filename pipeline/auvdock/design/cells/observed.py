"""The table for a problem that gives no hint: one grid over its observations, for the least time to the goal."""

import itertools
import math

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.record import Array
from auvdock.core.signal import Actuator, by_name, names, ranges
from auvdock.core.task import Task
from auvdock.design.cells.grid import Axis, Grid, Move
from auvdock.simulation.outcomes import FLYING, SOFT, judge

_CELLS = 2**17  # 32 KB at two bits a cell
_NEWTON_STEPS = 8
_MARGIN, _AT_A_LIMIT = 0.5, 0.3  # the share of a soft limit in which the charge rises, and its most, in time-outs


def observed_grid(task: Task, levels: int = 3) -> Grid:
    if (choices := levels ** len(task.commands)) > 256:
        raise BadInput(f"{levels} levels of {len(task.commands)} commands make {choices} actions; a table holds 256")
    param, failure = _typical_parameters(task), 2 * task.timeout

    def move(x: Symbol, u: Symbol) -> Move:
        following = task.plant.rk4(x, u, param, task.plant.step)
        obs = task.observe.function(following, param, 0)
        outcome = judge(task, obs, 0)
        penalty = ca.if_else(outcome > SOFT, failure, ca.if_else(outcome == SOFT, _caution(task, obs), 0))
        return Move(following, obs, task.plant.step + penalty, outcome != FLYING)

    return Grid(
        name="table",
        source="obs",
        target="cmd",
        axes=_axes(task),
        actions=tuple(itertools.product(*(_levels(command, levels) for command in task.commands))),
        enter=lambda point: _state_seen_as(task, param, point),
        move=move,
        step=task.plant.step,
        failure=failure,
    )


def _caution(task: Task, obs: Symbol) -> Symbol:
    """Seconds charged for arriving close to a soft limit. The fastest arrival is right at it, with nothing to spare."""
    shares = (ca.sqrt(limit.squared_share(by_name(task.observations, obs))) for limit in task.soft)
    return _AT_A_LIMIT * task.timeout * sum(ca.fmax(1 - (1 - share) / _MARGIN, 0) for share in shares)


def _axes(task: Task) -> tuple[Axis, ...]:
    """Edges lie on those of the goal and of the soft limits: one that cuts a cell can ruin a coarse table."""
    cells = min(max(3, math.floor(_CELLS ** (1 / len(task.observations)))), 1024)
    cores = {name: (-limit.most, limit.most) for limit in task.soft for name in limit.observations} | task.goal.spans
    finest = {name: (high - low) / 3 for name, (low, high) in cores.items()}
    return tuple(
        Axis(signal.name, signal.low, signal.high, cells, cores.get(signal.name), finest.get(signal.name, math.inf))
        for signal in task.observations
    )


def _levels(command: Actuator, count: int) -> list[float]:
    """Evenly from limit to limit, with zero in place of the nearest inner level. The mildest comes first."""
    levels = np.linspace(command.low, command.high, count)
    if count > 2 and command.low < 0 < command.high:
        levels[1 + np.abs(levels[1:-1]).argmin()] = 0
    return sorted(levels.tolist(), key=abs)


def _typical_parameters(task: Task) -> Array:
    """The middle of the hardest scenario's ranges."""
    scenario, every = task.scenario(task.hardest), names(task.plant.parameters)
    scale = np.array([np.mean(scenario.scale.get(name, 1.0)) for name in every])
    return np.asarray(task.plant.nominal * scale + [np.mean(scenario.offset.get(name, 0.0)) for name in every])


def _state_seen_as(task: Task, param: Array, point: Symbol) -> Symbol:
    """The state nearest the task's start whose observation is `point`, by Gauss-Newton steps."""
    x = task.plant.symbols()[0]
    obs, state = task.observe.function(x, param, 0), ca.DM(task.start)
    if ca.is_linear(obs, x):
        slope = np.array(ca.evalf(ca.jacobian(obs, x)))
        return state + ca.sparsify(np.linalg.pinv(slope)) @ (point - task.observe.function(state, param, 0))
    weights = 1 / np.ptp(ranges(task.observations), axis=0)
    linearised = ca.Function("linearised", [x], [obs * weights, ca.jacobian(obs * weights, x)])
    for _ in range(_NEWTON_STEPS):
        seen, slope = linearised(state)
        normal = ca.SX(slope.T @ slope + 1e-9 * np.eye(x.numel()))
        state = state + ca.solve(normal, slope.T @ (point * weights - seen))
    return state
