"""What a user may set: the size of the solver, the weights of its cost, and soft limits."""

import math
from typing import Annotated, Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.record import Record
from auvdock.core.scenario import Names, NonNegative

Share = Annotated[float, Field(ge=0, lt=1)]


class Weights(Record):
    """Most multiply a residual of order one. They are constants of the C, under these names."""

    time: NonNegative = 37  # the cost of a plan that takes the whole horizon
    # At the end of the plan, on errors in half-widths of the goal, or as shares of a limit on contact.
    along: NonNegative = 8.7
    across: NonNegative = 2.5
    drift: NonNegative = 2.7  # across the approach, in the time of the shortest plan
    closing: NonNegative = 4.2  # the velocity into the goal
    contact: NonNegative = 1  # whatever else a limit on contact holds
    hardness: NonNegative = 15  # near such a limit, and beyond it
    # On the way, as means over the horizon.
    offset: NonNegative = 1.8  # from the approach's axis
    motion: NonNegative = 5.4  # of observations that are not in the goal, in half-ranges
    effort: NonNegative = 0.67  # of commands, in half-ranges from the safe command
    bounds: NonNegative = 40
    limits: NonNegative = 600
    # What the plan aims for. Times are shares of the shortest plan.
    pace: Share = Field(default=0.85, gt=0)  # at contact, from the least speed allowed at 0 to the most at 1
    creep: NonNegative = 0.23  # the time at that speed before contact
    caution: Share = 0.15  # of the way left, by which a plan of the whole horizon stops short
    lead: NonNegative = 0.9  # the time for which the drift is allowed for
    miss: NonNegative = 0.3  # how soon a plan that misses its aim ceases to count time
    # Of the solver. Damping shortens its steps.
    barrier: FiniteFloat = Field(default=0.1, gt=0)  # keeps commands off their limits
    state_damping: NonNegative = 3
    pull_damping: NonNegative = 0.4  # more, for the states that turn the way to the goal
    command_damping: NonNegative = 13
    duration_damping: NonNegative = 24


class SoftLimit(Record):
    """Holds one observation or state between `low` and `high`, or the length of several to `most`."""

    of: Names = Field(min_length=1)
    low: float = -math.inf
    high: float = math.inf
    most: FiniteFloat | None = Field(default=None, gt=0)
    within: FiniteFloat | None = Field(default=None, gt=0)  # it holds only this near the goal's centre

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_sided = math.isfinite(self.low) or math.isfinite(self.high)
        if one_sided == (self.most is not None) or (one_sided and len(self.of) > 1):
            raise ValueError("a limit needs either `most`, or else `low` or `high` and a single name")
        if not self.low < self.high:
            raise ValueError(f"`low`, {self.low:g}, must be below `high`, {self.high:g}")
        return self


class Settings(Record):
    intervals: int = Field(default=12, ge=4, le=100)
    iterations: int | None = Field(default=None, ge=1, le=100)  # in a period; by default 1, or 2 if a rate is limited
    horizon: FiniteFloat | None = Field(default=None, gt=0)  # seconds that a plan may last; by default from the plant
    disturbances: int = Field(default=10, ge=0, le=30)  # the most parameters that are estimated
    wander: NonNegative = 0.2  # of each in a time-out, in its standard deviations
    weights: Weights = Weights()
    limits: dict[str, SoftLimit] = Field(default={}, max_length=20)
