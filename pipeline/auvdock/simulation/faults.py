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
    return NormalDist().inv_cdf(chance) if chance else -math.inf


@dataclass(frozen=True)
class FaultModel:
    """What is compiled of a `Fault`. Its state is the number of periods for which it will still last."""

    name: str
    kind: str
    channels: tuple[int, ...]

    @classmethod
    def of(cls, task: Task, name: str, fault: Fault) -> "FaultModel":
        observed = names(task.observations)
        return cls(name, fault.kind, tuple(sorted({*map(observed.index, fault.observations or observed)})))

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

    def step(self, left: Symbol, count: Symbol, conditions: Symbol, noise: Symbol) -> tuple[Symbol, Symbol, Symbol]:
        """The next state, whether it is active in period `count`, and an outlier's size on each of its channels."""
        at, lasts, below, low, high = ca.vertsplit(conditions)
        left = ca.if_else(ca.logic_or(count == at, noise[0] < below), lasts, left)
        shares = (1 + ca.erf(noise[1:, 0] / math.sqrt(2))) / 2
        return ca.fmax(left - 1, 0), left > 0, low + (high - low) * shares
