"""The pattern that a mission flies: to one of two circles that touch the axis, round it, and down the axis."""

import math
from dataclasses import dataclass

import casadi as ca

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, clip, wrapped
from auvdock.core.plant import Named
from auvdock.problems.sea.handling import Handling
from auvdock.problems.sea.settings import Funnel, Rules

_JOIN_IN_TURN_RADII = 2.2
_LEAD = 0.8  # s ahead, from where it takes its course, since a turn takes time to build up
_SLOW_IN_ESCAPES, _OF_THE_WINDOW = 1.3, 0.87
_HARDEST_TURN = 0.7  # rad: the most that the virtual dock's axis lies off the heading
_CLIMB = 0.5  # of the height: the most that the virtual dock lies above or below
_ORBIT_STIFFNESS = 2.0  # draws a vehicle that is inside its circle back out to it


@dataclass(frozen=True)
class Pattern:
    dock: Funnel
    rules: Rules
    handling: Handling

    def __post_init__(self) -> None:
        if not self.dock.structure_radius < self.height < self.rules.highest:
            radius = self.dock.structure_radius
            raise BadInput(f"mission.height must be above the structure, {radius:g} m, and below mission.highest")
        if self.join_distance < (least := round(2 * self.handling.escape_distance, 1)):
            raise BadInput(f"mission.join_distance must be {least:g} m at least, for this vehicle to go round in time")

    @property
    def join_distance(self) -> float:
        """From the mouth to where the circles touch the axis."""
        handling = self.handling
        least = handling.escape_distance + max(
            handling.turn_radius, handling.flat_out["u"] ** 2 / (3 * handling.braking)
        )
        return self.rules.join_distance or round(max(_JOIN_IN_TURN_RADII * self.handling.turn_radius, least), 1)

    @property
    def height(self) -> float:
        """Above the axis, at which it homes."""
        return self.rules.height or self.dock.structure_radius + 1

    @property
    def patience(self) -> float:
        """Seconds of circling, or of one approach, that count as a failed try."""
        return round(max(math.tau * self.handling.turn_radius, 2 * self.farthest_start) / self.handling.cruise)

    @property
    def slow_from(self) -> float:
        """From this distance on it keeps `final_speed`, which brings more fixes while it can still go round."""
        return round(_SLOW_IN_ESCAPES * self.handling.escape_distance, 1)

    @property
    def final_speed(self) -> float:
        slowest, fastest = self.dock.entry_speed
        return slowest + _OF_THE_WINDOW * (fastest - slowest)

    @property
    def steerable_speeds(self) -> tuple[float, float]:
        """The upper half of the dock's window. Below that, a current sets the vehicle aside faster than it closes."""
        slowest, fastest = self.dock.entry_speed
        return (slowest + fastest) / 2, fastest

    @property
    def virtual_distance(self) -> float:
        """Of the dock that a law is shown while it homes: too far for it to think of braking."""
        return 1.25 * self.farthest_start

    # An approach may start within these.
    steepest_start = 0.8  # rad off the axis

    @property
    def farthest_start(self) -> float:
        return self.join_distance + 0.75 * self.handling.turn_radius

    @property
    def widest_start(self) -> float:
        return 0.45 * self.handling.turn_radius


def braking_curve(speed: Symbol, distance: Symbol, braking: Symbol) -> Symbol:
    """The speed from which a vehicle can brake to this one within this distance."""
    return ca.sqrt(speed**2 + 2 * braking * ca.fmax(distance, 0))


def to_the_circle(obs: Named, side: Symbol, join_distance: Symbol, radius: Symbol) -> tuple[Symbol, Symbol]:
    """The distance from the centre of the circle on this `side`, and the course along a tangent to it and round it."""
    along = obs["x_r"] - _LEAD * obs["x_dot"] - join_distance
    across = obs["y_r"] - _LEAD * obs["y_dot"] + side * radius
    distance = ca.sqrt(along**2 + across**2)
    outside = ca.sqrt(ca.fmax(distance**2 - radius**2, 0)) - _ORBIT_STIFFNESS * ca.fmax(radius - distance, 0)
    return distance, ca.atan2(across, along) - side * ca.atan2(radius, outside)


def virtual_dock(obs: Named, turn: Symbol, distance: Symbol, height: Symbol) -> dict[str, Symbol]:
    """The observations of a dock that is `distance` ahead at `height`, with its axis through the nose.

    A law that heads for it turns by `turn` from its heading, and holds that height.
    """
    turn = clip(wrapped(turn), -_HARDEST_TURN, _HARDEST_TURN)
    cos, sin = ca.cos(turn - obs["psi_r"]), ca.sin(turn - obs["psi_r"])
    velocity = {"x_dot": cos * obs["x_dot"] + sin * obs["y_dot"], "y_dot": cos * obs["y_dot"] - sin * obs["x_dot"]}
    place = {
        "x_r": distance,
        "y_r": 0,
        "z_r": clip(obs["z_r"] - height, -_CLIMB * height, _CLIMB * height),
        "psi_r": turn,
    }
    return {**obs, **place, **velocity}
