"""Shorthand for writing decisions in CasADi, and for asking what an expression reads."""

from collections.abc import Sequence
from functools import reduce
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Symbol


def symbols(**sizes: int) -> dict[str, Symbol]:
    return {name: ca.SX.sym(name, size) for name, size in sizes.items()}


def entries(vector: Symbol, names: Sequence[str]) -> list[SimpleNamespace]:
    """Each row of a vector that has these entries in every row, with the entries as attributes."""
    rows = ca.vertsplit(vector, len(names))
    return [SimpleNamespace(**dict(zip(names, ca.vertsplit(row), strict=True))) for row in rows]


def read_by(value: Symbol, vector: Symbol) -> list[int]:
    """The entries of `vector` on which `value` depends."""
    return [at for at in range(vector.numel()) if ca.depends_on(value, vector[at])]


def every(*conditions: Symbol) -> Symbol:
    return reduce(ca.logic_and, conditions)


def some(*conditions: Symbol) -> Symbol:
    return reduce(ca.logic_or, conditions)


def no(condition: Symbol) -> Symbol:
    return ca.logic_not(condition)


def first_of(*cases: tuple[Symbol, Symbol], otherwise: Symbol) -> Symbol:
    """The value of the first case whose condition holds."""
    for condition, value in reversed(cases):
        otherwise = ca.if_else(condition, value, otherwise)
    return otherwise


def at_most(value: Symbol, most: Symbol) -> Symbol:
    """Cheaper in C than `fmin`, which must look out for a NaN."""
    return ca.if_else(value > most, most, value)


def at_least(value: Symbol, least: Symbol) -> Symbol:
    return ca.if_else(value < least, least, value)


def within(value: Symbol, low: Symbol, high: Symbol) -> Symbol:
    return first_of((value < low, low), (value > high, high), otherwise=value)
