"""What the ROV's laws know of it: its model, how fast it can answer, and its motion in its own axes."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.record import Array
from auvdock.problems.marine.body import mass_matrix
from auvdock.problems.marine.motion import rotation, vector
from auvdock.problems.marine.vehicle import Vehicle
from auvdock.problems.rov.allocation import ThrustAllocation

OFFSETS, ANGLES = ("x_r", "y_r", "z_r"), ("phi_r", "theta_r", "psi_r")
VELOCITY, RATES = ("x_dot", "y_dot", "z_dot"), ("p", "q", "r")
_USEFUL_TURN = 0.5  # rad: the most angular acceleration that a law asks for, times the square of the dead time
_SPEEDS = np.geomspace(0.01, 6, 200)  # among which the top speed is sought


@dataclass(frozen=True)
class Hovering:
    vehicle: Vehicle
    plant: Plant
    period: float

    @cached_property
    def allocation(self) -> ThrustAllocation:
        """Thrusters can spin a light vehicle far faster than a law can follow, so a law gets only part of that."""
        c, thrusters = self.vehicle.coefficients, self.vehicle.thrusters
        useful = np.hstack([np.full(3, np.inf), self.mass.diagonal()[3:] * _USEFUL_TURN / self.dead_time**2])
        allocation = ThrustAllocation(thrusters, [c.get(f"{name}_gain", 1) for name in thrusters], useful)
        if abs(c["W_minus_B"]) >= (most := allocation.efforts[2].high):
            raise BadInput(f"the thrusters give {most:.3g} N in heave, too little for W_minus_B = {c['W_minus_B']:g}")
        return allocation

    @property
    def neutral(self) -> list[float]:
        return [thruster.neutral for thruster in self.vehicle.thrusters.values()]

    @property
    def mass(self) -> Array:
        """With the added mass."""
        return np.asarray(ca.evalf(mass_matrix(self.vehicle.coefficients)).full())

    @property
    def dead_time(self) -> float:
        """From a reading until the thrust has answered it, if commands act a period late."""
        return 1.5 * self.period + max(thruster.lag for thruster in self.plant.inputs)

    @property
    def top_speeds(self) -> list[float]:
        """In surge, sway and heave, roughly."""
        c, speeds = self.vehicle.coefficients, []
        for force, axis, effort in zip("XYZ", "uvw", self.allocation.efforts, strict=False):
            quadratic = c.get(f"{force}_{axis * 2}", 0) + c.get(f"{force}_strip", 0) * c.get("length", 0)
            drags = -(c.get(f"{force}_{axis}", 0) + quadratic * _SPEEDS) * _SPEEDS
            speeds.append(float(_SPEEDS[drags <= effort.high].max(initial=_SPEEDS[0])))
        return speeds

    def acceleration(self, angles: Symbol, velocity: Symbol, commands: Symbol) -> Symbol:
        """Of the model in still water, in body axes."""
        state = column([0, 0, 0, angles, velocity])
        return self.plant.rates.function(state, commands, self.plant.nominal)[6:]


def attitude(obs: Named) -> Symbol:
    """From the body's axes to the station's."""
    return rotation({name.removesuffix("_r"): -obs[name] for name in ANGLES})


def body_velocity(obs: Named) -> Symbol:
    """Over the ground, with the rates of turn."""
    return column([attitude(obs).T @ vector(obs, *VELOCITY), vector(obs, *RATES)])


def shortened(offset: Symbol, most: Symbol) -> Symbol:
    """A vector in the same direction, whose length is `most` at most."""
    return offset * (most / ca.sqrt(ca.fmax(ca.sumsqr(offset), most**2)))
