"""The implicit midpoint rule, which takes long steps on a stiff plant with one Jacobian each."""

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.design.mpc.model import Model

_LEAST_PIVOT = 0.5  # a smaller one is a motion that would triple in the step; its growth is then understated


def linearised(
    model: Model, x: Symbol, following: Symbol, u: Symbol, disturbance: Symbol, seconds: Symbol
) -> tuple[Symbol, Symbol, Symbol, Symbol, Symbol]:
    """For following = x + seconds * rates((x + following) / 2): Newton's step in `following`, and its slopes in `x`,
    `u`, `disturbance` and `seconds`.

    They are worked out on symbols, so that no zero of the plant's Jacobian is ever multiplied.
    """
    symbols = model.symbols
    rates = model.rates(*symbols)
    with_slopes = ca.Function("with_slopes", list(symbols), [rates, *(ca.jacobian(rates, at) for at in symbols)])
    rates, by_x, by_u, by_disturbance = with_slopes((x + following) / 2, u, disturbance)
    identity = ca.SX.eye(x.numel())
    inverse = inverted(identity - seconds / 2 * by_x, _LEAST_PIVOT)
    defect = inverse @ (x - following + seconds * rates)
    by_u, by_disturbance = (inverse @ (seconds * slopes) for slopes in (by_u, by_disturbance))
    return defect, 2 * inverse - identity, by_u, by_disturbance, inverse @ rates


def inverted(matrix: Symbol, least_pivot: float | None = None) -> Symbol:
    return solved(matrix, ca.SX.eye(matrix.size1()), least_pivot)


def solved(matrix: Symbol, right: Symbol, least_pivot: float | None = None) -> Symbol:
    """Gaussian elimination without pivoting, for a matrix that is positive definite or near the identity."""
    size = matrix.size1()
    rows = ca.vertsplit(ca.sparsify(ca.horzcat(matrix, right)))
    for at in range(size):
        pivot = rows[at][at] if least_pivot is None else ca.fmax(rows[at][at], least_pivot)
        rows[at] = rows[at] * (1 / pivot)
        rows[at][: at + 1] = ca.SX(1, at + 1)
        for below in range(at + 1, size):
            rows[below] = rows[below] - rows[below][at] * rows[at]
    solution = [row[size:] for row in rows]
    for at in reversed(range(size)):
        for later in range(at + 1, size):
            solution[at] = solution[at] - rows[at][later] * solution[later]
    return ca.sparsify(ca.vertcat(*solution))
