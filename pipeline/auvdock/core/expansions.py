"""What CasADi keeps as one opaque step, such as a table, written out in the operations that a formula has."""

import itertools
import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput

MOST_TABLE_ENTRIES = 512  # each is a few lines of C


def expanded(function: ca.Function) -> ca.Function:
    """An SX function that computes the same as one that an expression calls."""
    name = function.name()
    if function.is_a("SXFunction"):
        return function
    if function.is_a("MXFunction"):
        return function.expand()
    if function.class_name() == "LinearInterpolant" and function.n_in() == 1:
        return _linear_table(function)
    if function.class_name().endswith("Interpolant"):
        raise BadInput(
            f"the table {name!r} is a spline or has symbolic data; give fixed numbers to"
            f' ca.interpolant(name, "linear", grid, values), with more points if it must be smooth'
        )
    if "xf" in function.name_out():
        raise BadInput(f"{name!r} is an integrator; make what it integrates a state of the plant, and return its rate")
    raise BadInput(
        f"{name!r} is a solver or a callback ({function.class_name()}), which has no formula; write its result in"
        " closed form, as a fixed number of Newton steps, or as a linear ca.interpolant"
    )


@cache
def remainder() -> ca.Function:
    """x less the nearest multiple of y, the even one in a tie. Every step is exact."""
    x, y = ca.SX.sym("x"), ca.SX.sym("y")
    size = ca.fabs(y)
    rest = ca.fmod(ca.fabs(x), 2 * size)
    once = rest - size
    nearest = ca.if_else(2 * rest > size, ca.if_else(2 * once >= size, once - size, once), rest)
    return ca.Function("remainder", [x, y], [ca.copysign(1, x) * nearest])


def _linear_table(table: ca.Function) -> ca.Function:
    """The same arithmetic as CasADi's, which carries the outermost cells on beyond the grid."""
    axes = _axes(table)
    if (entries := math.prod(map(len, axes))) > MOST_TABLE_ENTRIES:
        raise BadInput(f"the table {table.name()!r} has {entries:,} points; thin it to {MOST_TABLE_ENTRIES} at most")
    values = np.array([table(point).full().ravel() for point in itertools.product(*axes)])
    values = values.reshape(*map(len, axes), -1)
    x = ca.SX.sym("x", len(axes))
    places = list(zip(ca.vertsplit(x), axes, strict=True))
    shares = [(at - _cell([(at, axis)], axis[:-1])) / _cell([(at, axis)], np.diff(axis)) for at, axis in places]
    total = 0
    for last_axis_first in itertools.product((0, 1), repeat=len(axes)):
        corner = last_axis_first[::-1]
        weight = math.prod(share if upper else 1 - share for share, upper in zip(shares, corner, strict=True))
        total += weight * _cell(places, values[tuple(slice(1, None) if upper else slice(-1) for upper in corner)])
    return ca.Function("table", [x], [total])


def _cell(places: Sequence[tuple[Any, Any]], entries: Any) -> Any:
    """The one of `entries` for the cell of the grid that holds a point, found by bisection along each axis."""
    if not places:
        return ca.SX(entries)
    (at, axis), *others = places
    if len(entries) == 1:
        return _cell(others, entries[0])
    half = len(entries) // 2
    below, above = _cell(places, entries[:half]), _cell([(at, axis[half:]), *others], entries[half:])
    return ca.if_else(at < axis[half], below, above)


def _axes(table: ca.Function) -> list[Any]:
    """CasADi shows a table's grid only in the C that it writes for it."""
    generator = ca.CodeGenerator("table")
    generator.add(table)
    source = generator.dump()
    arrays = dict(re.findall(r"(\w+)\[\d+\] =\s*\{([^}]*)\}", source))
    grid, offsets = re.findall(r"casadi_interpn\(res\[0\], \d+, (\w+), (\w+),", source)[0]
    points = np.array(arrays[grid].split(","), dtype=float)
    return np.split(points, np.array(arrays[offsets].split(","), dtype=int)[1:-1])
