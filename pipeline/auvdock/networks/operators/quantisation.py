"""Quantised arithmetic. Its whole numbers are kept as floats, so its products run on the dense kernel."""

import operator
from dataclasses import replace

import casadi as ca
import ml_dtypes
import numpy as np

from auvdock.core.formula import Symbol, clip
from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.operators.products import convolution, product
from auvdock.networks.operators.reductions import MAX, MIN
from auvdock.networks.operators.rounding import rounded
from auvdock.networks.vectors import Tensor, Unsupported, View, as_view, mapped, reduced

_BYTE = 255  # the greatest level of dynamic quantisation


def _level(x: Symbol, scale: Symbol, zero: Symbol, low: int = 0, high: int = _BYTE) -> Symbol:
    return clip(rounded(clip(x / scale, low - high, high - low)) + zero, low, high)  # an infinity cannot be rounded


def _spread(node: Node, name: str) -> View:
    """A scale or a zero point, which is for the whole tensor, for each place on an axis, or for each block."""
    values, shape = as_view(node.named.get(name, 0.0)), node.x.shape
    if values.positions.size == 1:
        return values.reshape(())
    axis = node["axis"] % len(shape)
    if block := node["block_size"]:
        return values.arranged(lambda positions: np.take(positions, np.arange(shape[axis]) // block, axis))
    return values.reshape((-1, *[1] * (len(shape) - 1 - axis)))


def _quantize(node: Node) -> View:
    if "int" not in node.dtype.name:
        raise Unsupported(f"it quantises to {node.dtype}; quantise the model to whole numbers")
    limits = ml_dtypes.iinfo(node.dtype)
    operands = node.x, _spread(node, "y_scale"), _spread(node, "y_zero_point")
    return mapped(lambda x, scale, zero: _level(x, scale, zero, limits.min, limits.max), *operands)


def _dequantize(node: Node) -> View:
    operands = node.x, _spread(node, "x_scale"), _spread(node, "x_zero_point")
    return mapped(lambda x, scale, zero: (x - zero) * scale, *operands)


def _quantize_dynamically(node: Node) -> list[View]:
    flat = node.x.reshape([-1])
    low = mapped(lambda x: ca.fmin(x, 0), reduced(MIN, flat, [0]))
    high = mapped(lambda x: ca.fmax(x, 0), reduced(MAX, flat, [0]))
    scale = mapped(lambda low, high: ca.if_else(low == high, 1, (high - low) / _BYTE), low, high)
    zero = mapped(lambda low, scale: rounded(clip(-low / scale, 0, _BYTE)), low, scale)
    return [mapped(_level, flat, scale, zero), scale, zero]


def _centred(node: Node, name: str, zero_point: str, trailing: int = 0) -> Tensor:
    """A zero point may be one a place on an axis, which `trailing` others follow."""
    levels, zero = node.named[name], node.named.get(zero_point, np.zeros(()))
    zero = zero.reshape((-1, *[1] * trailing)) if len(zero.shape) == 1 and zero.shape != (1,) else zero
    if isinstance(levels, View) or isinstance(zero, View):
        return mapped(operator.sub, levels, zero)
    return np.asarray(levels.astype(float) - zero)


def _integer_product(node: Node) -> View:
    return product(_centred(node, "A", "a_zero_point", 1), _centred(node, "B", "b_zero_point"))


def _integer_convolution(node: Node) -> View:
    x, weight = _centred(node, "x", "x_zero_point"), _centred(node, "w", "w_zero_point", len(node.shape) - 1)
    return convolution(replace(node, inputs=[x], named=node.named | {"W": weight}))


OPERATORS: dict[str, Operator] = {
    "ConvInteger": _integer_convolution,
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": _quantize_dynamically,
    "MatMulInteger": _integer_product,
    "QuantizeLinear": _quantize,
}
