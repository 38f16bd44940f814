"""Linear systems on symbols, as straight code in which no zero is multiplied. CasADi's QR costs thrice as much."""

import casadi as ca

from auvdock.core.formula import Symbol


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
        solution[at] = solution[at] - sum(rows[at][later] * solution[later] for later in range(at + 1, size))
    return ca.sparsify(ca.vertcat(*solution))


def inverted(matrix: Symbol, least_pivot: float | None = None) -> Symbol:
    return solved(matrix, ca.SX.eye(matrix.size1()), least_pivot)
