"""Operators that sum, or find an extreme, along axes."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

import casadi as ca
import numpy as np

from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.vectors import Fold, View, mapped, reduced

SUM, PRODUCT = Fold(operator.add, 0.0), Fold(operator.mul, 1.0)
MAX, MIN = Fold(ca.fmax, -math.inf), Fold(ca.fmin, math.inf)

Axes = Sequence[int]


def _mean(x: View, axes: Axes) -> View:
    return mapped(operator.truediv, reduced(SUM, x, axes), math.prod(x.shape[axis] for axis in axes))


def _sum_of_squares(x: View, axes: Axes) -> View:
    return reduced(SUM, mapped(lambda x: x * x, x), axes)


def _exponentials(x: View, axes: Axes) -> tuple[View, View, View]:
    """The largest of x, exp(x - largest), which cannot overflow, and the sum of those."""
    largest = reduced(MAX, x, axes)
    powers = mapped(lambda x, largest: ca.exp(x - largest), x, largest)
    return largest, powers, reduced(SUM, powers, axes)


def _log_sum_exp(x: View, axes: Axes) -> View:
    largest, _, total = _exponentials(x, axes)
    return mapped(lambda largest, total: largest + ca.log(total), largest, total)


def _trailing_axes(node: Node) -> Axes:
    return range(node["axis"] % len(node.x.shape), len(node.x.shape))


def _softmax(node: Node, logarithm: bool) -> View:
    largest, powers, total = _exponentials(node.x, [node["axis"]] if node.opset >= 13 else _trailing_axes(node))
    if logarithm:
        return mapped(lambda x, largest, log_total: x - largest - log_total, node.x, largest, mapped(ca.log, total))
    return mapped(operator.truediv, powers, total)


def _position_of(extreme: Fold, node: Node) -> View:
    """The first or last position that holds the extreme. It is a valid position even among NaNs."""
    x, axis = node.x, node["axis"] % len(node.x.shape)
    count, beats = x.shape[axis], operator.gt if extreme is MAX else operator.lt
    choice, loser = (MAX, 0) if node["select_last_index"] else (MIN, count - 1)
    positions = np.arange(count).reshape(-1, *[1] * (len(x.shape) - 1 - axis))
    best = reduced(extreme, x, [axis])
    candidates = mapped(lambda x, best, at: ca.if_else(beats(best, x), loser, at), x, best, positions)
    return reduced(choice, candidates, [axis])


def _rms_normalization(node: Node, x: View) -> View:
    axes = _trailing_axes(node)
    count = math.prod(x.shape[axis] for axis in axes)
    factor = mapped(lambda squares: 1 / ca.sqrt(squares / count + node["epsilon"]), _sum_of_squares(x, axes))
    return mapped(lambda x, factor, scale, shift=0: x * factor * scale + shift, x, factor, *node.inputs[1:])


def _layer_normalization(node: Node) -> View:
    return _rms_normalization(node, mapped(operator.sub, node.x, _mean(node.x, _trailing_axes(node))))


def _reduce(reduction: Callable[[View, Axes], View], node: Node) -> View:
    axes = list(node.constant("axes", []))
    return reduction(node.x, axes if axes or node["noop_with_empty_axes"] else range(len(node.x.shape)))


_REDUCTIONS: dict[str, Callable[[View, Axes], View]] = {
    "ReduceL1": lambda x, axes: reduced(SUM, mapped(ca.fabs, x), axes),
    "ReduceL2": lambda x, axes: mapped(ca.sqrt, _sum_of_squares(x, axes)),
    "ReduceLogSum": lambda x, axes: mapped(ca.log, reduced(SUM, x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": partial(reduced, MAX),
    "ReduceMean": _mean,
    "ReduceMin": partial(reduced, MIN),
    "ReduceProd": partial(reduced, PRODUCT),
    "ReduceSum": partial(reduced, SUM),
    "ReduceSumSquare": _sum_of_squares,
}
OPERATORS: dict[str, Operator] = {
    **{name: partial(_reduce, reduction) for name, reduction in _REDUCTIONS.items()},
    "ArgMax": partial(_position_of, MAX),
    "ArgMin": partial(_position_of, MIN),
    "GlobalAveragePool": lambda node: _mean(node.x, range(2, len(node.x.shape))),
    "LayerNormalization": _layer_normalization,
    "LogSoftmax": partial(_softmax, logarithm=True),
    "RMSNormalization": lambda node: _rms_normalization(node, node.x),
    "Softmax": partial(_softmax, logarithm=False),
}
