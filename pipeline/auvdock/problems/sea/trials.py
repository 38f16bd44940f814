"""A few runs of the plant under a simple law on the truth, with nothing to end them."""

from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name, names
from auvdock.core.task import Task
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.period import Period


class Flown(NamedTuple):
    states: dict[str, Array]  # by name, period and run
    truths: dict[str, Array]
    end: Array

    def until(self, done: Array, what: str) -> Array:
        """The distance along the approach that each run takes."""
        if not done.any(axis=0).all():
            raise BadInput(f"the vehicle cannot {what} soon enough for a mission; check its fins and its motor")
        to_go = self.truths["x_r"]
        return np.asarray(to_go[0] - to_go[done.argmax(axis=0), np.arange(done.shape[1])])


class Trials:
    def __init__(self, task: Task, scenario: Scenario, runs: int) -> None:
        self._task = task = task.but(sensors={}, scenarios={"trial": scenario}, required={})
        self._period = period = Period(task, [scenario])
        self._state, self._conditions = period.start(scenario, TRAINING_SEEDS + np.arange(runs))
        cmd = ca.SX.sym("cmd", len(task.commands))
        self._step = ca.Function("step", [period.state, period.conditions, cmd], [period.step(cmd).state])

    def fly(self, law: Callable[..., Symbol], seconds: float, *given: Array, after: Flown | None = None) -> Flown:
        """From the start, or on from another flight. `law` takes the truth, and its run's part of `given`."""
        task, period, own = self._task, self._period, [ca.SX.sym("given") for _ in given]
        truth = period.observe(period.symbols)["truth"]
        cmd = column(law(by_name(task.observations, truth), *own))
        decide = ca.Function("decide", [period.state, period.conditions, *own], [cmd, truth])
        state, states, truths = after.end if after else self._state, [], []
        for _ in range(int(task.periods_in(seconds))):
            cmd, seen = decide(state, self._conditions, *(values[None] for values in given))
            states.append(state)
            truths.append(seen.full())
            state = self._step(state, self._conditions, cmd).full()
        signals = (task.plant.states, states), (task.observations, truths)
        flown, observed = (dict(zip(names(of), np.swapaxes(rows, 0, 1), strict=False)) for of, rows in signals)
        return Flown(flown, observed, state)


def without_the_start(task: Task) -> Scenario:
    """The vehicles and the water of the hardest scenario, from trim at the origin."""
    hardest, states = task.scenario(task.hardest), names(task.plant.states)
    currents = {name: polar for name, polar in hardest.polar.items() if polar.of[0] not in states}
    return Scenario(scale=hardest.scale, offset=hardest.offset, polar=currents, delay=hardest.delay, lag=hardest.lag)
