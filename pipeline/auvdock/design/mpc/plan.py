"""How a plan is stored, and the other vectors that the solver's formulas read."""

from collections.abc import Mapping

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.signal import names, ranges
from auvdock.core.symbols import symbols
from auvdock.design.mpc.barrier import Range
from auvdock.design.mpc.problem import Interval, OptimalControl, named
from auvdock.design.mpc.vectors import by_rows
from auvdock.design.mpc.weights import Weights

_LANES = 4  # matrices are padded with zeros to a multiple of this, so that compilers vectorise their products


class Plan:
    """Each interval has a `row`: its first node, its commands, and the multipliers of their limits.

    The `end` has the last node, and the multipliers of the limits on the duration.
    """

    def __init__(self, ocp: OptimalControl) -> None:
        self.ocp, self.commands, (low, high) = ocp, tuple(names(ocp.task.commands)), ranges(ocp.task.commands)
        self.n, self.m, self.half_ranges = len(ocp.node), len(self.commands), (high - low) / 2
        limited = [*(f"{self.commands[at]} rate" for at in ocp.slewed), *self.commands]
        multipliers = [f"{name} {side}" for name in limited for side in ("low", "high")]
        self.row = (*ocp.node, *(f"{name} command" for name in self.commands), *multipliers)
        self.end = (*ocp.node, "shortest", "longest")
        self.padded = (*ocp.node, *(f"pad {at}" for at in range(-self.n % _LANES)))

    def inputs(self, *known: str, **sizes: int) -> dict[str, Symbol]:
        """Symbols for vectors that several formulas read, as one interval sees them, and for some of given sizes."""
        usual = {"plan": self.row, "end": self.end, "grid": Interval._fields, "weights": Weights.model_fields}
        usual |= {"estimate": self.ocp.model.estimate, "aim": self.ocp.aimed}
        return symbols(**{name: len(usual[name]) for name in known}, **sizes)

    def parts(self, row: Symbol) -> tuple[Symbol, Symbol, Symbol]:
        return row[: self.n], row[self.n : self.n + self.m], row[self.n + self.m :]

    def ranges(self, row: Symbol, v: Mapping[str, Symbol]) -> list[tuple[int, Range]]:
        """The hard limits of an interval, each with the command that it holds."""
        (node, u, multipliers), w = self.parts(row), named(v["weights"])
        limits = zip(self.ocp.ranges(interval_of(v), node), ca.vertsplit(multipliers, 2), strict=True)
        return [
            (at, Range(u[at], low, high, self.half_ranges[at], pair, w.barrier)) for (at, low, high), pair in limits
        ]

    def stored(self, matrix: Symbol, square: bool = False) -> Symbol:
        """With a column for each entry of a node, and the padding."""
        padding = len(self.padded) - self.n
        return by_rows(ca.diagcat(matrix, ca.SX(padding * square, padding)))


def interval_of(v: Mapping[str, Symbol]) -> Interval:
    return Interval(*ca.vertsplit(v["grid"]))
