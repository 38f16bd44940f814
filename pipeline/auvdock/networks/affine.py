"""Finds where a loop, or a chain of them, only scales and shifts."""

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.networks.operators.integers import truncated
from auvdock.networks.vectors import Dense, Join, MapReduce, Vector, View, needed_for

_ARITHMETIC = {"input", "const", "add", "sub", "mul", "div", "neg"}
_FAR = 2.0**60  # a slope taken from here loses nothing to the shift


def scale_and_shift(loop: MapReduce) -> tuple[Array, Array] | None:
    """Of each entry, if the loop is linear in its only read that is not constant."""
    constants = [r.vector.step[r.positions] if isinstance(r.vector.step, np.ndarray) else None for r in loop.reads]
    varying = [at for at, values in enumerate(constants) if values is None]
    if loop.fold or len(varying) != 1 or any(node.split()[0] not in _ARITHMETIC for node in loop.formula.nodes):
        return None
    symbols = [ca.SX.sym("x") for _ in loop.reads]
    if not ca.is_linear(loop.of(*symbols), symbols[varying[0]]):
        return None

    def at(x: float) -> Array:
        columns = [np.full(loop.shape, x) if values is None else values for values in constants]
        return loop.formula.evaluate(dict(zip(loop.formula.inputs, columns, strict=True)))["y"].ravel()

    with np.errstate(all="ignore"):
        return (at(_FAR) - at(0.0)) / _FAR, at(0.0)


def in_terms_of_input(view: View) -> tuple[Array, Array, Array]:
    """The numbers of `view` that are `scale * input[entry] + shift`, casts to whole numbers aside, as those three."""
    found: dict[Vector, Array] = {}  # three rows, which are NaN for the other numbers

    def of(read: View) -> Array:
        unknown = np.full((3, read.positions.size), np.nan)
        return found[read.vector][:, read.positions.ravel()] if read.vector in found else unknown

    for vector in needed_for(view.vector, lambda vector: not isinstance(vector.step, Dense)):
        step = vector.step
        if step is None:
            found[vector] = np.array([np.arange(vector.size), np.ones(vector.size), np.zeros(vector.size)])
        elif isinstance(step, Join):
            found[vector] = np.hstack([of(read) for read in step.reads])
        elif isinstance(step, MapReduce) and _is_truncation(step):
            found[vector] = of(step.reads[0])
        elif isinstance(step, MapReduce) and (line := scale_and_shift(step)):
            entry, scale, shift = of(next(r for r in step.reads if not isinstance(r.vector.step, np.ndarray)))
            found[vector] = np.array([entry, scale * line[0], shift * line[0] + line[1]])
    entry, scale, shift = terms = of(view)
    known = np.isfinite(terms).all(axis=0) & (scale != 0)
    return entry[known].astype(int), scale[known], shift[known]


def _is_truncation(loop: MapReduce) -> bool:
    x = ca.SX.sym("x")
    return not loop.fold and loop.formula.nodes == Formula.trace({"x": x}, {"y": truncated(x)}).nodes
