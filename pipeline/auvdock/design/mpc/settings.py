"""What a user may set: the size of the solver, the weights of its cost, and soft limits."""

import math
from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.record import Record
from auvdock.core.scenario import Names, NonNegative
from auvdock.design.mpc.weights import Weights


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
