"""A sensor's fault: when it strikes, and for how long."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.record import Array
from auvdock.core.scenario import Fault, Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation import draws

SETTINGS = 5  # rows of `FaultModel.conditions`
_ROUNDING = 1e-9


def samples_by(period: Symbol, pace: Symbol) -> Symbol:
    """The number, from 0, of the latest sample in this period, at `pace` samples a period."""
    floor = ca.floor if isinstance(period, ca.SX) else np.floor
    return floor(period * pace + _ROUNDING)


def threshold(chance: float) -> float:
    """What a standard normal number falls below with this chance."""
    return NormalDist().inv_cdf(chance) if 0 < chance < 1 else math.copysign(math.inf, chance - 0.5)


def between(normal: Symbol, low: Symbol, high: Symbol) -> Symbol:
    """A uniform number in this range, from a standard normal one."""
    return low + (high - low) * ((1 + ca.erf(normal / math.sqrt(2))) / 2)


@dataclass(frozen=True)
class FaultModel:
    """What is compiled of a `Fault`. Its state is the number of periods for which it will still last."""

    name: str
    kind: str
    channels: tuple[int, ...]
    when: tuple[tuple[int, float, float], ...]  # true observations, and their ranges

    @classmethod
    def of(cls, task: Task, name: str, fault: Fault) -> "FaultModel":
        read, struck = names(task.readings), set(fault.observations)
        struck |= {s.name for key in struck & task.sensors.keys() for s in task.sensors[key].signals(key)}
        channels = tuple(at for at, reading in enumerate(read) if not struck or reading in struck)
        when = tuple((names(task.observations).index(key), *span) for key, span in fault.when.items())
        return cls(name, fault.kind, channels, when)

    @property
    def noise_positions(self) -> list[int]:
        """One number for whether it strikes, and for an outlier one more a reading."""
        first = draws.stream(f"noise of {self.name}")
        return list(range(first, first + 1 + len(self.channels) * (self.kind == "outlier")))

    def conditions(self, task: Task, scenario: Scenario, seeds: Array, pace: Array) -> Array:
        """The period in which it strikes, its length in periods, its threshold, and the range of its size."""
        fault = scenario.faults.get(self.name)
        if fault is None or self != self.of(task, self.name, fault):
            return draws.same([-1, 0, threshold(0), 0, 0], seeds)
        never = (-task.period, -task.period)
        at, lasts = task.periods_in(draws.uniform(seeds, draws.stream(self.name), [fault.at or never, fault.lasts]))
        if self.kind == "outlier" and fault.at:  # it spoils a sample, so it waits for the slowest sensor's next
            slowest = pace[list(self.channels)].min()
            at = np.ceil((samples_by(at - 1, slowest) + 1) / slowest - _ROUNDING)
        fixed = draws.same([threshold(fault.chance), *(fault.size or (0, 0))], seeds)
        return np.vstack([at, np.maximum(lasts, 1), fixed])

    def is_met(self, truth: Symbol) -> Symbol:
        """Whether the truth is as `when` says."""
        return math.prod((low <= truth[at]) * (truth[at] <= high) for at, low, high in self.when) if self.when else 0

    def step(
        self, left: Symbol, count: Symbol, conditions: Symbol, noise: Symbol, triggered: Symbol, silent: Symbol
    ) -> tuple[Symbol, Symbol, Symbol]:
        """The next state, whether it is active in period `count`, and an outlier's size on each of its channels.

        An outlier that strikes once spoils a reading, so it waits while all of its own are `silent`.
        """
        at, lasts, below, low, high = ca.vertsplit(conditions)
        left = ca.if_else(ca.logic_or(ca.logic_or(count == at, noise[0] < below), triggered), lasts, left)
        waits = math.prod(silent[at] for at in self.channels) * (below < -1e9) if self.kind == "outlier" else 0
        return ca.fmax(left - (1 - waits), 0), left > 0, between(noise[1:, 0], low, high)
