"""What the learners seek: a reward for `ddpg` and `dqn`, and costs with a gradient for `apg`.

Both follow from the task alone. To change a weight or replace a method, give a problem your own instance as a hint.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.core.plant import Named
from auvdock.core.task import Task
from auvdock.design.learning.features import to_unit
from auvdock.design.learning.model import Step

TIME_OUT = 50  # in the unit of costs, which for the paper's task is thus a second


@dataclass(frozen=True)
class Reward:
    """Of order one: progress towards the goal, less time and chatter, and a bonus at contact."""

    time: float = 5  # lost over a whole time-out
    chatter: float = 0.02  # lost when a command changes by its largest size
    failure: float = 3  # lost by leaving the bounds
    softness: float = 5  # won by a soft dock
    hard: float = 0.5  # the share of that which a dock just past a limit wins; a harder one wins less
    margin: float = 5  # won in full at `comfortable` times the limits, and not at all from `excessive` on
    comfortable: float = 0.7
    excessive: float = 1.1

    def of(self, task: Task, step: Step) -> Symbol:
        worst = ca.sqrt(ca.mmax(ca.vertcat(_squared_aim(task, step), *_squared_shares(task, step.after))))
        margin = clip((self.excessive - worst) / (self.excessive - self.comfortable), 0, 1)
        bonus = self.softness * ca.if_else(worst <= 1, 1, self.hard / worst) + self.margin * margin
        progress = _way_to_go(task, step.before) - _way_to_go(task, step.after)
        effort = self.time / task.most_periods + self.chatter * ca.sum1(ca.fabs(step.change))
        return progress - effort + step.docked * bonus - self.failure * step.failed


@dataclass(frozen=True)
class Costs:
    """The time to contact, and penalties in the same unit. A run that misses ends where it comes closest."""

    chatter: float = 0.05  # when a command changes by its largest size
    small_change: float = 0.1  # below which chatter costs its square
    straying: float = 50  # times the squared excess of a bounded observation over `roomy`, as a factor on time
    roomy: float = 0.85  # of the way from the middle of a range to its end
    off_axis: float = 0  # times the distance across the approach, in the goal's half-widths, as a factor on time
    miss: float = 40  # times the root of the distance left, in ranges
    near_miss: float = 3  # half-widths of the goal, within which a miss too is charged for hardness
    aim: float = 0.85  # of the goal's half-width: the limit on how far off its centre a run heads
    barrier_width: float = 0.06  # a barrier falls by a factor e over this share of its limit

    def running(self, task: Task, step: Step) -> Symbol:
        """The cost of one period. The last is cut short at contact, which gives the time its gradient."""
        bounded = [to_unit(step.after[s.name], s.low, s.high) for s in task.observations if s.name in task.bounds]
        straying = sum(ca.fmax(ca.fabs(value) - self.roomy, 0) ** 2 for value in bounded)
        factor = 1 + self.straying * straying + self.off_axis * (ca.sqrt(1 + task.goal.squared_aim(step.after)) - 1)
        return TIME_OUT * step.duration / task.timeout * factor + self.chattering(step)

    def chattering(self, step: Step) -> Symbol:
        return self.chatter * ca.sum1(ca.sqrt(step.change**2 + self.small_change**2) - self.small_change)

    def terminal(self, task: Task, step: Step, caution: Symbol) -> Symbol:
        """The cost of ending with this period."""
        aim = self.barrier(_squared_aim(task, step) / self.aim**2)
        hardness = sum(map(self.barrier, _squared_shares(task, step.after)))
        left = ca.vertcat(*(error / extent for error, _, extent in _errors(task, step.after)))
        miss = ca.if_else(step.docked, 0, self.miss * ca.sqrt(ca.norm_2(left)))
        return caution * (aim + ca.if_else(step.distance < self.near_miss, hardness, 0)) + miss

    def barrier(self, squared_share: Symbol) -> Symbol:
        """1 at the limit. Nearly exponential below it, to press on the rare runs that come close; slow above."""
        excess = ca.sqrt(squared_share + 1e-6) - 1
        below = ca.fmax(1 + ca.fmin(excess, 0) / (8 * self.barrier_width), 0) ** 8
        above = (ca.sqrt(ca.sqrt(1 + ca.fmax(excess, 0))) - 1) * (4 / self.barrier_width)
        return below + above


def _squared_shares(task: Task, obs: Named) -> list[Symbol]:
    return [limit.squared_share(obs) for limit in task.soft]


def _squared_aim(task: Task, step: Step) -> Symbol:
    """How far from the goal's centre a run would pass, in half-widths: along the approach, or else its own motion."""
    goal = task.goal
    if goal.approach:
        return goal.squared_aim(step.after)
    offset = ca.vertcat(*goal.offsets(step.after))
    motion = ca.vertcat(*goal.offsets(step.unhindered)) - ca.vertcat(*goal.offsets(step.before))
    along = ca.dot(offset, motion) / (ca.sumsqr(motion) + 1e-9)
    return goal.squared_norm(ca.vertsplit(offset - along * motion))


def _way_to_go(task: Task, obs: Named) -> Symbol:
    """A unit is three half-widths of the goal, or a sixth of the range if that is more."""
    return sum(ca.fabs(error) / max(1.5 * width, extent / 6) for error, width, extent in _errors(task, obs))


def _errors(task: Task, obs: Named) -> Iterator[tuple[Symbol, float, float]]:
    """For each observation of the goal: its offset from the centre, and the widths of the goal and of its range."""
    for signal in task.observations:
        if span := task.goal.spans.get(signal.name):
            yield obs[signal.name] - (span[0] + span[1]) / 2, span[1] - span[0], signal.high - signal.low
