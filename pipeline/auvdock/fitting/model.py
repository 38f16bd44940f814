"""What is fitted: a plant, the readings that a log may have of it, and the numbers that are unknown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.signal import Parameter, Signal, names
from auvdock.core.task import Task
from auvdock.simulation.reduced import states_behind

DELAY = "command_delay"
LEAST_SHARE = 0.01  # of its first guess, for a parameter that cannot be zero
_HORIZONS_A_RUN = 10
_LAG_PRIOR, _DELAY_LIMIT = 0.1, 0.25  # of the horizon


@dataclass(frozen=True)
class Unknown:
    """`value` is its first guess, and `prior` the standard deviation of that. A "condition" differs from log to log."""

    name: str
    value: float
    prior: float
    unit: str = ""
    meaning: str = ""
    low: float = -math.inf
    high: float = math.inf
    kind: Literal["coefficient", "inertia", "condition", "lag", "delay"] = "coefficient"
    actuators: tuple[str, ...] = ()  # of a lag
    absent: float | None = None  # of a term that is only on trial: the value at which it does nothing
    part_of: str | None = None  # the term without which it does nothing

    @classmethod
    def of(cls, parameter: Parameter, prior: float, **fields: Any) -> Self:
        return cls(parameter.name, parameter.value, prior, parameter.unit, parameter.meaning, **fields)


@dataclass(frozen=True)
class Model:
    task: Task
    readings: tuple[Signal, ...]
    measure: Formula  # (x, param, t) to reading
    unknowns: tuple[Unknown, ...]
    horizon: float  # seconds that each prediction looks ahead
    minor: tuple[str, ...] = ()  # readings that need not be predicted well
    finned: bool = False  # whether the first command drives it ahead, and the others steer

    @property
    def influential(self) -> list[str]:
        """The parameters that the readings depend on, at once or through the motion."""
        plant = self.task.plant
        (x, u, param), t = plant.symbols(), ca.SX.sym("t")
        reading = self.measure.function(x, param, t)
        motion = plant.rates.function(x, u, param)[states_behind(plant, x, reading)]
        found = set(ca.jacobian_sparsity(ca.vertcat(reading, motion), param).get_col())
        return [name for at, name in enumerate(names(plant.parameters)) if at in found]

    def reading(self, wanted: Sequence[str]) -> Self:
        """With only these readings, and the unknowns that they depend on."""
        kept = [at for at, name in enumerate(names(self.readings)) if name in wanted]
        roots = self.measure.outputs["reading"]
        measure = self.measure.but(outputs={"reading": [roots[at] for at in kept]})
        model = replace(self, readings=tuple(self.readings[at] for at in kept), measure=measure)
        idle = {*names(self.task.plant.parameters)} - {*model.influential}
        return replace(model, unknowns=tuple(unknown for unknown in self.unknowns if unknown.name not in idle))

    def fixing(self, values: Mapping[str, float]) -> Self:
        """With these unknowns known."""
        plant = self.task.plant
        plant = plant.with_values({name: values[name] for name in names(plant.parameters) if name in values}, {})
        unknowns = tuple(unknown for unknown in self.unknowns if unknown.name not in values)
        return replace(self, task=self.task.model_copy(update={"plant": plant}), unknowns=unknowns)


def any_plant(task: Task, horizon: float | None = None) -> Model:
    """Every parameter that the rates depend on is unknown. A log may have the observations, and the states."""
    plant, horizon = task.plant, horizon or task.timeout / _HORIZONS_A_RUN
    (x, u, param), t = plant.symbols(), ca.SX.sym("t")
    rates = plant.rates.function(x, u, param)
    unknowns = []
    for parameter, symbol in zip(plant.parameters, ca.vertsplit(param), strict=False):
        if ca.depends_on(rates, symbol):
            # One that is not a mere factor, such as a mass, may not pass through zero.
            value, is_factor = parameter.value, ca.is_linear(rates, symbol)
            bound = {"low" if value > 0 else "high": LEAST_SHARE * value} if value and not is_factor else {}
            unknowns.append(Unknown.of(parameter, abs(value) or 1.0, **bound))
    unknowns += [lag(task, f"lags.{name}", [name], horizon) for name in names(task.commands)]
    others = [at for at, state in enumerate(plant.states) if state.name not in names(task.observations)]
    reading = ca.vertcat(task.observe.function(x, param, t), *(x[at] for at in others))
    measure = Formula.trace({"x": x, "param": param, "t": t}, {"reading": reading})
    readings = (*task.observations, *(plant.states[at] for at in others))
    return Model(task, readings, measure, (*unknowns, delay(horizon)), horizon)


def lag(task: Task, name: str, actuators: Sequence[str], horizon: float) -> Unknown:
    value = next(command.lag for command in task.commands if command.name in actuators)
    meaning = f"time constant of {', '.join(actuators)}"
    prior = max(value, _LAG_PRIOR * horizon)
    return Unknown(name, value, prior, "s", meaning, low=0, kind="lag", actuators=tuple(actuators))


def delay(horizon: float) -> Unknown:
    most, meaning = _DELAY_LIMIT * horizon, "from a command's time in the log to its effect"
    return Unknown(DELAY, 0.0, _LAG_PRIOR * horizon, "s", meaning, -most, most, "delay")
