"""A marine vehicle, after Fossen's Handbook of Marine Craft Hydrodynamics and Motion Control.

    M dv/dt + C(v) v + D(v) v + g(eta) = tau

A vehicle has the terms that its coefficients name, and the others cost nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import casadi as ca

from auvdock.core.elimination import solved
from auvdock.core.formula import Symbol
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import Actuator, Parameter, Signal
from auvdock.problems.marine import body, propeller, water
from auvdock.problems.marine.fittings import Surface, Thruster
from auvdock.problems.marine.motion import CURRENTS, IN_SPACE, PROPELLER, STATES, VELOCITIES, kinematics, or_zero
from auvdock.problems.marine.terms import Coefficients, described, forces_of

_UNCERTAIN = ("Y_strip", "Z_strip", "T_nn", "T_un"), ("_lift", "_drag", "_gain")  # names, and endings of a fitting's


@dataclass(frozen=True)
class Vehicle:
    coefficients: Coefficients  # these may also set those that its fittings bring
    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    thrusters: Mapping[str, Thruster] = field(default_factory=dict)
    derives_coriolis: bool = True  # of the added mass. If not, terms such as X_wq and M_uw hold it.
    meanings: Mapping[str, str] = field(default_factory=dict)  # that say more than a coefficient's name does

    @property
    def fittings(self) -> list[tuple[str, Surface | Thruster]]:
        return [*self.surfaces.items(), *self.thrusters.items()]

    @property
    def parameters(self) -> list[Parameter]:
        given = self.coefficients
        own = [
            Parameter(name=name, value=value, unit=about[0], meaning=self.meanings.get(name, about[1]))
            for name, value in given.items()
            if (about := described(name))
        ]
        brought = (parameter for name, fitting in self.fittings for parameter in fitting.parameters(name))
        return [*own, *(parameter.but(value=given.get(parameter.name, parameter.value)) for parameter in brought)]

    @property
    def uncertain(self) -> list[str]:
        """Its drags, lifts and thrusts."""
        (named, endings), listed = _UNCERTAIN, [parameter.name for parameter in self.parameters]
        return [*forces_of(self.coefficients), *(name for name in listed if name in named or name.endswith(endings))]

    def plant(self, actuators: Sequence[Actuator], step: float, moving: Sequence[str] = IN_SPACE) -> Plant:
        """`actuators` are its motor and the commands of its fins; each thruster adds its own.

        The body's states that are not `moving` are held at zero.
        """
        states = [state for state in STATES if state.name in moving] + self._propeller_states()
        free = [at for at, name in enumerate(VELOCITIES) if name in moving]

        def rates(x: Named, u: Named, p: Named) -> list[Symbol]:
            s, commands, c = or_zero(x), or_zero(u), dict(p)
            accelerations = ca.vertsplit(solved(body.mass_matrix(c)[free, free], self._forces(s, commands, c)[free]))
            named = kinematics(s, or_zero(c)) | dict(zip((VELOCITIES[at] for at in free), accelerations, strict=True))
            if "n" in x:
                named["n"] = propeller.motor_rate(s, u, c)
            if "u_p" in x:
                named["u_p"] = propeller.flow_rate(s, c)
            return [named[name] for name in x]

        inputs = [*actuators, *(thruster.actuator(name) for name, thruster in self.thrusters.items())]
        currents = [current for axis, current in CURRENTS.items() if axis in moving]
        return Plant.define(states, inputs, rates, [*self.parameters, *currents], step)

    def _propeller_states(self) -> list[Signal]:
        return [state for state, needs in ((PROPELLER, "T_nn"), (propeller.FLOW, "m_f")) if needs in self.coefficients]

    def _forces(self, s: Named, commands: Named, c: Named) -> Symbol:
        forces = body.rigid_coriolis(s, c) + body.restoring(s, c) + propeller.propeller_forces(s, c)
        forces += water.listed_forces(s, commands, c, self.derives_coriolis) + water.cross_flow(s, c)
        if self.derives_coriolis:
            forces += body.added_coriolis(s, c)
        return sum((fitting.forces(name, s, commands, c) for name, fitting in self.fittings), forces)
