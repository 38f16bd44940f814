"""What the controller sees, what it must achieve, and under which conditions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import casadi as ca
import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.equations import equations
from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula, Symbol
from auvdock.core.goal import Goal, Limit
from auvdock.core.plant import Named, Plant
from auvdock.core.record import Array, Record
from auvdock.core.scenario import Scenario
from auvdock.core.sensor import Sensor
from auvdock.core.signal import Actuator, Signal, by_name, names, require_distinct
from auvdock.core.station import Station
from auvdock.core.symbols import read_by
from auvdock.core.task_checks import require_coherent

MOST_SENSORS = 20
USUAL_SHARE = 0.99  # of soft docks, that makes a controller ready


class Task(Record):
    """A run docks when it enters `goal` before `timeout` with no hazard met, and none of `bounds` out of its range.

    The dock is soft if every limit of `soft` holds at that moment. All are judged on the true observation. A controller
    reads the observations themselves, or else the `sensors`, from which a filter then estimates them.
    """

    name: str
    plant: Plant
    period: FiniteFloat = Field(gt=0)
    timeout: FiniteFloat = Field(gt=0)
    observations: tuple[Signal, ...]
    observe: Formula  # (x, param, t) to obs
    goal: Goal
    bounds: tuple[str, ...]
    soft: tuple[Limit, ...] = ()
    hazards: Formula | None = None  # obs to one condition for each other way to fail, under its name
    sensors: dict[str, Sensor] = Field(default={}, max_length=MOST_SENSORS)
    estimated: tuple[str, ...] | None = None  # parameters that the filter estimates; by default those with an offset
    start: tuple[FiniteFloat, ...]  # the state, where a scenario does not draw it
    handover: tuple[FiniteFloat, ...]  # the actuators when the controller takes over
    safe: tuple[FiniteFloat, ...]  # the command when observations are lost
    hold: Formula  # obs to cmd, after arrival
    station: Station | None = None  # if nothing but the controller holds the vehicle then
    stop: Formula  # obs to cmd, after giving up
    ride_through: FiniteFloat = Field(default=1.0, ge=0)  # seconds without an observation before the safe command
    scenarios: dict[str, Scenario] = Field(min_length=1)  # from mildest to hardest; learners train on the last
    required: dict[str, float]  # scenario to the share of soft docks that makes a controller ready
    stresses: dict[str, tuple[str, ...]] = {}  # parameters whose offsets a robustness sweep scales together

    @classmethod
    def define(
        cls,
        name: str,
        plant: Plant,
        *,
        scenarios: Mapping[str, Scenario],
        observations: Sequence[Signal] | None = None,
        observe: Callable[[Named, Named, Symbol], Sequence[Symbol]] = lambda x, p, t: list(x.values()),
        hold: Callable[[Named], Sequence[Symbol]] | None = None,
        stop: Callable[[Named], Sequence[Symbol]] | None = None,
        hazards: Callable[[Named], Named] | None = None,
        **fields: Any,
    ) -> Self:
        """A task from functions of named CasADi symbols. `fields` must give `goal`, `period` and `timeout`.

        By default the controller sees the state, fails outside its ranges, rests at a command of zero, and is ready
        at 99% in the last scenario.
        """
        observations = observations or plant.states
        require_distinct("observations", observations)
        x, _, param = plant.symbols()
        t, obs = ca.SX.sym("t"), ca.SX.sym("obs", len(observations))
        rest = _rest(plant.inputs, fields.get("safe"))
        safe = list(fields.get("safe", rest))
        named = by_name(plant.states, x), by_name(plant.parameters, param)
        seen = equations("observe", observe, observations, *named, t)
        held, stopped = (
            equations(what, law, plant.inputs, by_name(observations, obs)) if law else safe
            for what, law in (("hold", hold), ("stop", stop))
        )
        defaults = {
            "bounds": names(observations),
            "start": [0.0] * len(plant.states),
            "handover": rest,
            "safe": rest,
            "required": dict.fromkeys(list(scenarios)[-1:], USUAL_SHARE),
        }
        given = {
            "name": name,
            "plant": plant,
            "scenarios": scenarios,
            "observations": observations,
            "observe": Formula.trace({"x": x, "param": param, "t": t}, {"obs": seen}),
            "hold": Formula.trace({"obs": obs}, {"cmd": held}),
            "stop": Formula.trace({"obs": obs}, {"cmd": stopped}),
        }
        if hazards:
            given["hazards"] = Formula.trace({"obs": obs}, hazards(by_name(observations, obs)))
        return cls.parse(defaults | given | fields)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_coherent(self)
        return self

    @property
    def commands(self) -> tuple[Actuator, ...]:
        return self.plant.inputs

    @property
    def readings(self) -> tuple[Signal, ...]:
        """What a controller gets as `obs`."""
        sensed = (signal for name, sensor in self.sensors.items() for signal in sensor.signals(name))
        return tuple(sensed) or self.observations

    @property
    def goal_states(self) -> list[int]:
        """Those on which the goal depends: for a vehicle, its pose."""
        x, _, param = self.plant.symbols()
        in_goal = [at for at, name in enumerate(names(self.observations)) if name in self.goal.spans]
        return read_by(self.observe.function(x, param, ca.SX.sym("t"))[in_goal], x)

    @property
    def substeps(self) -> int:
        return round(self.period / self.plant.step)

    @property
    def most_periods(self) -> int:
        return int(self.periods_in(self.timeout))

    def periods_in(self, seconds: Array | float) -> Array:
        """Rounded up to whole periods."""
        return np.asarray(np.ceil(seconds / self.period - 1e-9))

    @property
    def hardest(self) -> str:
        return list(self.scenarios)[-1]

    @property
    def greatest_noise(self) -> list[float]:
        """Of each observation, over the scenarios."""
        return [max(at.noise.get(name, 0.0) for at in self.scenarios.values()) for name in names(self.observations)]

    def by_chance(self, scenario: Scenario) -> bool:
        """Whether two runs of it can differ, by its own doing or by the sensors'."""
        sensors = (each.without_errors() if scenario.exact_sensors else each for each in self.sensors.values())
        return scenario.by_chance or any(sensor.by_chance for sensor in sensors)

    def scenario(self, name: str) -> Scenario:
        require_known("scenario", [name], self.scenarios)
        return self.scenarios[name]


def _rest(commands: Sequence[Actuator], safe: Sequence[float] | None) -> list[float]:
    """Zero for each command that can be zero, and `safe` for the others: their nearest limit may be full astern."""
    offset = [command for command in commands if not command.low <= 0 <= command.high]
    if offset and (safe is None or len(safe) != len(commands)):
        raise BadInput(
            f"{offset[0].name} is limited to {offset[0].low:g} to {offset[0].high:g}, so zero cannot be its rest; give"
            f" `safe`, the command that stops the plant, with one value for each of: {', '.join(names(commands))}"
        )
    return [safe[at] if safe and command in offset else 0.0 for at, command in enumerate(commands)]
