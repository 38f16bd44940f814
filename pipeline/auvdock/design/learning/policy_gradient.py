"""The analytic policy gradient: fly a batch of runs, and descend the gradient of their cost through the model."""

import math
from itertools import repeat

import numpy as np

from auvdock.design.learning.environment import Environment
from auvdock.design.learning.model import Starts
from auvdock.design.learning.native import GROUP
from auvdock.design.learning.objectives import Costs
from auvdock.design.learning.optimisers import Soap
from auvdock.design.learning.perceptron import Perceptron
from auvdock.design.learning.rollout import Decide, Rollout
from auvdock.design.learning.settings import LearnerSettings

_RUNS = 64  # in a batch
_REPLAYED, _POOL = 24, 1024  # hard runs flown again in a batch, and kept in all
_NOISE_KEPT = 0.8  # a replayed run's noise is correlated with that which made it hard; at 1 it is learned by heart
_NOISE_MARGIN = 1.3  # on the sensors' noise, which makes its rare effects common enough to learn from
_STEPS_A_ROUND, _WARM_UP_STEPS = 10, 3
_POLYAK = 0.2
_HORIZON_QUANTILE, _HORIZON_MARGIN = 0.8, 1.35  # the horizon follows the length of most runs, with a margin
_HORIZON_SHRINKAGE, _HORIZON_GROWTH = 0.3, 0.02  # it grows slowly, or a policy would first learn to crawl
_RUIN_FACTOR, _RUIN_OFFSET, _SLOWDOWN = 1.5, 0.4, 0.7  # a loss past factor * least + offset is ruin, and slows learning


class Apg:
    """Failures are too rare to learn from by chance, so the worst run of each batch is kept and flown again."""

    name = "apg"
    saved: tuple[str, ...] = ("actor", "optimiser", "rate", "horizon", "fallback", "least_loss")
    saved += ("hard_starts", "hard_noise", "noise")

    def __init__(self, environment: Environment, settings: LearnerSettings, policy: Perceptron, decide: Decide) -> None:
        self._model, self._mixture = environment.model, environment.curriculum.whole_runs
        self.policy, self.actor = policy, policy.clone()  # the policy is a running mean of actors, and flies best
        self._steps = settings.refinements
        self.rounds = math.ceil(self._steps / _STEPS_A_ROUND)
        costs = next(iter(environment.problem.hints_of(Costs)), Costs())
        self.rollout = Rollout(self._model, self.actor, decide, costs, settings.caution, _RUNS // GROUP)
        self.optimiser, self.rate = Soap(self.actor, beta2=0.98, refresh=10), settings.refinement_rate
        self.noise, rng = self.rollout.noise, np.random.default_rng(0)
        self.noise[:] = rng.normal(scale=_NOISE_MARGIN, size=self.noise.shape)
        self.rollout.kept[:_REPLAYED] = _NOISE_KEPT
        self.rollout.fresh[:] = _NOISE_MARGIN * np.sqrt(1 - self.rollout.kept**2)
        self.horizon = self._longest = float(self.noise.shape[1])  # in periods
        self.hard_starts = self._model.reset(self._mixture, rng, _POOL)
        self.hard_noise = rng.standard_normal((_POOL, *self.noise.shape[1:]), np.float32)
        self.fallback, self.least_loss = policy.clone(), math.inf

    def train(self, number: int, rng: np.random.Generator) -> tuple[int, None]:
        """One round. A policy that oscillates has useless gradients and never recovers, so a ruinous one is undone."""
        if number == 0:
            self.actor.weights.copy_(self.policy.weights)
        before = self.actor.weights.clone()
        steps = range(self._steps)[number * _STEPS_A_ROUND :][:_STEPS_A_ROUND]
        drawn = self._model.reset(self._mixture, rng, _RUNS * len(steps))  # together, since NumPy's cost is by the call
        batches = (Starts(*(part[:, at :: len(steps)] for part in drawn)) for at in rng.permutation(len(steps)))
        flown, losses = zip(*map(self.update, steps, batches, repeat(rng)), strict=True)
        early, late = (float(np.mean(half)) for half in (losses[: _STEPS_A_ROUND // 2], losses[-_STEPS_A_ROUND // 2 :]))
        if early < self.least_loss:
            self.least_loss = early
            self.fallback.weights.copy_(before)
        if late > _RUIN_FACTOR * self.least_loss + _RUIN_OFFSET:
            self.actor.weights.copy_(self.fallback.weights)
            self.optimiser.mean.zero_()
            self.rate *= _SLOWDOWN
        return sum(flown), None

    def update(self, step: int, starts: Starts, rng: np.random.Generator) -> tuple[int, float]:
        """Returns the periods flown, and the new runs' mean time in time-outs plus their share that was not soft."""
        replayed = rng.integers(_POOL, size=_REPLAYED)
        for part, hard in zip(starts, self.hard_starts, strict=True):
            part[:, :_REPLAYED] = hard[:, replayed]
        self.noise[:_REPLAYED] = self.hard_noise[replayed]
        runs = self.rollout.fly(starts, math.ceil(self.horizon), rng)
        self.optimiser.step(self.rate * min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / self._steps))
        self.policy.follow(self.actor, _POLYAK)

        worst, slot = np.fmax(runs.terminal_cost, -np.inf).argmax(), rng.integers(_POOL)
        for part, hard in zip(starts, self.hard_starts, strict=True):
            hard[:, slot] = part[:, worst]
        self.hard_noise[slot] = self.noise[worst]
        wanted = _HORIZON_MARGIN * float(np.sort(runs.periods)[int(_HORIZON_QUANTILE * _RUNS)])
        gain = _HORIZON_GROWTH if wanted > self.horizon else _HORIZON_SHRINKAGE
        self.horizon = min(self.horizon + gain * (wanted - self.horizon), self._longest)
        loss = runs.periods / self._model.task.most_periods + ~runs.soft
        return int(runs.periods.sum()), float(loss[_REPLAYED:].mean())
