"""A chain of dense layers: the unit that the tuned kernel is written for."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array


@dataclass(frozen=True)
class Layer:
    """activation(weight @ input + bias). A formula as activation takes one number, `x`, to one number, `y`."""

    weight: Array  # float32, outputs by inputs
    bias: Array
    activation: Literal["relu"] | Formula | None = None


@dataclass(frozen=True)
class Perceptron:
    source: str
    target: str
    layers: tuple[Layer, ...]


def all_firing(perceptron: Perceptron) -> Perceptron:
    """The same shapes, with ReLU layers whose every unit fires on any input below 1e20: the kernel's worst case."""
    rng = np.random.default_rng(0)  # numbers that differ, or a compiler could fold an array away

    def firing(layer: Layer) -> Layer:
        weight, bias = (rng.uniform(1, 2, array.shape).astype(np.float32) for array in (layer.weight, layer.bias))
        return replace(layer, weight=weight * np.float32(1e-30), bias=bias)

    layers = (firing(layer) if layer.activation == "relu" else layer for layer in perceptron.layers)
    return replace(perceptron, layers=tuple(layers))
