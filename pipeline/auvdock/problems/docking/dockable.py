"""A vehicle as the docking tasks need it, whoever wrote its equations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.plant import Plant
from auvdock.core.signal import Actuator, Parameter, names
from auvdock.problems.docking.propulsion import Propulsion

FINS = {"delta_s": ("sternplane", "q"), "delta_r": ("rudder", "r")}  # and the rate that each drives
USUAL_CRUISE = 0.4  # of the motor's limit
_DOCK = (
    Parameter(name="dock_speed", value=0, unit="m/s", meaning="speed at which the dock is towed along the approach"),
    Parameter(name="dock_heave", value=0, unit="m", meaning="amplitude of the dock's heave"),
    Parameter(name="dock_frequency", value=0, unit="rad/s", meaning="frequency of the dock's heave"),
    Parameter(name="dock_phase", value=0, unit="rad", meaning="phase of the dock's heave at the start"),
)
_TRIAL_SECONDS, _TRIAL_DEFLECTION = 0.5, 0.5  # the latter is a share of the limit


@dataclass(frozen=True)
class Dockable:
    """The plant has a marine vehicle's states and currents. Its inputs are the motor, the fins, and then any others."""

    plant: Plant
    propulsion: Propulsion
    rest: Sequence[float]  # the commands that do least
    uncertain: Sequence[str]  # the parameters that `rough` scales
    notes: Sequence[str] = ()

    @property
    def planar(self) -> bool:
        return "y" not in names(self.plant.states)

    @property
    def has_propeller(self) -> bool:
        return "n" in names(self.plant.states)

    @property
    def fins(self) -> tuple[Actuator, ...]:
        return self.plant.inputs[1 : 2 if self.planar else 3]

    @property
    def start(self) -> list[float]:
        return [self.propulsion.trim.get(name, 0.0) for name in names(self.plant.states)]

    @property
    def coefficients(self) -> Mapping[str, float]:
        return {parameter.name: parameter.value for parameter in self.plant.parameters}

    def commands(self, *first: Symbol) -> list[Symbol]:
        """These, and the others at rest."""
        return [*first, *self.rest[len(first) :]]

    @cached_property
    def signs(self) -> tuple[int, ...]:
        """1 for a sternplane that dives or a rudder that turns to port when it is positive, and else -1.

        They are tried in flight, since a fin may act through a servo's state.
        """
        plant, signs = self.plant, []
        x, u, _ = plant.symbols()
        step = ca.Function("step", [x, u], [plant.rk4(x, u, plant.nominal, plant.step)])
        fly = step.fold(max(2, round(_TRIAL_SECONDS / plant.step)))
        for at, fin in enumerate(self.fins, start=1):
            rate, turns = FINS[fin.name][1], []
            for limit in (fin.low, fin.high):
                command = self.commands(self.propulsion.cruise)
                command[at] = _TRIAL_DEFLECTION * limit
                turns.append(float(fly(self.start, command)[names(plant.states).index(rate)]))
            signs.append((turns[0] > turns[1]) - (turns[0] < turns[1]))
        if idle := [fin.name for fin, sign in zip(self.fins, signs, strict=True) if not sign]:
            causes = " and ".join(f"{name} turns nothing, so there is no {FINS[name][0]}," for name in idle)
            raise BadInput(f'{causes} but this problem steers by fins; for thrusters alone, use problem = "rov"')
        return tuple(signs)


def with_dock(plant: Plant) -> Plant:
    """The dock's motion is in the plant's parameters, so that a scenario can draw it."""
    parameters = (*plant.parameters, *(added for added in _DOCK if added.name not in names(plant.parameters)))
    rates = plant.rates.but(inputs=plant.rates.inputs | {"param": len(parameters)})
    return plant.but(parameters=parameters, rates=rates)
