"""The loop that DQN and DDPG share: fly a few periods, then learn from a few batches of experience."""

import math
from abc import ABC, abstractmethod

import numpy as np

from auvdock.core.record import Array
from auvdock.design.learning.arena import Arena
from auvdock.design.learning.course import Course, LearnerSettings
from auvdock.design.learning.experience import Batch, Experience

_PERIODS_A_CYCLE, _CYCLES_A_ROUND = 8, 16


class OffPolicy(ABC):
    def __init__(self, course: Course, settings: LearnerSettings, action_size: int, rng: np.random.Generator) -> None:
        self._settings = settings
        self.arena = Arena(course.rules, course.syllabus.drills, settings.runs, rng)
        self._experience = Experience(
            self.arena, min(settings.capacity, settings.steps), action_size, settings.discount, settings.lookahead
        )
        self._cycles = math.ceil(settings.steps / settings.runs / _PERIODS_A_CYCLE)
        self.rounds = math.ceil(self._cycles / _CYCLES_A_ROUND)
        self.enough = settings.enough if settings.refinements else math.inf
        self.state = list(self._experience.state)

    @abstractmethod
    def explore(self, steps: int, rng: np.random.Generator) -> Array:
        """Set the arena's action after this many periods of training, and return it as it should be remembered."""

    @abstractmethod
    def learn(self, batch: Batch, rate: float) -> None: ...

    def play(self, number: int, rng: np.random.Generator) -> tuple[int, float | None]:
        settings = self._settings
        cycles = range(self._cycles)[number * _CYCLES_A_ROUND :][:_CYCLES_A_ROUND]
        self.arena.forget_spares()
        for cycle in cycles:
            for period in range(cycle * _PERIODS_A_CYCLE, (cycle + 1) * _PERIODS_A_CYCLE):
                self._experience.play(self.explore(period * settings.runs, rng), rng)
            for batch in self._experience.sample(rng, math.ceil(settings.updates * _PERIODS_A_CYCLE), settings.batch):
                self.learn(batch, settings.rate_at(cycle / self._cycles))
        return len(cycles) * _PERIODS_A_CYCLE * settings.runs, self._experience.recent_reward()
