"""Runs that depart from their scenario, in many ways at once, side by side in one fleet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.actuators import closure, lags
from auvdock.simulation.updates import Arrays

_LINE = 8  # delay lines come in multiples of this many periods, so that few are compiled


@dataclass(frozen=True)
class Perturbation:
    """The controller is told none of it. Where a size varies, each run takes the `position` of its seed."""

    values: Mapping[str, float] = field(default_factory=dict)  # parameters, in place of what the scenario draws
    factor: Mapping[str, float] = field(default_factory=dict)  # parameters, times from 1 / this to this
    lag: Mapping[str, float] = field(default_factory=dict)  # actuators, slower by from 0 to this many seconds
    gain: Mapping[str, float] = field(default_factory=dict)  # on what actuators do, after their limits
    delay: float = 0.0  # periods added to the scenario's


def position(seeds: Array) -> Array:
    """Uniform from 0 to 1."""
    return np.asarray(draws.uniform(seeds, draws.stream("perturbation"), [(0, 1)])[0])


@dataclass(frozen=True)
class Perturbed:
    """A fleet's runs in equal parts, one for each of `perturbations`."""

    task: Task
    scenario: Scenario
    perturbations: Sequence[Perturbation]

    @property
    def structure(self) -> Scenario:
        """The scenario to compile: it has room for the longest delay, and lags if any is added."""
        longest = self.scenario.delay + math.ceil(max(each.delay for each in self.perturbations))
        lag = {name: 1.0 for each in self.perturbations for name in each.lag}
        changes = {"delay": _LINE * math.ceil((longest + 2) / _LINE), "lag": self.scenario.lag | lag}
        return self.scenario.model_copy(update=changes)

    def apply(self, v: Arrays, seeds: Array) -> None:
        """Changes the conditions that were drawn, and adds those that `distort` reads."""
        task, shares = self.task, position(seeds)
        rest = [0 if at.low <= 0 <= at.high else safe for at, safe in zip(task.commands, task.safe, strict=True)]
        v["rest"], v["gain"] = draws.same(rest, seeds), np.ones_like(v["cmd"])
        time_constants = draws.same(lags(task, self.scenario), seeds)
        parameters = dict(zip(names(task.plant.parameters), v["param"], strict=True))
        parts = np.split(np.arange(len(seeds)), len(self.perturbations))
        for runs, perturbation in zip(parts, self.perturbations, strict=True):
            for name, value in perturbation.values.items():
                parameters[name][runs] = value
            for name, factor in perturbation.factor.items():
                parameters[name][runs] *= factor ** (2 * shares[runs] - 1)
            for at, name in enumerate(names(task.commands)):
                time_constants[at, runs] += perturbation.lag.get(name, 0) * shares[runs]
                v["gain"][at, runs] = perturbation.gain.get(name, 1)
            v["delay"][0, runs] = self.scenario.delay + perturbation.delay
        v["closure"] = closure(time_constants, task.plant.step)


def distort(v: Arrays, acting: Array) -> None:
    """Sets the commands that act in this period. A fraction of a period's delay blends two, with the same impulse."""
    line = v["sent"].reshape(-1, *acting.shape)
    fraction, whole = np.modf(v["delay"])
    newer, older = (np.take_along_axis(line, whole.astype(int)[None] + late, axis=0)[0] for late in (0, 1))
    acting[:] = v["rest"] + v["gain"] * (newer + fraction * (older - newer) - v["rest"])
