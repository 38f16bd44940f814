"""The replay buffer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from auvdock.core.record import Array
from auvdock.design.learning.environment import Environment
from auvdock.design.learning.settings import LearnerSettings
from auvdock.simulation.outcomes import FLYING


class Batch(NamedTuple):
    """One column a transition of n periods: Q(features, action) = reward + discount V(next_features)."""

    features: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # zero if the run ended on the way
    next_features: Tensor


class ReplayBuffer:
    """A ring of the latest periods of a vector environment. The n-step returns are summed when they are sampled."""

    saved = ("features", "action", "reward", "outcome", "periods")

    def __init__(self, environment: Environment, settings: LearnerSettings, action_size: int) -> None:
        self._discount, self._lookahead = settings.discount_for(environment.task), settings.lookahead
        self._timed_out = environment.model.timed_out
        length = max(min(settings.capacity, settings.steps) // settings.runs, 2 * settings.lookahead + 2)
        self.features = np.zeros((length, settings.runs, environment.model.n_features), np.float32)
        self.action = np.zeros((length, settings.runs, action_size), np.float32)
        self.reward = np.zeros((length, settings.runs), np.float32)
        self.outcome = np.zeros((length, settings.runs), np.int16)
        self.periods = 0

    def add(self, features: Array, action: Array, reward: Array, outcome: Array) -> None:
        at = self.periods % len(self.reward)
        self.features[at], self.action[at], self.reward[at], self.outcome[at] = features.T, action.T, reward, outcome
        self.periods += 1

    def sample(self, rng: np.random.Generator, batches: int, size: int) -> Iterator[Batch]:
        """Many batches are drawn together, since NumPy's cost is by the call."""
        length, runs = self.reward.shape
        oldest, newest = max(0, self.periods - length), self.periods - self._lookahead
        if newest <= 0:
            return
        first = rng.integers(oldest * runs, newest * runs, batches * size)
        window = (first + runs * np.arange(self._lookahead + 1)[:, None]) % self.reward.size
        reward, discount = np.zeros(len(first), np.float32), np.ones(len(first), np.float32)
        usable = np.ones(len(first), bool)
        for at in window[:-1]:
            outcome = self.outcome.take(at)
            reward += discount * self.reward.take(at)
            usable &= (outcome != self._timed_out) | (discount == 0)  # the features do not show the clock
            discount *= np.float32(self._discount) * (outcome == FLYING)
        kept = np.resize(np.flatnonzero(usable), (batches, size))
        now, later = window[0, kept], window[-1, kept]
        parts = _columns(self.features, now), _columns(self.action, now), reward[kept], discount[kept]
        parts_of_batches = (torch.from_numpy(part).unbind() for part in (*parts, _columns(self.features, later)))
        yield from map(Batch, *parts_of_batches)


def _columns(ring: Array, places: Array) -> Array:
    return ring.reshape(-1, ring.shape[-1]).take(places, axis=0).swapaxes(-1, -2)
