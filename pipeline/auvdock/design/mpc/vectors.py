"""Shorthand for writing stages."""

import casadi as ca

from auvdock.core.formula import Symbol


def symbols(**sizes: int) -> dict[str, Symbol]:
    return {name: ca.SX.sym(name, size) for name, size in sizes.items()}


def by_rows(matrix: Symbol) -> Symbol:
    """As a stage stores it."""
    return ca.vec(matrix.T)


def matrix_of(vector: Symbol, columns: int) -> Symbol:
    return ca.reshape(vector, columns, -1).T


def diagonal(values: Symbol) -> Symbol:
    return ca.sparsify(ca.diag(ca.SX(values * 1.0)))
