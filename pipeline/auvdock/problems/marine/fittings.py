"""Fins and thrusters that are given by where they are. Each brings coefficients that start with its name."""

import math
from itertools import pairwise
from typing import Annotated, Self

import casadi as ca
import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from auvdock.core.formula import Symbol, clip
from auvdock.core.plant import Named
from auvdock.core.record import Array, Record
from auvdock.core.signal import Actuator, Parameter
from auvdock.problems.marine.motion import signed_square, vector
from auvdock.problems.marine.terms import DENSITY, require_radians
from auvdock.problems.marine.water import stalled

MOST_FITTINGS, MOST_POINTS = 16, 64
_FARTHEST = 20.0  # m; more is millimetres
_DEAD_BAND_RAMP = 0.01  # of the greatest thrust: allocation crosses a dead band over this, and does not jump it


def _in_metres(point: tuple[float, ...]) -> tuple[float, ...]:
    if max(map(abs, point)) > _FARTHEST:
        raise ValueError(f"a position is in metres, {_FARTHEST:g} at most")
    return point


def _of_length_one(direction: tuple[float, ...]) -> tuple[float, ...]:
    if not (length := math.hypot(*direction)):
        raise ValueError("a direction cannot be all zeros")
    return tuple(entry / length for entry in direction)


Point = Annotated[tuple[FiniteFloat, FiniteFloat, FiniteFloat], AfterValidator(_in_metres)]
Direction = Annotated[tuple[FiniteFloat, FiniteFloat, FiniteFloat], AfterValidator(_of_length_one)]
Name = Annotated[str, Field(pattern="^[a-z][a-z0-9_]{0,23}$")]


def wrench(position: tuple[float, ...], direction: tuple[float, ...]) -> Array:
    """The forces and moments of one newton."""
    return np.hstack([direction, np.cross(position, direction)])


class Surface(Record):
    """A fin that lies along the hull. It lifts by its deflection less the angle of the flow where it is."""

    position: Point
    lift: Direction  # in which a positive deflection pushes
    area: FiniteFloat = Field(gt=0, le=_FARTHEST)
    lift_slope: FiniteFloat = Field(default=3.0, gt=0)  # per radian
    drag_slope: FiniteFloat | None = Field(default=None, ge=0)  # per square radian of deflection; by default the same
    stall: FiniteFloat | None = Field(default=None, gt=0)
    stalled: FiniteFloat = Field(default=0.0, le=1)  # the share of the lift slope that is left
    deflection: dict[Name, FiniteFloat] = {}  # radians for each of a command; a fixed fin has none

    @model_validator(mode="after")
    def _refuse_degrees(self) -> Self:
        require_radians("stall", self.stall or 0)
        return self

    def parameters(self, name: str) -> list[Parameter]:
        pressure, drag = DENSITY / 2 * self.area, self.lift_slope if self.drag_slope is None else self.drag_slope
        table = {
            "lift": (pressure * self.lift_slope, "kg/m", "lift"),
            "drag": (pressure * drag, "kg/m", "drag from its deflection"),
        }
        if self.stall:
            table["stall"] = (self.stall, "rad", "angle of attack at which it stalls")
            table["stalled"] = (self.stalled, "", "share of its lift slope that it keeps when stalled")
        return [
            Parameter(name=f"{name}_{part}", value=value, unit=unit, meaning=f"fin {name}: {meaning}")
            for part, (value, unit, meaning) in table.items()
        ]

    def forces(self, name: str, s: Named, commands: Named, c: Named) -> Symbol:
        u, across = s["u"], wrench(self.position, self.lift)
        angle = sum(share * commands[command] for command, share in self.deflection.items())
        loading = ca.fabs(u) * (u * angle - ca.dot(across, vector(s, *"uvwpqr")))
        if self.stall:
            loading = stalled(loading, c[f"{name}_stall"] * u * u, c[f"{name}_stalled"])
        drag = c[f"{name}_drag"] * signed_square(u) * angle**2
        return c[f"{name}_lift"] * loading * ca.DM(across) - drag * ca.DM(wrench(self.position, (1, 0, 0)))


class Thruster(Record):
    """Its command is its thrust in newtons, or what its `table` turns into that."""

    position: Point
    direction: Direction  # of a positive thrust
    high: FiniteFloat | None = None  # of the command; by default where the table ends
    low: FiniteFloat | None = None  # by default where the table starts, or minus `high`
    table: tuple[tuple[FiniteFloat, FiniteFloat], ...] = Field(default=(), max_length=MOST_POINTS)  # command, newtons
    lag: FiniteFloat = Field(default=0.0, ge=0)
    slew: float = Field(default=math.inf, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.table and self.high is None:
            raise ValueError("a thruster needs `high`, its greatest thrust in newtons, or a `table`")
        if len(self.table) == 1 or any(a[0] >= b[0] or a[1] > b[1] for a, b in pairwise(self.table)):
            raise ValueError("a table is pairs of command and thrust, in which commands rise and thrusts never fall")
        low, high = self.limits
        if not (self.thrust(low) <= 0 < self.thrust(high)):
            raise ValueError(f"between its limits, {low:g} and {high:g}, a thruster must both stop and push")
        return self

    @property
    def limits(self) -> tuple[float, float]:
        high = self.table[-1][0] if self.high is None else self.high
        least = self.table[0][0] if self.table else -high
        return least if self.low is None else self.low, high

    @property
    def neutral(self) -> float:
        """The command of no thrust, in the middle of any dead band."""
        return float(clip(self.command(0), *self.limits))

    def thrust(self, command: Symbol) -> Symbol:
        return _interpolated(command, *zip(*self.table, strict=True)) if self.table else command

    def command(self, thrust: Symbol) -> Symbol:
        """The inverse of `thrust`."""
        if not self.table:
            return thrust
        commands, thrusts = np.array(self.table).T
        for level in np.unique(thrusts):
            if len(flat := np.flatnonzero(thrusts == level)) > 1:
                nearest = np.abs(thrusts[thrusts != level] - level).min()
                thrusts[flat] += min(_DEAD_BAND_RAMP * thrusts[-1], nearest / 3) * np.linspace(-1, 1, len(flat))
        return _interpolated(thrust, tuple(thrusts.tolist()), tuple(commands.tolist()))

    def actuator(self, name: str) -> Actuator:
        (low, high), along = self.limits, ", ".join(f"{entry + 0:.2g}" for entry in self.direction)
        meaning = f"thruster, {'rising' if self.table else 'positive'} along ({along}) in body axes"
        unit = "" if self.table else "N"
        return Actuator(name=name, unit=unit, low=low, high=high, meaning=meaning, lag=self.lag, slew=self.slew)

    def parameters(self, name: str) -> list[Parameter]:
        return [Parameter(name=f"{name}_gain", value=1, meaning=f"thruster {name}: share of its stated thrust")]

    def forces(self, name: str, s: Named, commands: Named, c: Named) -> Symbol:
        return c[f"{name}_gain"] * self.thrust(commands[name]) * ca.DM(wrench(self.position, self.direction))


Surfaces = Annotated[dict[Name, Surface], Field(max_length=MOST_FITTINGS)]
Thrusters = Annotated[dict[Name, Thruster], Field(max_length=MOST_FITTINGS)]


def _interpolated(x: Symbol, xs: tuple[float, ...], ys: tuple[float, ...]) -> Symbol:
    """Linear between the points, and level beyond them."""
    segments = pairwise(zip(xs, ys, strict=True))
    return ys[0] + sum((y1 - y0) / (x1 - x0) * (clip(x, x0, x1) - x0) for (x0, y0), (x1, y1) in segments if y1 != y0)
