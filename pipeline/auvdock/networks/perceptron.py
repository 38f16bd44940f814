"""A dense layer. A chain of them is a perceptron: the unit that the tuned kernel is written for."""

from dataclasses import dataclass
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

    def activated(self, sums: Array) -> Array:
        if isinstance(self.activation, Formula):
            return self.activation.evaluate({"x": sums.reshape(-1, 1)})["y"].reshape(sums.shape)
        return np.maximum(sums, 0) if self.activation else sums
