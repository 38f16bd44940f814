"""What refinement minimises: the time to contact, barriers on the state at contact, and chatter.

Costs are in fiftieths of the time-out, which for the paper's task are seconds.
"""

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.signal import by_name
from auvdock.core.task import Task
from auvdock.design.learning.features import to_unit
from auvdock.design.learning.world import Period

_MARGIN = 0.08  # a barrier falls by a factor e over this share of its limit


def period_cost(task: Task, period: Period, caution: Symbol, is_last: Symbol) -> tuple[Symbol, Symbol, Symbol]:
    """The cost of flying this period, whether the run ends in it, and the cost of ending so.

    A run ends where it meets the goal's face, or would have if it were lined up. That moment is interpolated, which
    gives the time a gradient, and a run that misses sideways gets one too.
    """
    before, after = period.truth[0], period.truth[-1]
    side = ca.if_else(_along(task, before) < 0, -1, 1)
    gap_before, gap_after = (side * _along(task, obs) - _face(task, obs) for obs in (before, after))
    touches = gap_after <= 0
    share = ca.if_else(touches, ca.fmax(gap_before, 0) / ca.fmax(gap_before - gap_after, 1e-3), 1)
    end = before + share * (after - before)
    named = by_name(task.observations, end)

    name = task.goal.approach or next(iter(task.goal.spans))
    low, high = task.goal.spans[name]
    approach = next(signal for signal in task.observations if signal.name == name)
    others = [signal for signal in task.observations if signal.name in task.bounds and signal is not approach]
    straying = sum(ca.fmax(ca.fabs(to_unit(named[s.name], s.low, s.high)) - 0.8, 0) ** 2 for s in others)
    chatter = ca.sum1(ca.sqrt(period.change**2 + 0.01) - 0.1)
    flying = 50 * task.period / task.timeout * share * (1 + 50 * straying) + 0.05 * chatter

    hardness = sum(_barrier(limit.squared_share(named)) for limit in task.soft)
    remaining = ca.fmax(gap_after, 0) * (high - low) / 2 / (approach.high - approach.low)
    ending = caution * _barrier(_aside(task, end) / 0.85**2) + ca.if_else(
        touches, caution * hardness, 40 * ca.sqrt(remaining + 0.002)
    )
    return flying, ca.logic_or(touches, is_last), ending


def _along(task: Task, obs: Symbol) -> Symbol:
    offsets = dict(zip(task.goal.spans, task.goal.offsets(by_name(task.observations, obs)), strict=True))
    return offsets[task.goal.approach or next(iter(offsets))]


def _aside(task: Task, obs: Symbol) -> Symbol:
    """The squared offset across the approach, which is 1 at the goal's rim."""
    return task.goal.squared_norm(task.goal.across(by_name(task.observations, obs)))


def _face(task: Task, obs: Symbol) -> Symbol:
    return ca.sqrt(1 - ca.fmin(_aside(task, obs), 0.7)) if task.goal.shape == "ball" else 1


def _barrier(squared_share: Symbol) -> Symbol:
    """1 at the limit. Nearly exponential below it, to press on the rare runs that come close; slow to rise above."""
    excess = ca.sqrt(squared_share + 1e-6) - 1
    return ca.fmax(1 + ca.fmin(excess, 0) / (8 * _MARGIN), 0) ** 8 + (ca.sqrt(ca.sqrt(1 + ca.fmax(excess, 0))) - 1) * (
        4 / _MARGIN
    )
