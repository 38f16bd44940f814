"""Thrust allocation: from the forces and moments that a law wants to the command of each thruster."""

from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, clip, column
from auvdock.core.record import Array
from auvdock.core.signal import Actuator
from auvdock.design.allocation import Allocation
from auvdock.problems.marine.fittings import Thruster, wrench

AXES = ("surge", "sway", "heave", "roll", "pitch", "yaw")
_NEEDED, _OPTIONAL = (0, 1, 2, 5), (3, 4)  # a vehicle that cannot roll or pitch itself is left to its ballast
_WEAKEST = 0.02  # singular value of the thrusters' matrix that counts as control, in N or N m a newton


class ThrustAllocation(Allocation):
    """By the pseudo-inverse, with each thruster weighted by its strength. `axes` are those that it can drive."""

    def __init__(self, thrusters: Mapping[str, Thruster], gains: Sequence[float], useful: Array) -> None:
        self._thrusters, self._useful = list(thrusters.values()), useful
        self._most = np.array([min(abs(each.thrust(limit)) for limit in each.limits) for each in self._thrusters])
        if one_way := [name for name, most in zip(thrusters, self._most, strict=True) if most <= 0]:
            raise BadInput(f"the thruster {one_way[0]} must push both ways")
        matrix = np.array([wrench(each.position, each.direction) for each in self._thrusters]).T * gains
        self.axes: list[int] = []
        for axis in (*_NEEDED, *_OPTIONAL):
            if np.linalg.matrix_rank(matrix[[*self.axes, axis]], _WEAKEST) > len(self.axes):
                self.axes = sorted([*self.axes, axis])
            elif axis in _NEEDED:
                raise BadInput(f"these thrusters cannot drive {AXES[axis]} on its own, which keeping station needs")
        self._matrix = matrix[self.axes]
        self._inverse = (self._most[:, None] * np.linalg.pinv(self._matrix * self._most)).round(9)

    @property
    def efforts(self) -> list[Actuator]:
        """The most of each force and moment on its own, or as much as is `useful` if that is less."""
        most = np.minimum(1 / (np.abs(self._inverse) / self._most[:, None]).max(axis=0), self._useful[self.axes])
        return [Actuator(name=AXES[axis], low=-size, high=size) for axis, size in zip(self.axes, most, strict=True)]

    def of(self, commands: Symbol) -> Symbol:
        """The efforts that these commands give."""
        return self._matrix @ column([each.thrust(commands[at]) for at, each in enumerate(self._thrusters)])

    def commands(self, efforts: Symbol) -> Symbol:
        """The moments come first. The force keeps its direction, and shrinks to what they leave of the thrusters."""
        turning = clip(self._inverse[:, 3:] @ efforts[3:], -self._most, self._most)
        pushing = self._inverse[:, :3] @ efforts[:3]
        room = ca.fmax(self._most - ca.sign(pushing) * turning, 1e-3 * self._most)
        thrusts = turning + pushing / ca.fmax(ca.mmax(ca.fabs(pushing) / room), 1)
        return column([each.command(thrusts[at]) for at, each in enumerate(self._thrusters)])
