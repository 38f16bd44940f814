"""From a command to the plant's input: limits and slew, a delay of whole periods, and a first-order lag."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import Actuator
from auvdock.core.task import Task
from auvdock.simulation.draws import same
from auvdock.simulation.updates import Arrays, Vectors, choose


def reach(actuator: Actuator, last: Symbol, seconds: Symbol) -> tuple[Symbol, Symbol]:
    """The lowest and the highest command that can follow `last` after this time."""
    if math.isinf(actuator.slew):
        return actuator.low, actuator.high
    return ca.fmax(actuator.low, last - actuator.slew * seconds), ca.fmin(actuator.high, last + actuator.slew * seconds)


def limited(task: Task, wanted: Symbol, last: Symbol) -> Symbol:
    """The commands nearest to `wanted` that can follow `last` a period later. NaN stays NaN."""
    commands = []
    for at, actuator in enumerate(task.commands):
        low, high = reach(actuator, last[at], task.period)
        commands.append(ca.if_else(wanted[at] < low, low, ca.if_else(wanted[at] > high, high, wanted[at])))
    return column(commands)


def lags(task: Task, scenario: Scenario) -> Array:
    return np.array([scenario.lag.get(command.name, command.lag) for command in task.commands])


def closure(time_constants: Array, substep: float) -> Array:
    """The share of the gap to its command that each actuator closes in half a substep."""
    return np.asarray(1 - np.exp(-substep / 2 / np.maximum(time_constants, 1e-300)))


def lagged(acting: Symbol, u: Symbol, time_constants: Array) -> tuple[Symbol, Symbol]:
    """The lag in continuous time: the plant's input, and the rate of `u`. `Actuators.settle` is its exact solution."""
    felt = column([u[at] if lag else acting[at] for at, lag in enumerate(time_constants)])
    return felt, (acting - u) / np.where(time_constants, time_constants, 1)


class Actuators:
    """The actuators of any of `scenarios`. `sent` is the latest commands, newest first, and `u` the plant's input."""

    def __init__(self, task: Task, scenarios: Sequence[Scenario], substep: float) -> None:
        self._task, self._substep = task, substep
        self.longest_delay = max(scenario.delay for scenario in scenarios)
        self.lagging = any(lags(task, scenario).any() for scenario in scenarios)
        self.structure = self.longest_delay, self.lagging

    def state(self, seeds: Array) -> Arrays:
        handover = self._task.handover
        sent = {"sent": same(handover * max(1, self.longest_delay), seeds)}
        return sent | ({"u": same(handover, seeds)} if self.lagging else {})

    def conditions(self, scenario: Scenario, seeds: Array) -> Arrays:
        closures = closure(lags(self._task, scenario), self._substep)
        return {"delay": same([scenario.delay], seeds), "closure": same(closures, seeds)}

    def send(self, v: Vectors) -> Vectors:
        """Limits `cmd`, puts it in the delay line, and takes out the command that acts in this period."""
        earlier = ca.vertsplit(v["sent"], len(self._task.commands))
        line = [limited(self._task, v["cmd"], earlier[0]), *earlier]
        acting = choose(v["delay"], line[: self.longest_delay + 1])
        return {"sent": ca.vertcat(*line[:-1]), "acting" if self.lagging else "u": acting}

    def settle(self, v: Vectors) -> Vectors:
        """Half a substep of the lag."""
        return {"u": v["u"] + v["closure"] * (v["acting"] - v["u"])}
