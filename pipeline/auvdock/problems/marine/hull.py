"""A first model of a torpedo-shaped vehicle from its mass, length and diameter, by the textbook estimates."""

import math
from collections.abc import Collection
from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.record import Record
from auvdock.problems.marine.terms import ADDED_MASSES, DENSITY, GRAVITY, Coefficients

_LEAST_SLENDERNESS, _FULLNESS = 2.0, (0.15, 1.5)  # the latter is the mass over that of a cylinder of water
# Lengths are in diameters, areas in their squares, and places along the hull in its length.
_METACENTRIC_HEIGHT = 0.1
_ADDED_ROLL, _ROLL_DAMPING_RATIO = 0.3, 0.2  # the first is a share of the hull's inertia
_AXIAL_DRAG, _CROSS_FLOW_DRAG = 0.3, 1.1  # on the frontal area, and on the side area of each strip
_BODY_LIFT, _BODY_LIFT_AT = 1.2, -0.15  # per radian, after Hoerner
_FIN_AREA, _FIN_LIFT, _FINS_AT = 0.35, 2.5, -0.42  # of a pair
_PROPELLER, _THRUST, _NO_THRUST_AT, _ASTERN, _SPIN_UP = 0.7, 0.4, 1.1, 0.8, 0.5  # diameter, K_T, advance ratio, -, s


class Hull(Record):
    mass: FiniteFloat = Field(gt=0)  # with any water that floods it
    length: FiniteFloat = Field(gt=0)
    diameter: FiniteFloat = Field(gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.length < _LEAST_SLENDERNESS * self.diameter:
            raise ValueError(
                f"a length of {self.length:g} m and a diameter of {self.diameter:g} m are no torpedo's; check their"
                ' units, or for a vehicle that hovers use problem = "rov"'
            )
        water = DENSITY * math.pi / 4 * self.diameter * self.diameter * self.length
        if not _FULLNESS[0] * water <= self.mass <= _FULLNESS[1] * water:
            raise ValueError(
                f"a cylinder of that size displaces {water:.3g} kg, so {self.mass:g} kg cannot be nearly neutral;"
                " the mass is in kg, and the length and the diameter are in metres"
            )
        return self

    def estimates(self, given: Coefficients, placed: Collection[str]) -> dict[str, float]:
        """What goes with the coefficients `given`. A fin's command that is `placed` moves a surface of the user's."""
        c = self._body(given) | self._propeller()
        c["X_uu"] = -DENSITY / 2 * _AXIAL_DRAG * math.pi / 4 * self.diameter**2
        c |= self._plane(given, "ZM", "wq", "ds", -1, "delta_s" not in placed)
        return c | self._plane(given, "YN", "vr", "dr", 1, "delta_r" not in placed)

    def _body(self, given: Coefficients) -> dict[str, float]:
        """A prolate spheroid that floats level."""
        m, z_g = self.mass, given.get("z_g", _METACENTRIC_HEIGHT * self.diameter)
        roll, pitch = m * self.diameter**2 / 10, m * (self.length**2 + self.diameter**2) / 20
        along, across, turning = lamb_factors(self.diameter / self.length)
        added = (along * m, across * m, across * m, _ADDED_ROLL * roll, turning * pitch, turning * pitch)
        c = {"m": m, "W": m * GRAVITY, "W_minus_B": 0.0, "z_g": z_g}
        c |= {"I_xx": roll + m * z_g**2, "I_yy": pitch + m * z_g**2, "I_zz": pitch}
        c |= {name: -mass for name, mass in zip(ADDED_MASSES, added, strict=True)}
        return c | {"K_p": -2 * _ROLL_DAMPING_RATIO * math.sqrt(c["W"] * abs(z_g) * (c["I_xx"] - c["K_pdot"]))}

    def _propeller(self) -> dict[str, float]:
        diameter = _PROPELLER * self.diameter
        thrust = _THRUST * DENSITY * diameter**4 / math.tau**2
        falling = -thrust * math.tau / (_NO_THRUST_AT * diameter)
        return {"T_nn": thrust, "T_un": falling, "T_astern": _ASTERN, "tau_n": _SPIN_UP}

    def _plane(
        self, given: Coefficients, forces: str, velocities: str, fin: str, sense: int, finned: bool
    ) -> dict[str, float]:
        """Drag and lift in one plane. At x along the hull, the slip is the origin's plus `sense` x times the rate."""
        (force, moment), (slip, rate), pressure = tuple(forces), tuple(velocities), DENSITY / 2 * self.diameter**2
        strip, lumped = -DENSITY / 2 * _CROSS_FLOW_DRAG * self.diameter, (f"{force}_{slip * 2}", f"{moment}_{rate * 2}")
        c = {"length": self.length, f"{force}_strip": strip}
        if given.keys() & lumped and f"{force}_strip" not in given:  # strips would count the same drag again
            c = dict(zip(lumped, (strip * self.length, strip * self.length**4 / 32), strict=True))
        lifts = [(pressure * _BODY_LIFT, sense * _BODY_LIFT_AT * self.length)]
        if finned:
            x, names = given.get("x_fins", _FINS_AT * self.length), (f"{force}_uu{fin}", f"{moment}_uu{fin}")
            arm = sense * x
            lift = given[names[1]] / arm if names[1] in given and arm else sense * pressure * _FIN_AREA * _FIN_LIFT
            lift = given.get(names[0], lift)
            arm = given[names[1]] / lift if names[1] in given and lift else arm
            c |= {names[0]: lift, names[1]: lift * arm, f"X_uu{fin}{fin}": -abs(lift), "x_fins": x}
            lifts.append((abs(lift), arm))
        terms = {f"{force}_u{slip}": 0, f"{force}_u{rate}": 1, f"{moment}_u{slip}": 1, f"{moment}_u{rate}": 2}
        return c | {name: -sum(lift * arm**power for lift, arm in lifts) for name, power in terms.items()}


def lamb_factors(thickness: float) -> tuple[float, float, float]:
    """The added masses of a prolate spheroid along and across its axis, and in pitch, as shares of the water's."""
    squared = 1 - thickness**2  # of the eccentricity
    logarithm = math.atanh(math.sqrt(squared)) / math.sqrt(squared)
    alpha = 2 * thickness**2 / squared * (logarithm - 1)
    beta = (1 - thickness**2 * logarithm) / squared
    turning = squared**2 * (beta - alpha) / ((2 - squared) * (2 * squared - (2 - squared) * (beta - alpha)))
    return alpha / (2 - alpha), beta / (2 - beta), turning
