"""The period as evaluation flies it: compiled update by update, with the referee's bookkeeping added."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name, ranges
from auvdock.core.task import Task
from auvdock.simulation.outcomes import FLYING, judge
from auvdock.simulation.period import Period
from auvdock.simulation.updates import Arrays, Kernel, Update, Vectors

COMPILING = threading.Lock()  # CasADi must not build expressions in two threads
Call = Callable[[], None]
Binder = Callable[[Arrays], Call]
# Given x, u and param, one column a run, returns a call that moves x on by one step of the plant, in place.
Integrator = Callable[[Array, Array, Array], Call]


@dataclass(frozen=True)
class CompiledPeriod:
    period: Period
    sizes: dict[str, int]  # of its vectors and the referee's
    send: Binder
    substep: list[Binder]  # the last moves the clock on, observes and judges
    sense: Binder


class Compiler:
    """Compiles the plant once, and the actuators and the sensors once for each structure that scenarios give them."""

    def __init__(self, task: Task, integrator: Integrator | None, period: type[Period] = Period) -> None:
        self._task, self._integrator, self._period = task, integrator, period
        self._kernels: dict[object, Binder] = {}
        self._periods: dict[str, CompiledPeriod] = {}

    def __call__(self, scenario: Scenario) -> CompiledPeriod:
        with COMPILING:
            if (key := scenario.model_dump_json()) not in self._periods:
                self._periods[key] = self._compile(scenario)
            return self._periods[key]

    def _compile(self, scenario: Scenario) -> CompiledPeriod:
        period = self._period(self._task, [scenario])
        actuators, sensors, integrator = period.actuators, period.sensors, self._integrator
        added = {"verdict": 2 + len(self._task.observations), "travel": 1, "distance": 1}
        symbols = period.symbols | {name: ca.SX.sym(name, size) for name, size in added.items()}

        def kernel(updates: list[Update], structure: object = None) -> Binder:
            key = updates[0].__name__, structure
            if key not in self._kernels:
                self._kernels[key] = Kernel(updates, symbols).bind
            return self._kernels[key]

        def binder(update: Update) -> Binder:
            if update == period.integrate and integrator:
                return lambda v: integrator(v["x"], v["u"], v["param"])
            return kernel([update, self._judge] if update == period.tick else [update])

        send = kernel([self._add_travel, actuators.send], actuators.structure)
        sense = kernel([self._measure_distance, sensors.sense], sensors.structure)
        return CompiledPeriod(period, period.sizes | added, send, list(map(binder, period.substep)), sense)

    def _judge(self, v: Vectors) -> Vectors:
        """The verdict is the outcome, the time and the truth. It stays as it is once the run has ended."""
        now = ca.vertcat(judge(self._task, v["truth"], v["t"]), v["t"], v["truth"])
        return {"verdict": ca.if_else(v["verdict"][0] == FLYING, now, v["verdict"])}

    def _add_travel(self, v: Vectors) -> Vectors:
        size = np.abs(ranges(self._task.commands)).max(axis=0)
        return {"travel": v["travel"] + ca.sum1(ca.fabs(v["cmd"] - v["sent"][: len(size)]) / size)}

    def _measure_distance(self, v: Vectors) -> Vectors:
        """Of the truth from the goal's centre, in half-widths."""
        goal = self._task.goal
        return {"distance": ca.sqrt(goal.squared_norm(goal.offsets(by_name(self._task.observations, v["truth"]))))}
