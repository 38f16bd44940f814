"""The analytic policy gradient: back-propagation through time, through the task's own differentiable model.

A gradient only improves the way that a policy already takes, so DDPG first finds one. `learning.policy_gradient` has
the algorithm, and `learning.rollout` the gradient.
"""

from pydantic import Field

from auvdock.core.controller import Controller
from auvdock.core.problem import Problem
from auvdock.design import ddpg
from auvdock.design.learning.settings import Share, Steps


class Settings(ddpg.Settings):
    refinements: int = Field(default=16_000, gt=0, le=10**6)
    steps: Steps = 2_000_000
    enough_docked: Share | None = 0.95


PRESETS = {"quick": {"steps": 600_000, "refinements": 600}}


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    return ddpg.design(problem, settings, seed, "apg")
