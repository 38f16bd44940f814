"""Whole numbers, which the C keeps as floats."""

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.networks.vectors import View, mapped

_FRACTIONAL = {"Div", "Gemm", "Pow", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean"}
_OVERFLOWING = {"Abs", "Add", "Cast", "CastLike", "Mul", "Neg", "Sub"}


def truncated(x: Symbol) -> Symbol:
    return ca.copysign(ca.floor(ca.fabs(x)), x)


def is_narrow(dtype: np.dtype) -> bool:
    """Whether it is a type of whole numbers whose every value a float holds."""
    return dtype.kind in "iu" and dtype.itemsize <= 2


def as_type(result: View, operator: str, dtype: np.dtype) -> View:
    """An operator's exact result as `dtype` holds it: an integer drops the fraction, and wraps past its limits."""
    if dtype.kind in "iu" and operator in _FRACTIONAL:
        return mapped(truncated, result)
    if is_narrow(dtype) and operator in _OVERFLOWING:
        low, span = np.iinfo(dtype).min, 256**dtype.itemsize
        return mapped(lambda x: x - span * ca.floor((x - low) / span), result)
    return result
