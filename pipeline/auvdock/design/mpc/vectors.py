"""Matrices, as stages store them."""

import casadi as ca

from auvdock.core.formula import Symbol


def by_rows(matrix: Symbol) -> Symbol:
    """As a stage stores it."""
    return ca.vec(matrix.T)


def matrix_of(vector: Symbol, columns: int) -> Symbol:
    return ca.reshape(vector, columns, -1).T


def diagonal(values: Symbol) -> Symbol:
    return ca.sparsify(ca.diag(ca.SX(values * 1.0)))
