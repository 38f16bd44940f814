"""Operators that multiply by a matrix. With constant weights, they run on the dense kernel."""

import math
import operator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auvdock.networks.operators.layout import padded
from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.operators.reductions import SUM
from auvdock.networks.vectors import Tensor, Unsupported, View, as_view, dense, mapped, reduced, require_small


def _transposed(tensor: Tensor) -> Tensor:
    if isinstance(tensor, View):
        return tensor.arranged(lambda positions: positions.swapaxes(-1, -2))
    return tensor.swapaxes(-1, -2)


def product(left: Tensor, right: Tensor) -> View:
    left = left.reshape((1, -1)) if len(left.shape) == 1 else left
    right = right.reshape((-1, 1)) if len(right.shape) == 1 else right
    if not isinstance(right, View) and right.ndim == 2:
        return dense(as_view(left), right.T)
    if not isinstance(left, View) and left.ndim == 2:
        return as_view(_transposed(dense(as_view(_transposed(right)), left)))
    rows, columns = left.reshape((*left.shape, 1)), right.reshape((*right.shape[:-2], 1, *right.shape[-2:]))
    return reduced(SUM, mapped(operator.mul, rows, columns), [-2])


def _gemm(node: Node) -> View:
    left, right, *bias = node.inputs
    sums = product(_transposed(left) if node["transA"] else left, _transposed(right) if node["transB"] else right)
    alpha, beta = node["alpha"], node["beta"]
    return mapped(lambda x, bias=0: alpha * x + beta * bias, sums.reshape(node.shape), *bias)


def convolution(node: Node) -> View:
    """A dense layer over each window of the input. Where one window covers it, that is a plain dense layer."""
    if node["group"] != 1:
        raise Unsupported("it has groups of channels; export it with one group")
    weight = node["W"]
    kernel, places = np.array(weight.shape[2:]), np.array(node.shape[2:])
    strides, dilations = (np.array(node.constant(name, [1] * len(kernel))) for name in ("strides", "dilations"))
    reach = (kernel - 1) * dilations + 1
    pads = np.reshape(node.constant("pads", [0, 0] * len(kernel)), (2, -1))
    if node["auto_pad"].startswith("SAME"):
        total = np.maximum((places - 1) * strides + reach - node.x.shape[2:], 0)
        before = (total + (node["auto_pad"] == "SAME_LOWER")) // 2
        pads = np.array([before, total - before])
    require_small((node.shape[0], *places.tolist(), weight[0].size))
    require_small((node.x.shape[2:] + pads.sum(axis=0)).tolist())
    x = padded(node.x, np.pad(pads, ((0, 0), (2, 0))))
    windows = sliding_window_view(x.positions, tuple(reach), tuple(range(2, 2 + len(kernel))))
    windows = windows[tuple(slice(None, None, step) for step in (1, 1, *strides, *dilations))]
    rows = np.moveaxis(windows, 1, 1 + len(kernel)).reshape(node.shape[0], math.prod(places), -1)
    sums = dense(View(x.vector, rows), weight.reshape(len(weight), -1))
    return as_view(_transposed(mapped(operator.add, sums, node.named.get("B", 0.0))))


OPERATORS: dict[str, Operator] = {"Conv": convolution, "Gemm": _gemm, "MatMul": lambda node: product(*node.inputs)}
