"""Two ways to descend a network's gradient. Each step clears it."""

import math
from itertools import chain

import torch

from auvdock.design.learning.native import Product
from auvdock.design.learning.perceptron import Perceptron

_BETA1, _EPSILON = 0.9, 1e-9
_IDLE = 1e-15  # what a gradient is cleared to: from zero, an idle weight's moments would decay into slow subnormals


class Adam:
    """Kingma and Ba (2015), with the gradient's length clipped."""

    saved: tuple[str, ...] = ("steps", "mean", "square")

    def __init__(self, network: Perceptron, clip: float = math.inf, beta2: float = 0.999) -> None:
        self._network, self._clip, self._beta2 = network, clip, beta2
        self.mean, self.square, self._root = (torch.zeros_like(network.weights) for _ in range(3))
        self.steps = 0

    def step(self, rate: float) -> None:
        gradient = self._network.gradient
        length = math.sqrt(torch.dot(gradient, gradient))
        if math.isfinite(length):
            if length > self._clip:
                gradient *= self._clip / length
            self.steps += 1
            self.mean.lerp_(gradient, 1 - _BETA1)
            self._descend(rate * math.sqrt(1 - self._beta2**self.steps) / (1 - _BETA1**self.steps))
        gradient.fill_(_IDLE)

    def _descend(self, rate: float) -> None:
        self._network.weights.addcdiv_(self.mean, self._root_mean_square(self._network.gradient), value=-rate)

    def _root_mean_square(self, gradient: torch.Tensor) -> torch.Tensor:
        self.square.mul_(self._beta2).addcmul_(gradient, gradient, value=1 - self._beta2)
        return torch.sqrt(self.square, out=self._root).add_(_EPSILON)


class Soap(Adam):
    """Adam along the principal axes of each layer's gradients (Vyas and others, 2024).

    Speed, braking point and heading trade against each other in narrow valleys, which plain Adam crawls along.
    """

    saved = (*Adam.saved, "covariances", "axes")

    def __init__(self, network: Perceptron, beta2: float = 0.99, refresh: int = 50) -> None:
        super().__init__(network, beta2=beta2)
        self._refresh = refresh  # steps between two searches for the axes
        self.covariances = [[torch.zeros(size, size) for size in layer.shape] for layer in network.layers]
        self.axes = [[torch.eye(size) for size in layer.shape] for layer in network.layers]
        self._turned, self._move = torch.zeros_like(network.weights), torch.zeros_like(network.weights)

        # With the axes L and R of a layer's outputs and inputs: accumulate G G' and G' G; turn the gradient G and its
        # mean M to L' G R and L' M R; and turn the move D that follows back to L D R'.
        self._accumulate, self._turn, self._turn_back, self._apply = (list[Product]() for _ in range(4))
        parts = map(network.by_layer, (network.weights, network.gradient, self.mean, self._turned, self._move))
        for (outputs, inputs), (left, right), weights, gradient, mean, turned, move in zip(
            self.covariances, self.axes, *parts, strict=True
        ):
            half = torch.zeros_like(weights)  # turned on one side
            self._accumulate += (
                Product(gradient, gradient.T, outputs, beta2),
                Product(gradient.T, gradient, inputs, beta2),
            )
            for source, target in (gradient, turned), (mean, move):
                self._turn += Product(left.T, source, half), Product(half, right, target)
            self._turn_back.append(Product(left, move, half))
            self._apply.append(Product(half, right.T, weights, keep=1))

    def _descend(self, rate: float) -> None:
        for product in self._accumulate:
            product()
        if self.steps.bit_count() == 1 or self.steps % self._refresh == 0:  # more often at first
            for axes, covariance in zip(chain(*self.axes), chain(*self.covariances), strict=True):
                axes.copy_(torch.linalg.eigh(covariance.double())[1])
        for product in self._turn:
            product()
        # Just after the axes turn, the mean square along a new one may be that of an idle old one, and far too small.
        self._move.div_(self._root_mean_square(self._turned)).clamp_(-1, 1)
        for turn_back, apply in zip(self._turn_back, self._apply, strict=True):
            turn_back()
            apply(-rate)
