"""The one closed loop, with a user's simulator in place of the plant and of its actuators' lags."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import Any

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.compiled import Binder, Call, CompiledPeriod, Compiler
from auvdock.simulation.flights import Flights
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import FLYING
from auvdock.simulation.outside.follower import Follower
from auvdock.simulation.period import Period
from auvdock.simulation.updates import Arrays, Update, Vectors
from auvdock.targets.pilot import Pilot


class _ToldPeriod(Period):
    """The state is written into it from outside. So is each observation that `is_told`."""

    def draw(self, scenario: Scenario, seeds: Array) -> tuple[Arrays, Arrays]:
        state, conditions = super().draw(scenario, seeds)
        shape = len(self.task.observations), len(seeds)
        return state | {"told": np.zeros(shape), "is_told": np.zeros(shape)}, conditions

    @property
    def substep(self) -> list[Update]:
        return [self.tick]

    def observe(self, v: Vectors) -> Vectors:
        return {"truth": ca.if_else(v["is_told"], v["told"], super().observe(v)["truth"])}


class _FollowingCompiler(Compiler):
    def __init__(self, task: Task, follower: Follower) -> None:
        super().__init__(task, None, _ToldPeriod)
        self.follower = follower

    def __call__(self, scenario: Scenario) -> CompiledPeriod:
        ours = super().__call__(scenario)
        sense = partial(self._take_readings, ours.sense) if self.follower.layout.has_readings else ours.sense
        return replace(ours, substep=[partial(self._follow, ours)], sense=sense)

    def _follow(self, ours: CompiledPeriod, v: Arrays) -> Call:
        (tick,), layout, seconds = (bind(v) for bind in ours.substep), self.follower.layout, ours.period.seconds
        if not v["t"].size:
            return tick
        x, told, param, t, verdict = (v[name][:, 0] for name in ("x", "told", "param", "t", "verdict"))
        cmd = v["acting" if ours.period.actuators.lagging else "u"][:, 0]
        v["is_told"][layout.observations] = 1
        first, second = len(layout.states), len(layout.states) + len(layout.observations)

        def follow() -> None:
            if verdict[0] == FLYING:  # what a simulator does after contact is no concern of ours
                truth = self.follower.at(t[0] + seconds, cmd)
                x[layout.states], told[layout.observations] = truth[:first], truth[first:second]
                param[layout.parameters] = truth[second:]
            tick()

        return follow

    def _take_readings(self, ours: Binder, v: Arrays) -> Call:
        sense = ours(v)

        def take() -> None:
            sense()  # which also keeps the referee's books
            v["readings"][:, 0], v["missing"][:] = self.follower.take_readings(), 0

        return take


class OutsideLoop(Simulator):
    """Flies one run at a time, since there is one simulator. It is judged at every step of the task's own plant."""

    def __init__(self, task: Task, simulator: Any) -> None:
        super().__init__(task)
        self.follower = Follower(simulator, task)
        self._compile = _FollowingCompiler(task, self.follower)

    def start(self, scenario: Scenario, seed: int) -> tuple[Array, Array]:
        """Resets the simulator, and returns the state and the parameters that it was offered."""
        x, param = (array[:, 0] for array in draws.starts(self.task, scenario, np.array([seed], np.uint64)))
        self.follower.reset(x, param, seed)
        return x, param

    def fly_started(self, pilot: Pilot, scenario: Scenario, seed: int, record: bool) -> Flights:
        with redirect_stdout(sys.stderr), np.errstate(invalid="ignore"):
            return self.fly(pilot, scenario, range(seed, seed + 1), record, watch=True)
