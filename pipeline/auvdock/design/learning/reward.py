"""The default reward: of order one, and worked out from the task alone."""

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.core.signal import by_name
from auvdock.core.task import Task


def shaped_reward(task: Task, before: Symbol, after: Symbol, change: Symbol, docked: Symbol, failed: Symbol) -> Symbol:
    """Progress towards the goal, less time and chatter, and at contact a bonus for margin within the soft limits."""
    named = by_name(task.observations, after)
    across = task.goal.across(named)
    strain = [ca.sqrt(limit.squared_share(named)) for limit in task.soft]
    worst = ca.mmax(ca.vertcat(0, *strain, ca.sqrt(task.goal.squared_norm(across))))
    bonus = 1 + 4 / ca.fmax(worst, 1) + 5 * clip((1.1 - worst) / 0.4, 0, 1)
    progress = _distance(task, before) - _distance(task, after)
    return progress - 5 / task.most_periods - 0.02 * ca.sum1(ca.fabs(change)) + docked * bonus - 3 * failed


def _distance(task: Task, obs: Symbol) -> Symbol:
    """From the goal. A unit is about three half-widths of the goal, or a sixth of the range if that is more."""
    named = by_name(task.observations, obs)
    total = 0
    for signal in task.observations:
        if signal.name in task.goal.spans:
            low, high = task.goal.spans[signal.name]
            unit = max(1.5 * (high - low), (signal.high - signal.low) / 6)
            total += ca.fabs(named[signal.name] - (low + high) / 2) / unit
    return total
