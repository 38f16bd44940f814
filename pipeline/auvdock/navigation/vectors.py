"""The filter's vectors as symbols, and formulas of them."""

from collections.abc import Mapping

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.navigation.plan import Plan


class Vectors:
    """A vector becomes a symbol when it is first asked for, and a formula reads those that it turns out to need.

    Vectors of no length are left out, such as the variances of a filter that has no direct state.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self._symbols = plan, dict[str, Symbol]()

    def __call__(self, name: str, size: int = 1) -> Symbol:
        return self._symbols.setdefault(name, ca.SX.sym(name, size))

    def formula(self, outputs: Mapping[str, Symbol], terms: Mapping[str, Symbol] | None = None) -> Formula:
        written = {name: vector for name, value in outputs.items() if (vector := column(value)).numel()}
        used = {symbol.element_hash() for symbol in ca.symvar(column([*written.values(), *(terms or {}).values()]))}
        inputs = {
            name: vector
            for name, vector in self._symbols.items()
            if any(vector[at].element_hash() in used for at in range(vector.numel()))
        }
        return Formula.trace(inputs, written, terms)

    def mean(self, name: str) -> Symbol:
        return self(name, len(self.plan.kept))

    def variances(self, name: str) -> Symbol:
        """Of the direct states."""
        return self(name, len(self.plan.direct))

    def sensitivity(self, name: str) -> Symbol:
        """Of the mean's error to each considered unknown, which has a column. Only the `sensitive` rows are stored."""
        plan, columns = self.plan, len(self.plan.considered)
        matrix = ca.SX.zeros(len(plan.kept), columns)
        if columns:
            matrix[plan.sensitive, :] = self.matrix(name, columns, len(plan.sensitive)).T
        return matrix

    def matrix(self, name: str, rows: int, columns: int) -> Symbol:
        """Stored row by row, so a formula writes a matrix as its transpose."""
        return ca.reshape(self(name, rows * columns), columns, rows).T

    def symmetric(self, name: str, size: int) -> Symbol:
        """Only its upper triangle is stored, so it is symmetric whatever the rounding."""
        stored, matrix = self(name, size * (size + 1) // 2), ca.SX(size, size)
        for at, (row, col) in enumerate(triangle(size)):
            matrix[row, col] = matrix[col, row] = stored[at]
        return matrix

    @property
    def reading(self) -> Symbol:
        return self("reading", len(self.plan.task.readings))

    @property
    def time(self) -> Symbol:
        return self("clock") * self.plan.task.period


def triangle(size: int) -> list[tuple[int, int]]:
    return [(row, col) for row in range(size) for col in range(row, size)]


def packed(matrix: Symbol) -> list[Symbol]:
    return [matrix[row, col] for row, col in triangle(matrix.size1())]


def slopes(expression: Symbol, variables: Symbol, which: list[int]) -> Symbol:
    """The Jacobian with respect to some of the variables, which may be none."""
    return ca.jacobian(expression, column([variables[at] for at in which])) if which else ca.SX(expression.numel(), 0)


def spread(slopes: Symbol, variances: Symbol) -> Symbol:
    """The variance that independent errors give to each row."""
    return column((slopes * slopes) @ ca.SX(variances)) if slopes.size2() else ca.SX.zeros(slopes.size1())
