"""Rounding to whole numbers and to half precision, in exact arithmetic that no compiler flag can change."""

import math

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol

_HALF = np.finfo(np.float16)


def rounded(x: Symbol) -> Symbol:
    """Halves go to the even neighbour."""
    below = ca.floor(x)
    return below + ca.if_else(x - below == 0.5, below - 2 * ca.floor(below / 2), x - below > 0.5)


def in_half_precision(x: Symbol) -> Symbol:
    """The spacing of halves around x is found by bisection of the exponent."""
    spacing = float(_HALF.smallest_subnormal)
    for doublings in (16, 8, 4, 2, 1):
        spacing = spacing * ca.if_else(ca.fabs(x) >= spacing * 2.0 ** (_HALF.nmant + doublings), 2.0**doublings, 1)
    nearest = spacing * rounded(x / spacing)
    return ca.if_else(ca.fabs(nearest) > float(_HALF.max), ca.copysign(math.inf, x), nearest)
