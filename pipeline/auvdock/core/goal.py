"""Where a run should end, and what makes that ending soft."""

from collections.abc import Sequence
from typing import Literal, Self

import casadi as ca
from pydantic import Field, FiniteFloat, field_validator, model_validator

from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.record import Record
from auvdock.core.scenario import Span


class Goal(Record):
    """A box of observations, or the ellipsoid inside it. `approach` names the one along which it is met, if any.

    A cylinder is flat at both ends of the approach, and round across it.
    """

    spans: dict[str, Span] = Field(min_length=1)
    shape: Literal["box", "ball", "cylinder"] = "box"
    approach: str | None = None

    @field_validator("spans")
    @classmethod
    def _sort(cls, spans: dict[str, Span]) -> dict[str, Span]:
        """So that nothing, not even the rounding of a sum, depends on the order in which they were listed."""
        return dict(sorted(spans.items()))

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if flat := [name for name, (low, high) in self.spans.items() if low == high]:
            raise BadInput(f"the goal has no width in {flat[0]}")
        require_known("approach of the goal:", [self.approach] if self.approach else [], self.spans)
        if self.shape == "cylinder" and not self.approach:
            raise BadInput("a goal that is a cylinder needs an approach, which is its axis")
        return self

    def offsets(self, obs: Named) -> list[Symbol]:
        """How far each observation is from the goal's centre, in half-widths."""
        return [(obs[name] - (low + high) / 2) * (2 / (high - low)) for name, (low, high) in self.spans.items()]

    def across(self, obs: Named) -> list[Symbol]:
        """The `offsets` across the approach. A goal with no approach has none."""
        named = zip(self.spans, self.offsets(obs), strict=True)
        return [offset for name, offset in named if self.approach not in (None, name)]

    def squared_norm(self, offsets: Sequence[Symbol]) -> Symbol:
        """At most 1 inside the goal."""
        squares = [offset**2 for offset in offsets]
        if self.shape == "cylinder":
            along = squares.pop(list(self.spans).index(str(self.approach)))
            squares = [along, sum(squares)]
        return _total(squares) if self.shape == "ball" else _greatest(squares)

    def squared_aim(self, obs: Named) -> Symbol:
        """At most 1 on a line that meets the goal along the approach."""
        squares = [offset**2 for offset in self.across(obs)]
        return _greatest(squares) if self.shape == "box" else _total(squares)


def _total(squares: Sequence[Symbol]) -> Symbol:
    return ca.sum1(column([0, *squares]))


def _greatest(squares: Sequence[Symbol]) -> Symbol:
    total = _total(squares)
    return ca.if_else(total < 1e30, ca.mmax(column([0, *squares])), total)  # mmax drops NaN


class Limit(Record):
    """At first contact, the length of the vector of these observations may be `most` at most.

    With `least` there is one observation, which must lie between the two.
    """

    name: str
    observations: tuple[str, ...] = Field(min_length=1)
    most: FiniteFloat = Field(gt=0)
    least: FiniteFloat | None = None

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.least is not None and (len(self.observations) > 1 or self.least >= self.most):
            raise BadInput(f"the least {self.name} must be below the most, and be that of one observation")
        return self

    def squared_share(self, obs: Named) -> Symbol:
        """1 at the limit."""
        if self.least is not None:
            return ((2 * obs[self.observations[0]] - self.least - self.most) / (self.most - self.least)) ** 2
        return sum(obs[name] ** 2 for name in self.observations) * self.most**-2
