"""The loop that DQN and DDPG share: fly a few periods, then learn from a few batches of the replay buffer."""

import math
from abc import ABC, abstractmethod

import numpy as np

from auvdock.core.record import Array
from auvdock.design.learning.environment import Environment, VectorEnvironment
from auvdock.design.learning.perceptron import Perceptron
from auvdock.design.learning.replay import Batch, ReplayBuffer
from auvdock.design.learning.settings import LearnerSettings
from auvdock.simulation.outcomes import FLYING

_PERIODS_A_CYCLE, _CYCLES_A_ROUND = 8, 8
_FAST_STEPS = 300_000  # after which the learning rate falls as one over the root of the steps, and to zero at the end


class OffPolicy(ABC):
    name: str
    policy: Perceptron  # the network that is validated, and flown in the end
    saved: tuple[str, ...] = ("envs", "replay", "returns", "policy")

    def __init__(
        self, environment: Environment, settings: LearnerSettings, action_size: int, rng: np.random.Generator
    ) -> None:
        self.environment, self._settings = environment, settings
        self.envs = VectorEnvironment(environment, environment.curriculum.all_runs, settings.runs, rng)
        self.replay = ReplayBuffer(environment, settings, action_size)
        self.returns = np.zeros(settings.runs)  # of the runs under way
        self._cycles = math.ceil(settings.steps / settings.runs / _PERIODS_A_CYCLE)
        self.rounds = math.ceil(self._cycles / _CYCLES_A_ROUND)

    @abstractmethod
    def act(self, outputs: Array) -> Array:
        """The environment's actions for the policy's outputs."""

    @abstractmethod
    def explore(self, features: Array, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The actions after this many steps of training: for the environment, and as the replay buffer keeps them."""

    @abstractmethod
    def update(self, batch: Batch, rate: float) -> None: ...

    def train(self, number: int, rng: np.random.Generator) -> tuple[int, float | None]:
        """One round. Returns the periods flown, and the mean return of the runs that ended."""
        settings, returns = self._settings, []
        cycles = range(self._cycles)[number * _CYCLES_A_ROUND :][:_CYCLES_A_ROUND]
        self.envs.forget_spare_starts()
        for cycle in cycles:
            for _ in range(_PERIODS_A_CYCLE):
                returns += self._collect(rng)
            rate = settings.rate
            if not settings.published:
                rate *= (1 - cycle / self._cycles) / math.sqrt(1 + self._steps / _FAST_STEPS)
            for batch in self.replay.sample(rng, math.ceil(settings.updates * _PERIODS_A_CYCLE), settings.batch):
                self.update(batch, rate)
        return len(cycles) * _PERIODS_A_CYCLE * settings.runs, float(np.mean(returns)) if returns else None

    @property
    def _steps(self) -> int:
        return self.replay.periods * self._settings.runs

    def _collect(self, rng: np.random.Generator) -> list[float]:
        """Flies one period into the replay buffer, and gives the returns of the runs that ended."""
        features = self.envs.features.copy()
        action, kept = self.explore(features, self._steps, rng)
        reward, outcome = self.envs.step(action, rng)
        self.replay.add(features, kept, reward, outcome)
        self.returns += reward
        ended = np.flatnonzero(outcome != FLYING)
        returns: list[float] = self.returns[ended].tolist()
        if returns:
            self.returns[ended] = 0
            self.envs.reset(ended, rng)
        return returns
