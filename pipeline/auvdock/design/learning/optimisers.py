"""Two ways to descend a network's gradient. Each step clears it."""

import math

import torch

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
        self._parts = list(zip(*map(network.by_layer, (self.mean, self._turned, self._move)), strict=True))

    def _descend(self, rate: float) -> None:
        network = self._network
        for gradient, (outputs, inputs), (left, right), (mean, turned, move) in zip(
            network.layer_gradients, self.covariances, self.axes, self._parts, strict=True
        ):
            outputs.addmm_(gradient, gradient.T, beta=self._beta2)
            inputs.addmm_(gradient.T, gradient, beta=self._beta2)
            if self.steps.bit_count() == 1 or self.steps % self._refresh == 0:  # more often at first
                left.copy_(torch.linalg.eigh(outputs.double())[1].T)
                right.copy_(torch.linalg.eigh(inputs.double())[1])
            torch.mm(left @ gradient, right, out=turned)
            torch.mm(left @ mean, right, out=move)
        # Just after the axes turn, the mean square along a new one may be that of an idle old one, and far too small.
        self._move.div_(self._root_mean_square(self._turned)).clamp_(-1, 1)
        for layer, (left, right), (_, _, move) in zip(network.layers, self.axes, self._parts, strict=True):
            layer.addmm_(left.T @ move, right.T, alpha=-rate)
