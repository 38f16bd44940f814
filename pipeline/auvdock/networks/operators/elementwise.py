"""Operators that are a formula of one element of each input."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, clip
from auvdock.networks.operators.integers import truncated
from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.operators.rounding import in_half_precision, rounded
from auvdock.networks.vectors import Unsupported, View, mapped


def cast(view: View, dtype: np.dtype) -> View:
    """Whole numbers and truth values are kept as floats."""
    if dtype.kind == "b":
        return mapped(lambda x: x != 0, view)
    if dtype.kind in "iu":
        return mapped(truncated, view)
    if dtype == np.float16:
        return mapped(in_half_precision, view)
    if dtype not in (np.float32, np.float64):
        raise Unsupported(f"it works in {dtype}, and the C in single precision; export it in float32 or float16")
    return view


def _sigmoid(x: Symbol) -> Symbol:
    return 1 / (1 + ca.exp(-x))


def softplus(x: Symbol) -> Symbol:
    return ca.fmax(x, 0) + ca.log1p(ca.exp(-ca.fabs(x)))


def leaky(x: Symbol, slope: Symbol) -> Symbol:
    return ca.fmax(x, 0) + slope * ca.fmin(x, 0)


def elu(x: Symbol, alpha: float, width: float = 1.0) -> Symbol:
    return ca.fmax(x, 0) + alpha * ca.expm1(ca.fmin(x, 0) / width)


def _gelu(node: Node, x: Symbol) -> Symbol:
    if node["approximate"] == "tanh":
        return 0.5 * x * (1 + ca.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + ca.erf(math.sqrt(0.5) * x))


def _clip(node: Node) -> View:
    return mapped(clip, node.x, node.named.get("min", -math.inf), node.named.get("max", math.inf))


def _div(node: Node) -> View:
    if node.dtype.kind in "iu" and isinstance(divisor := node.inputs[1], View):
        node.faults.append(mapped(lambda x: x == 0, divisor))
    return mapped(operator.truediv, *node.inputs)


def _is_infinite(node: Node, x: Symbol) -> Symbol:
    largest = float(np.finfo(np.float32).max)
    return ca.logic_or(node["detect_positive"] and x > largest, node["detect_negative"] and x < -largest)


def _batch_normalization(node: Node) -> View:
    if node["training_mode"] or len(node.shapes) > 1:
        raise Unsupported("it is in training mode; export the model in evaluation mode")
    spread = len(node.shape) - 1
    channels = [tensor.reshape((*tensor.shape, *[1] * (spread - len(tensor.shape)))) for tensor in node.inputs[1:]]
    scale, shift, mean, variance = channels
    if isinstance(scale, View) or isinstance(variance, View):
        raise Unsupported("its statistics are computed at run time; export the model in evaluation mode")
    factor = scale / np.sqrt(variance.astype(float) + node["epsilon"])
    return mapped(lambda x, mean, factor, shift: (x - mean) * factor + shift, node.x, mean, factor, shift)


_FUNCTIONS: dict[str, Callable[..., Symbol]] = {
    "Abs": ca.fabs,
    "Acos": ca.acos,
    "Add": operator.add,
    "And": ca.logic_and,
    "Asin": ca.asin,
    "Atan": ca.atan,
    "Atanh": lambda x: 0.5 * (ca.log1p(x) - ca.log1p(-x)),
    "Ceil": ca.ceil,
    "Cos": ca.cos,
    "Cosh": ca.cosh,
    "Equal": operator.eq,
    "Erf": ca.erf,
    "Exp": ca.exp,
    "Floor": ca.floor,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "HardSwish": lambda x: x * clip(x / 6 + 0.5, 0, 1),
    "IsNaN": lambda x: ca.logic_not(ca.logic_or(x < 1, x > 0)),  # CasADi takes x != x for false
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Log": ca.log,
    "Max": lambda *xs: reduce(ca.fmax, xs),
    "Mean": lambda *xs: sum(xs) / len(xs),
    "Min": lambda *xs: reduce(ca.fmin, xs),
    "Mish": lambda x: x * ca.tanh(softplus(x)),
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Not": ca.logic_not,
    "Or": ca.logic_or,
    "Pow": operator.pow,
    "PRelu": leaky,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: ca.fmax(x, 0),
    "Round": rounded,
    "Sigmoid": _sigmoid,
    "Sign": ca.sign,
    "Sin": ca.sin,
    "Sinh": ca.sinh,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + ca.fabs(x)),
    "Sqrt": ca.sqrt,
    "Sub": operator.sub,
    "Sum": lambda *xs: sum(xs),
    "Tan": ca.tan,
    "Tanh": ca.tanh,
    "Where": ca.if_else,
    "Xor": operator.ne,
}
_WITH_SETTINGS: dict[str, Callable[..., Symbol]] = {
    "Celu": lambda node, x: elu(x, node["alpha"], node["alpha"]),
    "Elu": lambda node, x: elu(x, node["alpha"]),
    "Gelu": _gelu,
    "HardSigmoid": lambda node, x: clip(node["alpha"] * x + node["beta"], 0, 1),
    "IsInf": _is_infinite,
    "LeakyRelu": lambda node, x: leaky(x, node["alpha"]),
    "Selu": lambda node, x: node["gamma"] * elu(x, node["alpha"]),
    "Swish": lambda node, x: x * _sigmoid(node["alpha"] * x),
    "ThresholdedRelu": lambda node, x: ca.if_else(x > node["alpha"], x, 0),
}


def _plain(function: Callable[..., Symbol]) -> Operator:
    return lambda node: mapped(function, *node.inputs)


def _with_settings(function: Callable[..., Symbol]) -> Operator:
    return lambda node: mapped(partial(function, node), *node.inputs)


OPERATORS: dict[str, Operator] = {
    **{name: _plain(function) for name, function in _FUNCTIONS.items()},
    **{name: _with_settings(function) for name, function in _WITH_SETTINGS.items()},
    **dict.fromkeys(["Cast", "CastLike"], lambda node: cast(node.x, node.dtype)),
    "BatchNormalization": _batch_normalization,
    "Clip": _clip,
    "Div": _div,
}
