"""A perceptron as the kernel prints it: the form of each layer, its arrays, and where its result goes.

Layer k, counted from 1, is the C function `<c_name>_layer<k>`, with the arrays `<c_name>_layer<k>_weight` and `_bias`.
A layer skips the inputs that a ReLU has made zero, so its cost depends on the data. No weight or bias is folded into
the machine code: to count the worst case, overwrite the arrays in the image, with 1 for a bias and 1e-30 for a weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from auvdock.codegen.expressions import Statements, statements
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.networks.perceptron import Layer

_WIDEST_REGISTER = 16  # floats
_NARROW_UNITS, _NARROW_INPUTS = 4, 16  # at most, and at least. They fix the order of summation, so no target moves them
_PANELS = range(128, 63, -16)  # the widths that dense/panels.c.j2 takes
_CACHED_WEIGHTS = 8192  # fill the nearest cache of most processors


@dataclass(frozen=True)
class LayerView:
    inputs: int
    units: int
    is_narrow: bool
    is_padded: bool  # its rows and its result end in zeros, where the processor has vectors
    panel: int | None  # how many units have their weights together, if not all
    weight: Array  # one row a unit if it is narrow, or else one row an input, panel by panel
    bias: Array
    skips: bool  # it takes only its positive inputs, which does the ReLU of the layer before
    activation: Literal["relu"] | Statements | None
    result: str  # the C array that it writes


@dataclass(frozen=True)
class PerceptronView:
    layers: list[LayerView]
    buffers: dict[str, list[LayerView]]  # with the layers that write each
    functions: set[str]  # what it calls in elementary.c.j2 and dense.c.j2


def perceptron_view(layers: Sequence[Layer], target: str) -> PerceptronView:
    has_vectors = not target.startswith("cortex-m")
    skips = [False, *(a.activation == "relu" and not (_is_narrow(a) or _is_narrow(b)) for a, b in pairwise(layers))]
    view = PerceptronView([], {}, {"dense_vectors"} if has_vectors else set())
    for at, layer in enumerate(layers):
        (units, inputs), is_narrow, is_last = layer.weight.shape, _is_narrow(layer), at == len(layers) - 1
        is_padded = not is_narrow and units % _WIDEST_REGISTER != 0
        result = "out" if is_last else ("after_odd", "after_even")[at % 2]
        activation = statements(layer.activation) if isinstance(layer.activation, Formula) else layer.activation
        view.functions.add("dense_narrow" if is_narrow else "dense_wide")
        panel = None if skips[at] else _panel(layer)
        weight = layer.weight if is_narrow else layer.weight.T
        view.functions.update(["dense_padding"] if is_padded else [])
        view.functions.update(["dense_panels"] if panel else [])
        view.functions.update(["dense_firing"] if skips[at] else [])
        view.functions.update(activation.functions if isinstance(activation, Statements) else [])
        view.layers.append(
            LayerView(
                inputs=inputs,
                units=units,
                is_narrow=is_narrow,
                is_padded=is_padded,
                panel=panel,
                weight=np.vstack(np.hsplit(weight, units // panel)) if panel else weight,
                bias=layer.bias,
                skips=skips[at],
                activation=activation if is_last or not skips[at + 1] else None,
                result=result,
            )
        )
        if not is_last:
            view.buffers.setdefault(result, []).append(view.layers[-1])
    return view


def _panel(layer: Layer) -> int | None:
    units = len(layer.weight)
    is_large = layer.weight.size > _CACHED_WEIGHTS and units > max(_PANELS)
    return next((width for width in _PANELS if is_large and units % width == 0), None)


def _is_narrow(layer: Layer) -> bool:
    units, inputs = layer.weight.shape
    return bool(units <= _NARROW_UNITS and inputs >= _NARROW_INPUTS)
