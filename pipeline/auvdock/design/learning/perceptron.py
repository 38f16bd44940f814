"""A ReLU perceptron on flat buffers, with its backward pass written out.

At this size autograd's bookkeeping costs more than the arithmetic. Batches are columns, and each layer's input ends
in a row of ones, which makes the bias the last column of its weights.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from auvdock.core.record import Array

_relu_backward = torch.ops.aten.threshold_backward.grad_input


class Perceptron:
    saved = ("weights", "gradient")

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        self.sizes = list(sizes)
        self._shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(sizes)]
        self.weights, self.gradient = torch.zeros(2, sum(map(math.prod, self._shapes)))
        self.layers, self.layer_gradients = self.by_layer(self.weights), self.by_layer(self.gradient)
        for layer in self.layers:
            layer.numpy()[:] = rng.uniform(-1, 1, layer.shape) / math.sqrt(layer.shape[1])
        self.layers[-1] *= 0.1  # so that it starts near the middle of its range

    def by_layer(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split([math.prod(shape) for shape in self._shapes])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def clone(self) -> "Perceptron":
        twin = Perceptron(self.sizes, np.random.default_rng(0))
        twin.weights.copy_(self.weights)
        return twin

    def follow(self, leader: "Perceptron", share: float) -> None:
        """Polyak averaging."""
        self.weights.lerp_(leader.weights, share)

    def export(self) -> list[tuple[Array, Array]]:
        return [(layer[:, :-1].numpy().copy(), layer[:, -1].numpy().copy()) for layer in self.layers]


class Pass:
    """The buffers for one batch through a network. A `backward` belongs to the last `forward`."""

    def __init__(self, network: Perceptron, batch: int, gradients_of: "Pass | None" = None) -> None:
        self._network = network
        self._padded = [torch.ones(size + 1, batch) for size in network.sizes]
        self._values = [padded[:-1] for padded in self._padded]
        self._gradients: list[Tensor] = (
            gradients_of._gradients if gradients_of else [torch.zeros(size, batch) for size in network.sizes]
        )
        self.input, self.output = self._values[0], self._values[-1]
        self.input_gradient, self.output_gradient = self._gradients[0], self._gradients[-1]
        self._input = self.input.numpy()
        # Making a view costs as much as a small product, so all are made once.
        self._padded_across = [padded.T for padded in self._padded]
        self._layers_across = [layer[:, :-1].T for layer in network.layers]

    def forward(self, *parts: Tensor | Array) -> Tensor:
        """`parts`, one above the other, are the input. Without them, `input` must have been filled."""
        if parts:
            np.concatenate([np.asarray(part) for part in parts], out=self._input)
        for layer, source, target in zip(self._network.layers, self._padded, self._values[1:], strict=False):
            torch.mm(layer, source, out=target)
            if target is not self.output:
                target.relu_()
        return self.output

    def backward(self, slope: Tensor | None = None, *, to_weights: bool = True, to_input: bool = False) -> Tensor:
        """`slope` is a loss's derivative by the output; without it, `output_gradient` must have been filled.

        As asked, this adds the derivative by the weights to the network's gradient, and returns that by the input.
        """
        gradients = self._gradients
        if slope is not None:
            self.output_gradient.copy_(slope)
        for at in reversed(range(len(self._layers_across))):
            if to_weights:
                self._network.layer_gradients[at].addmm_(gradients[at + 1], self._padded_across[at])
            if at or to_input:
                torch.mm(self._layers_across[at], gradients[at + 1], out=gradients[at])
            if at:
                _relu_backward(gradients[at], self._values[at], 0, grad_input=gradients[at])
        return self.input_gradient
