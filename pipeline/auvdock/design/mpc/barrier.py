"""Hard limits, by a primal-dual interior-point method whose barrier stays fixed."""

from dataclasses import dataclass

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.symbols import at_most, within

_KEPT = 0.05  # the least share of a slack or a multiplier that one step leaves
_WIDEST_ALLOWANCE = 0.1
_MOST_MULTIPLIER = 1e3


@dataclass(frozen=True)
class Range:
    """`value` lies between `low` and `high`, and each end has a multiplier. Slacks are in units of `size`."""

    value: Symbol
    low: Symbol
    high: Symbol
    size: float
    multipliers: Symbol
    barrier: Symbol

    @property
    def gaps(self) -> Symbol:
        return column([self.value - self.low, self.high - self.value]) * (1 / self.size)

    @property
    def slacks(self) -> Symbol:
        """The gaps, unless a warm start has left one too small for its multiplier, or negative."""
        least = at_most(_KEPT * self.barrier / self.multipliers, _WIDEST_ALLOWANCE)
        return ca.if_else(self.gaps < least, least, self.gaps)

    def quadratic(self, unknowns: Symbol) -> tuple[Symbol, Symbol]:
        """What it adds to the gradient and the Hessian of Newton's step."""
        slopes, inverse = ca.jacobian(self.gaps, unknowns), 1 / self.slacks
        push = (self.barrier + self.multipliers * (self.slacks - self.gaps)) * inverse
        return -slopes.T @ push, slopes.T @ ca.diag(self.multipliers * inverse) @ slopes

    def multipliers_at(self, moved: "Range") -> Symbol:
        """After Newton's whole step, which leads to `moved`."""
        newton = (self.barrier - self.multipliers * (moved.gaps - self.slacks)) / self.slacks
        return within(newton, _KEPT * self.multipliers, _MOST_MULTIPLIER)

    def inside(self, moved: "Range", value: Symbol) -> Symbol:
        """As near to `value` as one step may go. Each value stops on its own, so that one cannot hold up the rest."""
        margins = _KEPT * self.size * self.slacks
        return within(value, moved.low + margins[0], moved.high - margins[1])
