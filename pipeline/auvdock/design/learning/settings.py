"""The settings that the learners share."""

from typing import Annotated, Literal

from pydantic import Field

from auvdock.core.record import Record
from auvdock.core.task import Task

Units = Annotated[int, Field(gt=0, le=1024)]
Steps = Annotated[int, Field(gt=0, le=10**9)]
Updates = Annotated[float, Field(gt=0, le=1000)]
Lookahead = Annotated[int, Field(gt=0, le=64)]
Refinements = Annotated[int, Field(ge=0, le=10**6)]
Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_DISCOUNTED_HORIZON = 0.4  # of the time-out


class LearnerSettings(Record):
    recipe: Literal["tuned", "published"] = "tuned"  # whose reward, starts, features and optimiser
    scenario: str | None = None  # to train for; by default the task's hardest
    hidden: tuple[Units, ...] = Field(default=(64, 64), min_length=1, max_length=8)

    # Learning from experience.
    steps: Steps  # control periods flown, over all runs
    runs: int = Field(default=128, gt=0, le=65_536)  # flown side by side
    updates: Updates = 2  # for each period that they all fly
    batch: int = Field(default=256, gt=0, le=65_536)
    capacity: int = Field(default=300_000, gt=0, le=10_000_000)  # of the replay buffer
    discount: Share | None = None  # by default it follows from the time-out
    lookahead: Lookahead  # periods of reward in each target: the n of n-step returns
    polyak: Share
    rate: Share

    # The analytic policy gradient, afterwards.
    refinements: Refinements = 0  # its steps
    enough: Share = 0.95  # the share of soft validation runs at which it takes over, even before `steps`
    enough_docked: Share | None = None  # likewise, of those that dock at all
    refinement_rate: Share
    caution: Positive  # the cost of a dock right at a soft limit, in fiftieths of the time-out

    # Distillation into a smaller network, at the end.
    student: tuple[Units, ...] = Field(default=(), max_length=8)  # its hidden layers; a budget may choose them
    imitations: int = Field(default=20_000, gt=0, le=10**6)  # its steps

    @property
    def published(self) -> bool:
        return self.recipe == "published"

    def is_enough(self, docked: float, soft: float) -> bool:
        return soft >= self.enough or (self.enough_docked is not None and docked >= self.enough_docked)

    def discount_for(self, task: Task) -> float:
        return self.discount or 1 - 1 / max(_DISCOUNTED_HORIZON * task.most_periods, 10)


PAPER = {  # what the paper prints for both learners, and our reading of what it leaves open
    "recipe": "published",
    "hidden": (100, 100),
    "steps": 1_500_000,
    "runs": 1,
    "updates": 1,
    "batch": 128,
    "capacity": 1_000_000,
    "discount": 0.99,
    "lookahead": 1,
    "polyak": 0.001,
    "rate": 1e-3,
}
