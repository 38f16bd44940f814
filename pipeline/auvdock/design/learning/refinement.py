"""Refinement: fly a batch of runs, and descend the exact gradient of their cost through the CasADi model."""

import math

import numpy as np

from auvdock.design.learning.course import Course, LearnerSettings
from auvdock.design.learning.optimisers import Soap
from auvdock.design.learning.perceptron import Perceptron
from auvdock.design.learning.tape import Decide, Tape
from auvdock.design.learning.world import draw_chance

_RUNS = 64  # in a batch
_REFLOWN, _KEPT, _HARD_POOL = 16, 2, 2048  # hard runs flown again in a batch, kept from it, and kept in all
_STEPS_A_ROUND = 25


class Refinement:
    """Failures are too rare to learn from by chance, so the worst runs of each batch are kept and flown again."""

    name, enough = "refine", math.inf

    def __init__(self, course: Course, settings: LearnerSettings, policy: Perceptron, decide: Decide) -> None:
        self.policy, self.rounds = policy, math.ceil(settings.refinements / _STEPS_A_ROUND)
        self._course, self._settings = course, settings
        self._tape = Tape(course.world, policy, decide, _RUNS)
        self._optimiser = Soap(policy, patience=0.98, refresh=10)
        self._horizon = np.array([0.4 * len(self._tape.chance)])  # in periods; it follows the length of the runs
        rng = np.random.default_rng(0)
        starts = course.world.start(course.syllabus.missions, rng, _HARD_POOL)
        self._hard = [*starts, draw_chance(rng, starts.sensors, np.empty((*self._tape.chance.shape[:2], _HARD_POOL)))]
        self._fallback, self._least_trouble = policy.clone(), np.array([math.inf])
        self._rate = np.array([settings.refinement_rate])
        self.state = [self._horizon, self._tape.chance, *self._hard, *self._optimiser.state]
        self.state += [self._fallback.weights.numpy(), self._least_trouble, self._rate]

    def play(self, number: int, rng: np.random.Generator) -> tuple[int, None]:
        """A policy that oscillates has useless gradients and never recovers, so a round that ruins it is undone."""
        before = self.policy.weights.clone()
        steps = range(self._settings.refinements)[number * _STEPS_A_ROUND :][:_STEPS_A_ROUND]
        flown, troubles = zip(*(self._improve(step, rng) for step in steps), strict=True)
        early, late = np.mean(troubles[:5]), np.mean(troubles[-5:])
        if early < self._least_trouble[0]:
            self._least_trouble[0] = early
            self._fallback.weights.copy_(before)
        if late > 1.5 * self._least_trouble[0] + 0.4:
            self.policy.weights.copy_(self._fallback.weights)
            self._optimiser.forget_momentum()
            self._rate *= 0.7
        return sum(flown), None

    def _improve(self, step: int, rng: np.random.Generator) -> tuple[int, float]:
        """One step. Returns the periods flown, and the new runs' mean time in time-outs plus their share of misses."""
        settings, tape, horizon = self._settings, self._tape, math.ceil(self._horizon[0])
        starts = self._course.world.start(self._course.syllabus.missions, rng, _RUNS)
        reflown = rng.integers(_HARD_POOL, size=_REFLOWN)
        for part, hard in zip(starts, self._hard, strict=False):
            part[:, :_REFLOWN] = hard[:, reflown]
        chance = draw_chance(rng, starts.sensors, tape.chance[:horizon])
        # Mostly the noise that made them hard, and some that is new, so that it is not learned by heart.
        chance[:, :-1, :_REFLOWN] = 0.44 * chance[:, :-1, :_REFLOWN] + 0.9 * self._hard[-1][:horizon, :-1, reflown]

        lengths, endings = tape.fly(starts, horizon, settings.caution)
        tape.differentiate()
        self._optimiser.step(self._rate[0] * min(1, (step + 1) / 50) * (1.005 - step / settings.refinements))

        worst, slots = np.argsort(np.nan_to_num(endings))[-_KEPT:], rng.integers(_HARD_POOL, size=_KEPT)
        for part, hard in zip((*starts, tape.chance), self._hard, strict=True):
            hard[..., slots] = part[..., worst]
        self._horizon[0] = min(0.9 * self._horizon[0] + 0.13 * np.sort(lengths)[int(0.8 * _RUNS)], len(tape.chance))
        trouble = lengths / self._course.world.task.most_periods + ~(endings < settings.caution)
        return int(lengths.sum()), float(trouble[_REFLOWN:].mean())
