"""Refuses figures that belong to another model, another sign convention or another kind of vehicle."""

import math
import re

from auvdock.core.errors import BadInput, require_known
from auvdock.problems.docking.coefficients import EXACT, Coefficients
from auvdock.problems.docking.remus import OUT_OF_PLANE, coefficient_table

WEIGHT_TOLERANCE = 0.03  # admits g = 10
_OWN_PLANT = "write its equations with Plant.define (docs/plants.md)"
_ADDED_MASS = "added masses are negative here, and positive in URDF and SDF files, so negate them all"
_FINS = {"M_uuds": "sternplane", "N_uudr": "rudder"}
_NEVER_POSITIVE = {
    **dict.fromkeys(("X_udot", "Y_vdot", "Z_wdot", "K_pdot", "M_qdot", "N_rdot"), _ADDED_MASS),
    **dict.fromkeys(("Y_uv", "Z_uw"), "lift opposes the sideways motion that causes it"),
    "M_uuds": "a positive sternplane dives here, so negate Z_uuds and M_uuds, and the command in your firmware",
    "N_uudr": "a positive rudder turns to port here, so negate Y_uudr and N_uudr, and the command in your firmware",
}


def require_terms_of_the_model(planar: bool, given: Coefficients) -> None:
    if linear := [name for name in given if re.fullmatch("[XYZKMN]_?[uvwpqr]", name)]:
        raise BadInput(
            f"this model has no linear damping ({', '.join(linear)}), and its quadratic drags are other terms;"
            f" for a vehicle that has it, {_OWN_PLANT}"
        )
    if planar and (lateral := [name for name in given if name in OUT_OF_PLANE]):
        raise BadInput(f'the coefficient {lateral[0]!r} acts outside the vertical plane; it needs problem = "auv3d"')
    require_known("coefficient", given, coefficient_table(planar))
    for name in ("m", "W"):
        if given.get(name, 1) <= 0:
            raise BadInput(f"{name} must be positive, not {given[name]:g}")


def require_conventions(given: Coefficients, c: Coefficients) -> None:
    """`c` holds every coefficient. Those `given` are looked at first, since the others follow from them."""
    for name, value in {**given, **c}.items():
        if value > 0 and name in _NEVER_POSITIVE:
            raise BadInput(f"{name} cannot be positive, as {value:g} is; {_NEVER_POSITIVE[name]}")
        if value == 0 and name in _FINS:
            raise BadInput(
                f"{name} is 0, so there is no {_FINS[name]}, and this problem steers by fins alone; give {name}, or"
                f" for a vehicle with thrusters {_OWN_PLANT}"
            )
    for name in ("X_wq", "X_vr", "Y_wp", "Z_vp"):
        if name in c and c[name] * EXACT[name](c) < 0:
            raise BadInput(f"{name} = {c[name]:g} has the wrong sign for the added mass; leave it out to derive it")
    if c["z_g"] < 0:
        raise BadInput(f"z_g = {c['z_g']:g} would capsize the vehicle; z points down, so a stable one has z_g above 0")
    if not math.isclose(c["W"], EXACT["W"](c), rel_tol=WEIGHT_TOLERANCE):
        raise BadInput(
            f"W = {c['W']:g} N is not the weight in air of m = {c['m']:g} kg; leave W out to derive it, and give the"
            " weight in water as W_minus_B"
        )
