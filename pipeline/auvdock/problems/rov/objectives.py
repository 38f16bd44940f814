"""What the learners seek at a station: to close on it level, and ever more slowly.

The usual costs hang on the moment of contact, whose gradient is noise for a vehicle that creeps in from any side. And
a policy that may tilt rolls to put its least drag into the flow, where Munk's moment turns it over.
"""

from dataclasses import dataclass

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.task import Task
from auvdock.design import Defaults
from auvdock.design.learning.model import Step
from auvdock.design.learning.objectives import TIME_OUT, Costs, Reward
from auvdock.problems.marine.motion import vector
from auvdock.problems.rov.hovering import OFFSETS, VELOCITY

_TILT, _RATE_LEAD = 0.35, 0.3  # rad that cost 1; s in which a rate of turn makes the tilt that it counts as
_ARRIVAL, _CLOSING, _SPEEDING = 0.4, 0.8, 3.0  # of the speed's limit; 1/s, as the speed may rise with range; a weight
_FAR, _ASKEW = 0.4, 0.2  # weights on the logarithms of the distance and of the heading's error
_MOST_LOST = 2  # times what a period's time loses, or turning over at once would be the best reward

# These costs lead to the station from anywhere, and DDPG's policies oscillate here, which spoils their gradient.
# Flat out, Munk's moment tips the vehicle over; so the MPC hurries less, and minds its attitude more.
UNHURRIED = Defaults("mpc", {"weights": {"time": 12, "along": 3, "motion": 12, "effort": 3, "pace": 0.7}})
FROM_SCRATCH = Defaults("apg", {"start": "random", "refinements": 6000})


@dataclass(frozen=True)
class StationReward(Reward):
    def of(self, task: Task, step: Step) -> Symbol:
        return super().of(task, step) - self.time / task.most_periods * ca.fmin(_rashness(task, step), _MOST_LOST)


@dataclass(frozen=True)
class StationCosts(Costs):
    def running(self, task: Task, step: Step) -> Symbol:
        offsets = dict(zip(task.goal.spans, task.goal.offsets(step.unhindered), strict=True))
        away = _FAR * ca.log1p(ca.sumsqr(vector(offsets, *OFFSETS))) + _ASKEW * ca.log1p(offsets["psi_r"] ** 2)
        return TIME_OUT / task.most_periods * (away + _rashness(task, step)) + self.chattering(step)

    def terminal(self, task: Task, step: Step, caution: Symbol) -> Symbol:
        [speed] = task.soft
        return ca.if_else(step.docked, caution * self.barrier(speed.squared_share(step.unhindered)), self.miss)


def _rashness(task: Task, step: Step) -> Symbol:
    obs, [limit] = step.unhindered, task.soft
    tilt = ca.sumsqr(vector(obs, "phi_r", "theta_r")) + _RATE_LEAD**2 * ca.sumsqr(vector(obs, "p", "q"))
    distance, speed = (ca.sqrt(ca.sumsqr(vector(obs, *names)) + 1e-6) for names in (OFFSETS, VELOCITY))
    allowed = _ARRIVAL * limit.most + _CLOSING * ca.fmax(distance - task.goal.spans["x_r"][1], 0)
    return tilt / _TILT**2 + _SPEEDING * ca.log1p(ca.fmax(speed / allowed - 1, 0) ** 2)
