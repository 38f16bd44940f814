"""Validation runs: the same ones every time, and never ones that were trained on."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from auvdock.core.record import Array
from auvdock.design.learning.environment import Environment, VectorEnvironment
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.threads import Threads
from auvdock.simulation.outcomes import FLYING, SOFT, is_docked

Act = Callable[[Array], Array]  # from a network's outputs to the environment's actions

_FEWEST_RUNS, _MOST_RUNS = 128, 32_768
_RUNS_A_BATCH = 512  # which stays in the cache, and seldom waits for a run that times out
_RUNS_A_LOOK, _CLEARLY = 4096, 3  # between two chances to stop short; and standard errors
_EFFORT = 0.1  # a long validation flies at most this share of the periods that training did
_HARD, _MISS = 12, 15  # what a hard dock and a run that does not dock cost, in time-outs


class Score(NamedTuple):
    docked: float
    soft: float
    cost: float  # the mean time of a run, in time-outs


def validate(
    environment: Environment,
    policy: Perceptron,
    act: Act,
    seed: int,
    runs: int,
    threads: Threads,
    rival: float = math.inf,
) -> Score:
    """It stops short once the cost is clearly above the `rival` one."""

    def flight(first: int) -> Callable[[], Array]:
        rng, count = np.random.default_rng([seed, first, 1]), min(_RUNS_A_BATCH, runs - first)
        envs = VectorEnvironment(environment, [(environment.curriculum.target, 1.0)], count, rng)
        return partial(_fly, envs, policy, act, rng)

    task, flown = environment.task, list[Array]()
    for first in range(0, runs, _RUNS_A_LOOK):
        flown += threads.run([*map(flight, range(first, min(first + _RUNS_A_LOOK, runs), _RUNS_A_BATCH))])
        outcome, periods = np.hstack(flown)
        soft, docked = outcome == SOFT, is_docked(task, outcome)
        cost = np.select([soft, docked], [periods / task.most_periods, _HARD], _MISS)
        if cost.mean() - _CLEARLY * cost.std() / math.sqrt(len(cost)) > rival:
            break
    return Score(float(docked.mean()), float(soft.mean()), float(cost.mean()))


def _fly(envs: VectorEnvironment, policy: Perceptron, act: Act, rng: np.random.Generator) -> Array:
    """Each run's outcome, above its periods."""
    runs = envs.features.shape[1]
    network, outcome, periods = Pass(policy, runs), np.full(runs, FLYING), np.zeros(runs)
    while (flying := outcome == FLYING).any():
        _, latest = envs.step(act(network.forward(envs.features).numpy()), rng)
        outcome[flying] = latest[flying]
        periods += flying
    return np.vstack([outcome, periods])


class Selection:
    """Keeps the best of the policies that it is shown."""

    saved = ("best", "least_cost", "runs")

    def __init__(self, environment: Environment, policy: Perceptron, act: Act, seed: int) -> None:
        self._environment, self._act, self._seed, self._threads = environment, act, seed, Threads()
        self.best, self.least_cost, self.runs = policy.clone(), math.inf, _FEWEST_RUNS

    def score(self, policy: Perceptron, runs: int, rival: float = math.inf) -> Score:
        return validate(self._environment, policy, self._act, self._seed, runs, self._threads, rival)

    def consider(self, policy: Perceptron) -> Score:
        score = self.score(policy, self.runs, self.least_cost)
        if score.cost <= self.least_cost:
            self.least_cost = score.cost
            self.best.weights.copy_(policy.weights)
        return score

    def lengthen(self, periods_trained: int, rivals: list[Perceptron]) -> None:
        """Late policies are close, and it takes many runs to tell them apart. The best so far may have been lucky."""
        affordable = int(_EFFORT * periods_trained / self._environment.task.most_periods)
        self.runs, self.least_cost = min(2 * _FEWEST_RUNS + affordable, _MOST_RUNS), math.inf
        for policy in (self.best, *rivals):
            self.consider(policy)
