"""The period, compiled update by update, and many runs moving through it side by side."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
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
    send: Binder
    substep: list[Binder]  # the last moves the clock on, observes and judges
    sense: Binder


class Compiler:
    """Compiles the plant and the referee once, and the actuators and sensors once for each structure."""

    def __init__(self, task: Task, integrator: Integrator | None) -> None:
        self._task, self._integrator = task, integrator
        self._kernels: dict[object, Binder] = {}
        self._periods: dict[str, CompiledPeriod] = {}

    def __call__(self, scenario: Scenario) -> CompiledPeriod:
        with COMPILING:
            if (key := scenario.model_dump_json()) not in self._periods:
                self._periods[key] = self._compile(scenario)
            return self._periods[key]

    def _compile(self, scenario: Scenario) -> CompiledPeriod:
        period = Period(self._task, [scenario])
        actuators, sensors, integrator = period.actuators, period.sensors, self._integrator
        symbols = period.symbols | {"verdict": ca.SX.sym("verdict", 2 + len(self._task.observations))}

        def kernel(structure: object, *updates: Update) -> Binder:
            key = updates[0].__name__, structure
            if key not in self._kernels:
                self._kernels[key] = Kernel(updates, symbols).bind
            return self._kernels[key]

        def binder(update: Update) -> Binder:
            if update == period.integrate and integrator:
                return lambda v: integrator(v["x"], v["u"], v["param"])
            return kernel(None, update, self._referee) if update == period.tick else kernel(None, update)

        send, sense = kernel(actuators.structure, actuators.send), kernel(sensors.structure, sensors.sense)
        return CompiledPeriod(period, send, list(map(binder, period.substep)), sense)

    def _referee(self, v: Vectors) -> Vectors:
        """The verdict is the outcome, the time and the truth. It stays as it is once the run has ended."""
        now = ca.vertcat(judge(self._task, v["truth"], v["t"]), v["t"], v["truth"])
        return {"verdict": ca.if_else(v["verdict"][0] == FLYING, now, v["verdict"])}


class Fleet:
    """`v` has the period's vectors, with one column for each of `runs`. `periods` is how many each has flown."""

    def __init__(self, compiled: CompiledPeriod, v: Arrays, runs: Array, seeds: Array, periods: Array) -> None:
        self._compiled, self.v, self.runs, self.seeds, self.periods = compiled, v, runs, seeds, periods
        self._sense = compiled.sense(v)

    @classmethod
    def launch(cls, compiled: CompiledPeriod, scenario: Scenario, seeds: Array) -> "Fleet":
        period, count = compiled.period, len(seeds)
        state, conditions = period.draw(scenario, seeds)
        v = {name: np.zeros((size, count)) for name, size in period.sizes.items()} | state | conditions
        v["verdict"] = np.full((2 + len(v["truth"]), count), float(FLYING))
        v["t"] -= period.seconds  # so that one tick judges the start itself
        compiled.substep[-1](v)()
        return cls(compiled, v, np.arange(count), seeds, np.zeros(count, int))

    @property
    def flying(self) -> Array:
        return np.asarray(self.v["verdict"][0] == FLYING)

    def only(self, kept: Array) -> "Fleet":
        """A copy of the columns where `kept` is true."""
        v = {name: array.compress(kept, axis=1) for name, array in self.v.items()}
        return Fleet(self._compiled, v, self.runs[kept], self.seeds[kept], self.periods[kept])

    def store(self, other: "Fleet", columns: Array) -> None:
        """Takes the state of some of the columns of a fleet that was made from this one."""
        runs = other.runs[columns]
        self.periods[runs] = other.periods[columns]
        for name in (*self._compiled.period.state_names, "truth", "verdict"):
            self.v[name][:, runs] = other.v[name][:, columns]

    def read(self) -> Array:
        """This period's readings as the controller gets them, one row a run."""
        if len(self.v["noise"]):
            self._compiled.period.sensors.draw_noise(self.seeds, self.periods, self.v["noise"])
        self._sense()
        self.periods += 1
        with np.errstate(over="ignore"):
            return np.where(self.v["missing"], np.nan, self.v["readings"]).T.astype(np.float32, order="C")

    def advance(self) -> None:
        """One period under the commands in `v["cmd"]`."""
        for call in self._calls:
            call()

    @cached_property
    def _calls(self) -> list[Call]:
        compiled = self._compiled
        return [compiled.send(self.v), *[bind(self.v) for bind in compiled.substep] * compiled.period.substeps]
