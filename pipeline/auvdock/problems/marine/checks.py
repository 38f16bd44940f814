"""Refuses coefficients that no vehicle has, or that belong to another convention."""

import math
from collections.abc import Collection

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput, unknown
from auvdock.problems.marine.body import mass_matrix
from auvdock.problems.marine.motion import IN_THE_PLANE, VELOCITIES
from auvdock.problems.marine.terms import (
    ADDED_MASSES,
    GRAVITY,
    LINEAR_DRAGS,
    NAMED,
    QUADRATIC_DRAGS,
    Coefficients,
    described,
    forces_of,
    require_radians,
)

WEIGHT_TOLERANCE = 0.03  # admits g = 10
_POSITIVE = ("m", "W", "I_xx", "I_yy", "I_zz", "length", "T_nn", "K_n", "J_m", "tau_n", "m_f", "d_q")
_NEVER_NEGATIVE = ("_fade", "T_astern", "_lift", "_drag", "_gain")  # endings
_FLOW = ("m_f", "w_p", "d_l", "d_q", "T_nn")
_NEEDS: dict[str, tuple[str, ...]] = {"Y_strip": ("length",), "Z_strip": ("length",), "J_m": ("K_n",), "K_n": ("J_m",)}
_NEEDS |= {"ds_stall": ("Z_uuds",), "dr_stall": ("Y_uudr",), "ds_stalled": ("ds_stall",), "dr_stalled": ("dr_stall",)}
_NEEDS |= dict.fromkeys(_FLOW[:-1], _FLOW) | dict.fromkeys(("T_un", "T_astern", "Q_nn", "Q_un", "tau_n"), ("T_nn",))
_ONLY_CORIOLIS = ("X_wq", "X_qw", "X_vr", "X_rv", "Y_wp", "Y_pw", "Z_vp", "Z_pv", "M_rp", "M_pr", "N_pq", "N_qp")


def require_names(given: Coefficients, brought: Collection[str] = ()) -> None:
    """`brought` are those of the fittings."""
    for name in given:
        if not described(name) and name not in brought:
            usual = [*NAMED, *brought, *ADDED_MASSES, *LINEAR_DRAGS, *QUADRATIC_DRAGS, "Z_uw", "M_uq", "M_uuds"]
            error = unknown("coefficient", name, usual)
            raise error if str(error).endswith("?") else BadInput(f"{error}, and other terms of those forms")
    _require_positive(given)


def require_sound(planar: bool, c: Coefficients) -> None:
    _require_whole(planar, c)
    require_physical(planar, c)
    _require_conventions(c)


def _require_whole(planar: bool, c: Coefficients) -> None:
    """Each coefficient has those without which it would do nothing, and no term is there twice."""
    if missing := [name for name in ("m", *(("I_yy",) if planar else ("I_xx", "I_yy", "I_zz"))) if name not in c]:
        raise BadInput(f"the vehicle needs {', '.join(missing)}, since nothing is estimated for it")
    for name in c:
        needs = (name.removesuffix("_fade"),) if described(name) else ()
        if missing := [other for other in _NEEDS.get(name, needs) if other not in c]:
            raise BadInput(f"{name} needs {', '.join(missing)} too")
    for name, (force, factors) in forces_of(c).items():
        if (twin := f"{force}_{''.join(reversed(factors))}") != name and twin in c:
            raise BadInput(f"{name} and {twin} are the same term; write {name} alone")


def _require_conventions(c: Coefficients) -> None:
    for name, value in c.items():
        if name in ADDED_MASSES and value > 0:
            raise BadInput(
                f"{name} cannot be positive, as {value:g} is; added masses are negative here, and positive in URDF and"
                " SDF files, so negate them all"
            )
        if name.endswith("_stall"):
            require_radians(name, value)
    if c.get("z_g", 0) < c.get("z_b", 0):
        raise BadInput(
            f"z_g = {c.get('z_g', 0):g} would capsize the vehicle; z points down, so a stable one has z_g above"
            f" {c.get('z_b', 0):g}, where its centre of buoyancy is"
        )
    if not math.isclose(c["W"], c["m"] * GRAVITY, rel_tol=WEIGHT_TOLERANCE):
        raise BadInput(
            f"W = {c['W']:g} N is not the weight in air of m = {c['m']:g} kg; leave W out to derive it, and give the"
            " weight in water as W_minus_B"
        )


def require_coriolis_once(given: Coefficients) -> None:
    """For a file that does not say whether its terms hold the Coriolis forces of the added mass."""
    if listed := [name for name in given if name in _ONLY_CORIOLIS]:
        raise BadInput(
            f"{listed[0]} is a Coriolis term of the added mass, which would be derived as well; if your terms hold all"
            ' of those, as Prestero\'s do, set coriolis = "listed", and if they are to be added, coriolis = "derived"'
        )


def require_physical(planar: bool, c: Coefficients) -> None:
    _require_positive(c)
    if pushing := [
        name for name in (*QUADRATIC_DRAGS, *LINEAR_DRAGS, "Y_strip", "Z_strip", "X_astern") if c.get(name, 0) > 0
    ]:
        raise BadInput(f"{pushing[0]} is a drag and cannot be positive, as {c[pushing[0]]:g} is")
    if not c.get("X_uu") and not c.get("X_u"):
        raise BadInput("X_uu is a drag and must be negative, or nothing would limit the speed")
    if negative := [name for name in c if name.endswith(_NEVER_NEGATIVE) and c[name] < 0]:
        raise BadInput(f"{negative[0]} cannot be negative, as {c[negative[0]]:g} is")
    if c.get("tau_p", 0) >= 1:
        raise BadInput(f"tau_p must be below 1, not {c['tau_p']:g}: the propeller would not push")
    free = [at for at, name in enumerate(VELOCITIES) if not planar or name in IN_THE_PLANE]
    mass = ca.evalf(mass_matrix(c)).full()[np.ix_(free, free)]
    eigenvalues = np.linalg.eigvalsh(mass + mass.T)
    if eigenvalues[0] <= 1e-9 * eigenvalues[-1]:
        raise BadInput("the mass matrix is singular or not positive definite; added masses such as X_udot are negative")


def _require_positive(c: Coefficients) -> None:
    for name, value in c.items():
        if (name in _POSITIVE or name.endswith("_stall")) and value <= 0:
            raise BadInput(f"{name} must be positive, not {value:g}")
