"""Refuses figures that cannot be mixed with the REMUS's, since they follow another sign convention."""

from auvdock.core.errors import BadInput
from auvdock.problems.docking.coefficients import EXACT
from auvdock.problems.marine.terms import Coefficients

_NEVER_POSITIVE = {
    **dict.fromkeys(("Y_uv", "Z_uw"), "lift opposes the sideways motion that causes it"),
    "M_uuds": "a positive sternplane dives here, so negate Z_uuds and M_uuds, and the command in your firmware",
    "N_uudr": "a positive rudder turns to port here, so negate Y_uudr and N_uudr, and the command in your firmware",
}


def require_signs_of_the_remus(given: Coefficients, c: Coefficients) -> None:
    """`c` holds every coefficient. Those `given` are looked at first, since the others follow from them."""
    for name, value in {**given, **c}.items():
        if value > 0 and name in _NEVER_POSITIVE:
            raise BadInput(f"{name} cannot be positive, as {value:g} is; {_NEVER_POSITIVE[name]}")
    for name in ("X_wq", "X_vr", "Y_wp", "Z_vp"):
        if name in c and c[name] * EXACT[name](c) < 0:
            raise BadInput(f"{name} = {c[name]:g} has the wrong sign for the added mass; leave it out to derive it")
