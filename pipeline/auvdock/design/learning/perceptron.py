"""A ReLU perceptron on flat buffers. Its two passes are in C, since at this size autograd costs more than the sums.

Batches are columns, and a layer's bias is the last column of its weights.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from auvdock.core.record import Array
from auvdock.design.learning.native import Structs, address, library, padded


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


class Workspace:
    """A network as the C sees it, with buffers for one thread. A case has a row of `width` values."""

    def __init__(self, network: Perceptron) -> None:
        *self.offsets, self.width = accumulate(map(padded, network.sizes), initial=0)
        layers = [
            {"inputs": inputs, "outputs": outputs, "source": source, "target": target}
            | {"weights": weights, "gradient": gradient, "by_output": torch.zeros(outputs, padded(inputs))}
            | {name: torch.zeros(inputs + 1, padded(outputs)) for name in ("by_input", "sum")}
            for (inputs, outputs), (source, target), weights, gradient in zip(
                pairwise(network.sizes), pairwise(self.offsets), network.layers, network.layer_gradients, strict=True
            )
        ]
        self.network = Structs(
            "Network", {"depth": len(layers), "width": self.width, "layers": Structs("Layer", *layers)}
        )


class Pass:
    """The buffers for one batch through a network. A `backward` belongs to the last `forward`."""

    def __init__(self, network: Perceptron, batch: int) -> None:
        self._workspace = workspace = Workspace(network)
        self._rows = values, slopes = torch.zeros(2, batch, workspace.width).unbind()
        first, last = slice(network.sizes[0]), slice(workspace.offsets[-1], workspace.offsets[-1] + network.sizes[-1])
        self._input, self._output = values[:, first].T.numpy(), values[:, last].T
        self._input_gradient, self._output_gradient = slopes[:, first].T, slopes[:, last].T
        given = workspace.network.pointer, address(values)
        self._forward = partial(library()[1].forward, *given, batch)
        self._backward = partial(library()[1].backward, *given, address(slopes), batch)

    def forward(self, *parts: Tensor | Array) -> Tensor:
        """`parts`, one above the other, are the input."""
        np.concatenate([np.asarray(part) for part in parts], out=self._input)
        self._forward()
        return self._output

    def backward(self, slope: Tensor, *, to_weights: bool = True, to_input: bool = False) -> Tensor:
        """`slope` is a loss's derivative by the output.

        As asked, this adds the derivative by the weights to the network's gradient, and returns that by the input.
        """
        self._output_gradient.copy_(slope)
        self._backward(to_weights, to_input)
        return self._input_gradient
