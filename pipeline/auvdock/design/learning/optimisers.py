"""Two ways to descend a network's gradient. Each step clears it."""

import math

import numpy as np
import torch

from auvdock.design.learning.perceptron import Perceptron

_IDLE = 1e-15  # what a gradient is cleared to: from zero, an idle weight's moments would decay into slow subnormals


class Adam:
    """Kingma and Ba (2015), with the gradient's length clipped."""

    def __init__(self, network: Perceptron, clip: float = math.inf, patience: float = 0.999) -> None:
        self._network, self._clip, self._patience = network, clip, patience
        self._mean, self._square, self._root = (torch.zeros_like(network.weights) for _ in range(3))
        self.steps = np.zeros(1, np.int64)
        self.state = [
            self.steps,
            *(flat.numpy() for flat in (network.weights, network.gradient, self._mean, self._square)),
        ]

    def step(self, rate: float) -> None:
        gradient = self._network.gradient
        length = math.sqrt(torch.dot(gradient, gradient))
        if math.isfinite(length):
            if length > self._clip:
                gradient *= self._clip / length
            self.steps += 1
            steps = self.steps.item()
            self._descend(rate * math.sqrt(1 - self._patience**steps) / (1 - 0.9**steps))
        gradient.fill_(_IDLE)

    def forget_momentum(self) -> None:
        self._mean.zero_()

    def _descend(self, rate: float) -> None:
        self._mean.lerp_(self._network.gradient, 0.1)
        self._network.weights.addcdiv_(self._mean, self._spread(self._network.gradient), value=-rate)

    def _spread(self, gradient: torch.Tensor) -> torch.Tensor:
        """The running root mean square of each entry."""
        self._square.mul_(self._patience).addcmul_(gradient, gradient, value=1 - self._patience)
        return torch.sqrt(self._square, out=self._root).add_(1e-9)


class Soap(Adam):
    """Adam along the principal axes of each layer's gradients (Vyas and others, 2024).

    Speed, braking point and heading trade against each other in narrow valleys, which plain Adam crawls along.
    """

    def __init__(self, network: Perceptron, patience: float, refresh: int) -> None:
        super().__init__(network, patience=patience)
        self._refresh = refresh  # steps between two searches for the axes
        self._covariances, self._axes = (
            [[torch.eye(size) * scale for size in layer.shape] for layer in network.layers] for scale in (0, 1)
        )
        self._turned, self._move = torch.zeros_like(network.weights), torch.zeros_like(network.weights)
        self._parts = list(zip(*map(network.by_layer, (self._mean, self._turned, self._move)), strict=True))
        self.state += [matrix.numpy() for pair in (*self._covariances, *self._axes) for matrix in pair]

    def _descend(self, rate: float) -> None:
        network, steps = self._network, self.steps.item()
        self._mean.lerp_(network.gradient, 0.1)
        for gradient, (outputs, inputs), (left, right), (mean, turned, move) in zip(
            network.layer_gradients, self._covariances, self._axes, self._parts, strict=True
        ):
            outputs.addmm_(gradient, gradient.T, beta=self._patience)
            inputs.addmm_(gradient.T, gradient, beta=self._patience)
            if steps < 10 or steps % self._refresh == 0:
                left.copy_(torch.linalg.eigh(outputs.double())[1].T)
                right.copy_(torch.linalg.eigh(inputs.double())[1])
            torch.mm(left @ gradient, right, out=turned)
            torch.mm(left @ mean, right, out=move)
        # Just after the axes turn, the spread along a new one may be that of an idle old one, and far too small.
        self._move.div_(self._spread(self._turned)).clamp_(-1, 1)
        for layer, (left, right), (_, _, move) in zip(network.layers, self._axes, self._parts, strict=True):
            layer.addmm_(left.T @ move, right.T, alpha=-rate)
