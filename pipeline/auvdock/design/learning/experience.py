"""The replay buffer, and the loop that fills it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from auvdock.core.record import Array
from auvdock.design.learning.arena import Arena
from auvdock.simulation.outcomes import FLYING


class Batch(NamedTuple):
    """One column a transition. The value of `action` is `reward` plus `discount` times the value of `following`."""

    features: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    following: Tensor


class Experience:
    """A ring of the latest periods of an arena's runs. Returns over several periods are summed when sampled."""

    def __init__(self, arena: Arena, capacity: int, action_size: int, discount: float, lookahead: int) -> None:
        self._arena, self._discount, self._lookahead = arena, discount, lookahead
        n_features, self._runs = arena.features.shape
        periods = max(capacity // self._runs, 2 * lookahead + 2)
        self._features = np.zeros((periods, self._runs, n_features), np.float32)
        self._action = np.zeros((periods, self._runs, action_size), np.float32)
        self._reward, self._outcome = (
            np.zeros((periods, self._runs), np.float32),
            np.zeros((periods, self._runs), np.int16),
        )
        self._count, self._running = np.zeros(1, np.int64), np.zeros(self._runs)
        self._finished: list[float] = []
        self.state = [
            self._features,
            self._action,
            self._reward,
            self._outcome,
            self._count,
            self._running,
            *arena.state,
        ]

    def play(self, action: Array, rng: np.random.Generator) -> None:
        """Step the arena, whose own action is already set, and remember it as `action`."""
        arena, at = self._arena, self._count[0] % len(self._reward)
        self._features[at], self._action[at] = arena.features.T, action.T
        arena.step(rng)
        self._reward[at], self._outcome[at] = arena.reward, arena.outcome
        self._count += 1
        self._running += arena.reward
        ended = np.flatnonzero(arena.outcome != FLYING)
        if len(ended):
            self._finished += self._running[ended].tolist()
            self._running[ended] = 0
            arena.restart(ended, rng)

    def recent_reward(self) -> float | None:
        """The mean total reward of the runs that ended since the last call."""
        finished, self._finished = self._finished, []
        return float(np.mean(finished)) if finished else None

    def sample(self, rng: np.random.Generator, batches: int, size: int) -> Iterator[Batch]:
        """Drawn together, since NumPy's cost is by the call."""
        count, ring = int(self._count[0]), len(self._reward)
        if count <= self._lookahead:
            return
        first = rng.integers(max(0, count - ring) * self._runs, (count - self._lookahead) * self._runs, batches * size)
        window = (first + self._runs * np.arange(self._lookahead + 1)[:, None]) % self._reward.size
        reward, discount = np.zeros(len(first), np.float32), np.ones(len(first), np.float32)
        usable = np.ones(len(first), bool)
        for at in window[:-1]:
            outcome = self._outcome.take(at)
            reward += discount * self._reward.take(at)
            usable &= (outcome != self._arena.rules.timed_out) | (discount == 0)  # the features do not show the clock
            discount *= np.float32(self._discount) * (outcome == FLYING)
        kept = np.resize(np.flatnonzero(usable), (batches, size))
        features, action = (array.reshape(self._reward.size, -1) for array in (self._features, self._action))
        now, later = window[0, kept], window[-1, kept]
        parts = (
            features.take(now, axis=0),
            action.take(now, axis=0),
            reward[kept],
            discount[kept],
            features.take(later, axis=0),
        )
        tensors = (torch.from_numpy(part) for part in parts)
        yield from map(Batch, *((tensor.mT if tensor.dim() == 3 else tensor).unbind() for tensor in tensors))
