"""Steps a user's simulator at its own rate, and gives its truth at any time between two of its steps."""

import inspect
import math
from numbers import Real
from typing import Any

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.outside.loading import failure, users_code
from auvdock.simulation.outside.reports import Layout

_OFFERED = ("start", "parameters", "seed")
_MOST_STEPS_A_PERIOD = 10_000


class Follower:
    layout: Layout

    def __init__(self, simulator: Any, task: Task) -> None:
        self._simulator, self._task, self._commands = simulator, task, names(task.commands)
        self.takes, self.dt = _arguments(simulator), _step_length(simulator, task.period)
        self.samples: list[Array] = []  # of this run, one a step
        self._seed = 0

    def reset(self, start: Array, parameters: Array, seed: int) -> None:
        plant, self._seed = self._task.plant, seed
        offered = {
            "start": dict(zip(names(plant.states), start.tolist(), strict=True)),
            "parameters": dict(zip(names(plant.parameters), parameters.tolist(), strict=True)),
            "seed": seed,
        }
        with users_code(f"reset, with seed {seed}"):
            report = self._simulator.reset(**{name: offered[name] for name in self.takes})
        if not self.samples:
            self.layout = Layout(self._task, report)
        self.samples = [self.layout.vector(report, "reset")]
        self._slope = np.zeros_like(self.samples[0])
        if not (finite := np.isfinite(self.samples[0])).all():
            raise BadInput(
                f"the simulator's reset gave no finite {self.layout.names[finite.argmin()]}, with seed {seed}"
            )
        self._readings = self.layout.readings(report, "reset")

    def at(self, t: float, cmd: Array) -> Array:
        """The truth, in the order of the layout. The simulator is stepped with `cmd` until it has come that far."""
        while (ahead := (len(self.samples) - 1) * self.dt - t) < -1e-6 * self.dt:
            self.step(cmd)
        return np.asarray(self.samples[-1] - ahead * self._slope)

    def take_readings(self) -> Array:
        """The latest of each since the last call."""
        readings, self._readings = self._readings, np.full_like(self._readings, np.nan)
        return readings

    def step(self, cmd: Array) -> None:
        try:
            report = self._simulator.step(dict(zip(self._commands, cmd.tolist(), strict=True)))
        except (Exception, SystemExit) as error:
            raise failure(error, f"step, at {(len(self.samples) - 1) * self.dt:g} s with seed {self._seed}") from error
        now, angles = self.layout.vector(report, "step"), self.layout.angles
        change = now - self.samples[-1]
        change[angles] = wrapped(change[angles])
        self._slope = change / self.dt
        self.samples.append(now)
        if self.layout.has_readings:
            new = self.layout.readings(report, "step")
            self._readings = np.where(np.isnan(new), self._readings, new)


def _arguments(simulator: Any) -> list[str]:
    """Those of `_OFFERED` that its reset takes."""
    taken = inspect.signature(simulator.reset).parameters.values()
    named = [one for one in taken if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    if other := [one.name for one in named if one.name not in _OFFERED and one.default is one.empty]:
        raise BadInput(f"the simulator's reset may take {', '.join(_OFFERED)}, by those names, but not {other[0]}")
    takes_all = any(one.kind is one.VAR_KEYWORD for one in taken)
    return [name for name in _OFFERED if takes_all or name in (one.name for one in named)]


def _step_length(simulator: Any, period: float) -> float:
    dt = getattr(simulator, "dt", period)
    steps = period / float(dt) if isinstance(dt, Real) and float(dt) > 0 else 0
    if not (1 <= round(steps) <= _MOST_STEPS_A_PERIOD and math.isclose(steps, round(steps), rel_tol=1e-6)):
        raise BadInput(
            f"the simulator's dt is {dt!r}; the controller's period, {period:g} s, must be from 1 to "
            f"{_MOST_STEPS_A_PERIOD:,} whole steps of it"
        )
    return period / round(steps)
