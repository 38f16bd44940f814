"""The names that a coefficient may have, and what each means. Those of forces follow the SNAME notation."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from auvdock.core.errors import BadInput

Coefficients = Mapping[str, float]

GRAVITY, DENSITY = 9.81, 1025.0  # of sea water
FORCES = "XYZKMN"
FINS = {"ds": "delta_s", "dr": "delta_r"}
ADDED_MASSES = ("X_udot", "Y_vdot", "Z_wdot", "K_pdot", "M_qdot", "N_rdot")
LINEAR_DRAGS = ("X_u", "Y_v", "Z_w", "K_p", "M_q", "N_r")
QUADRATIC_DRAGS = ("X_uu", "Y_vv", "Z_ww", "K_pp", "M_qq", "N_rr")

# name: (unit, meaning)
_IN_PLANE = {
    "m": ("kg", "mass"),
    "W": ("N", "weight"),
    "W_minus_B": ("N", "weight less buoyancy; negative floats"),
    "x_g": ("m", "centre of gravity ahead of the origin"),
    "z_g": ("m", "centre of gravity below the origin"),
    "x_b": ("m", "centre of buoyancy ahead of the origin"),
    "z_b": ("m", "centre of buoyancy below the origin"),
    "I_yy": ("kg m^2", "inertia in pitch"),
    "length": ("m", "over which the strips lie, centred on the origin"),
    "Z_strip": ("kg/m^2", "cross-flow drag in heave of each metre of hull"),
    "x_fins": ("m", "where the fins meet the flow that stalls them, ahead of the origin"),
    "ds_stall": ("rad", "angle of attack at which the sternplane stalls"),
    "ds_stalled": ("", "share of its lift slope that the stalled sternplane keeps"),
    "X_astern": ("kg/m", "drag that is added to X_uu while going astern"),
    "T_nn": ("kg m", "thrust"),
    "T_un": ("kg", "change of thrust with speed, ahead"),
    "T_astern": ("", "thrust astern, as a share of that ahead"),
    "tau_p": ("", "thrust deduction"),
    "tau_n": ("s", "time constant of the propeller's speed"),
    "Q_nn": ("kg m^2", "propeller torque"),
    "K_n": ("kg m^2/s", "motor damping"),
    "J_m": ("kg m^2", "motor inertia"),
    "m_f": ("kg", "mass of the propeller's control volume"),
    "w_p": ("", "wake fraction"),
    "d_l": ("kg/s", "linear damping of the propeller's flow"),
    "d_q": ("kg/m", "quadratic damping of the propeller's flow"),
}
_OUT_OF_PLANE = {
    "y_g": ("m", "centre of gravity to starboard of the origin"),
    "y_b": ("m", "centre of buoyancy to starboard of the origin"),
    "I_xx": ("kg m^2", "inertia in roll"),
    "I_zz": ("kg m^2", "inertia in yaw"),
    **{f"I_{a}{b}": ("kg m^2", f"product of inertia, the integral of {a} {b} dm") for a, b in ("xy", "xz", "yz")},
    "Y_strip": ("kg/m^2", "cross-flow drag in sway of each metre of hull"),
    "dr_stall": ("rad", "angle of attack at which the rudder stalls"),
    "dr_stalled": ("", "share of its lift slope that the stalled rudder keeps"),
    "Q_un": ("kg m", "change of the propeller's roll moment with speed, ahead"),
}
NAMED = _IN_PLANE | _OUT_OF_PLANE

_TERM = re.compile(r"([XYZKMN])_([uvwpqr]dot|[uvwpqr]{1,2}|uu(?:ds|dr|dsds|drdr))")
_AXES = dict(zip(FORCES, ("surge", "sway", "heave", "roll", "pitch", "yaw"), strict=True))


class Term(NamedTuple):
    """A force or a moment that is proportional to the product of its `factors`, such as Z_uw or M_uuds."""

    force: str
    factors: tuple[str, ...]  # velocities and fins; for an added mass, a velocity and "dot"

    @property
    def is_added_mass(self) -> bool:
        return "dot" in self.factors

    @property
    def unit(self) -> str:
        metres = 1 + (self.force in "KMN") - sum(factor in ("u", "v", "w") for factor in self.factors)
        return "kg" + {-1: "/m", 0: "", 1: " m", 2: " m^2"}[metres] + "/s" * (len(self.factors) == 1)

    @property
    def meaning(self) -> str:
        if self.is_added_mass:
            return f"added mass in {_AXES[self.force]}, from the rate of {self.factors[0]}"
        cause = " ".join(FINS.get(factor, factor) for factor in self.factors)
        return f"{_AXES[self.force]} {'moment' if self.force in 'KMN' else 'force'} from {cause}"


def term(name: str) -> Term | None:
    match = _TERM.fullmatch(name)
    return Term(match[1], tuple(re.findall("dot|d[sr]|.", match[2]))) if match else None


def is_added_mass(name: str) -> bool:
    return bool((found := term(name)) and found.is_added_mass)


def forces_of(c: Mapping[str, object]) -> dict[str, Term]:
    """The terms of damping, lift and fins among these coefficients."""
    return {name: found for name in c if (found := term(name)) and not found.is_added_mass}


def described(name: str) -> tuple[str, str] | None:
    """The unit and the meaning, if it is a coefficient."""
    stem = name.removesuffix("_fade")
    if not (found := term(stem)):
        return NAMED.get(name)
    if stem == name:
        return found.unit, found.meaning
    return None if found.is_added_mass else ("s/m", f"{stem} fades by the exponential of this times the speed")


def is_in_plane(name: str) -> bool:
    found = term(name.removesuffix("_fade"))
    return found.force in "XZM" and not {"v", "p", "r", "dr"} & {*found.factors} if found else name not in _OUT_OF_PLANE


def require_radians(name: str, angle: float) -> None:
    if angle > math.pi / 2:
        raise BadInput(f"{name} is in radians; for {angle:g} degrees write {math.radians(angle):.3g}")


def with_weight(c: Coefficients) -> dict[str, float]:
    """Unless they say otherwise, a vehicle weighs what its mass does, and is neutral in water."""
    implied = {"W": GRAVITY * c.get("m", 0), "W_minus_B": 0.0}
    return {**c, **{name: value for name, value in implied.items() if name not in c}}


def listing(origin: str, values: Coefficients) -> str:
    """A line for the user."""
    return f"Coefficients {origin}: {', '.join(f'{name} = {value:.4g}' for name, value in values.items())}."
