"""The analytic policy gradient: back-propagation through time, through the task's own differentiable model.

The algorithm is in `learning.policy_gradient`, and its gradient in `learning.rollout`. A gradient only improves the
way that a policy already takes, so by default DDPG first finds one.
"""

from typing import Literal

from pydantic import Field

from auvdock.core.controller import Controller
from auvdock.core.problem import Problem
from auvdock.design import ddpg
from auvdock.design.learning.settings import Positive, Share, Steps


class Settings(ddpg.Settings):
    start: Literal["ddpg", "random"] = "ddpg"
    steps: Steps = 2_000_000
    enough_docked: Share | None = 0.95
    refinements: int = Field(default=20_000, gt=0, le=10**6)
    caution: Positive = 13


PRESETS = {"quick": {"steps": 1_000_000, "refinements": 1000, "imitations": 2000}}
sizes = ddpg.sizes


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    if settings.start == "random":
        settings = settings.model_copy(update={"steps": 0})
    return ddpg.design(problem, settings, seed, "apg")


def sketch(problem: Problem, settings: Settings) -> Controller:
    return ddpg.sketch(problem, settings, "apg")
