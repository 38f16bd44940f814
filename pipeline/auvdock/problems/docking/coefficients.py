"""A user's vehicle from the few figures given: the rest is derived from them, or scaled from the REMUS-100."""

import math
from collections.abc import Callable

from auvdock.problems.docking.remus import coefficient_table
from auvdock.problems.marine.terms import GRAVITY, Coefficients, listing

MOST_COINCIDENCES = 5  # more of the REMUS's own values than this are a copy of its table, not the user's figures

_REMUS = {name: value for name, (value, _, _) in coefficient_table(planar=False).items()}
_POWER_OF_LENGTH = {"m": 1, "kg/m": 2, "kg": 3, "N": 3, "kg m": 4, "kg m^2": 5}  # in hulls of one shape and density
# The motor is no part of the hull. Its thrust grows as the drag does, so that a command gives the same speed.
_PROPULSION = dict.fromkeys(("T_nn", "m_f", "d_l", "d_q"), 2) | dict.fromkeys(("Q_nn", "tau_p", "K_n", "J_m", "w_p"), 0)
_SYMMETRIC = (("Z_qdot", "M_wdot"), ("Y_rdot", "N_vdot"))
# A fin's lift and its moment, and then the two planes of a round hull. Each pair keeps the ratio that it has.
_RELATED = (
    *(("Z_uuds", "M_uuds"), ("Y_uudr", "N_uudr"), ("Z_uuds", "Y_uudr"), ("M_uuds", "N_uudr"), ("I_yy", "I_zz")),
    *(("Z_wdot", "Y_vdot"), ("M_qdot", "N_rdot"), ("Z_qdot", "Y_rdot"), ("M_wdot", "N_vdot")),
    *(("Z_ww", "Y_vv"), ("Z_qq", "Y_rr"), ("M_ww", "N_vv"), ("M_qq", "N_rr")),
    *(("Z_uw", "Y_uv"), ("Z_uq", "Y_ur"), ("M_uw", "N_uv"), ("M_uq", "N_ur")),
)
# The weight, and the Coriolis terms of the added mass.
EXACT: dict[str, Callable[[Coefficients], float]] = {
    "W": lambda c: c["m"] * GRAVITY,
    "X_wq": lambda c: c["Z_wdot"],
    "X_qq": lambda c: c["Z_qdot"],
    "X_vr": lambda c: -c["Y_vdot"],
    "X_rr": lambda c: -c["Y_rdot"],
    "Y_wp": lambda c: -c["Z_wdot"],
    "Y_pq": lambda c: -c["Z_qdot"],
    "Z_vp": lambda c: c["Y_vdot"],
    "Z_rp": lambda c: c["Y_rdot"],
    "M_vp": lambda c: -c["Y_rdot"],
    "M_rp": lambda c: c["K_pdot"] - c["N_rdot"],
    "N_wp": lambda c: c["Z_qdot"],
    "N_pq": lambda c: c["M_qdot"] - c["K_pdot"],
}
# The shares of the added mass and of fins at the stern. The rest is the hull's lift, which is scaled.
_PARTLY: dict[str, Callable[[Coefficients], float]] = {
    "Z_uw": lambda c: -abs(c["Z_uuds"]),
    "Z_uq": lambda c: -c["X_udot"] + c["M_uuds"],
    "M_uw": lambda c: c["X_udot"] - c["Z_wdot"] + c["M_uuds"],
    "M_uq": lambda c: -c["Z_qdot"] - _fin_damping(c["Z_uuds"], c["M_uuds"]),
    "Y_uv": lambda c: -abs(c["Y_uudr"]),
    "Y_ur": lambda c: c["X_udot"] - c["N_uudr"],
    "N_uv": lambda c: c["Y_vdot"] - c["X_udot"] - c["N_uudr"],
    "N_ur": lambda c: c["Y_rdot"] - _fin_damping(c["Y_uudr"], c["N_uudr"]),
}


def completed(planar: bool, listed: Coefficients) -> tuple[dict[str, float], list[str]]:
    """Every coefficient, and lines that tell the user where those not given come from."""
    copied = [name for name, value in listed.items() if value == _REMUS.get(name)]
    given = {name: value for name, value in listed.items() if name not in copied or len(copied) <= MOST_COINCIDENCES}
    derived = {"m": given["W"] / GRAVITY} if "m" not in given and given.get("W", _REMUS["W"]) != _REMUS["W"] else {}
    size = math.cbrt((_REMUS | given | derived)["m"] / _REMUS["m"])
    growth = {
        name: size ** _PROPULSION.get(name, _POWER_OF_LENGTH.get(unit, 0))
        for name, (_, unit, _) in coefficient_table(planar=False).items()
    }
    scaled = {name: value * growth[name] for name, value in _REMUS.items()}

    derived |= _partners(_SYMMETRIC, given, scaled)
    estimated = _partners(_RELATED, given | derived, scaled)
    c = scaled | estimated | derived | given
    derived |= {name: rule(c) for name, rule in EXACT.items() if name not in given and rule(c) != rule(_REMUS)}
    for name, rule in _PARTLY.items():
        if name not in given | estimated and rule(c) != rule(scaled):
            estimated[name] = rule(c) + (_REMUS[name] - rule(_REMUS)) * growth[name]
    c |= derived | estimated

    table = coefficient_table(planar)
    others = [name for name in table if name not in given | derived | estimated]
    origins = {
        "derived from your figures": [name for name in table if name in derived],
        "estimated from related figures": [name for name in table if name in estimated],
        f"scaled from the REMUS-100, to {size:.3g} times its length": [n for n in others if c[n] != _REMUS[n]],
        "left as the REMUS-100's": [name for name in others if c[name] == _REMUS[name]],
    }
    lines = [listing(origin, {name: c[name] for name in names}) for origin, names in origins.items() if names]
    if replaced := [name for name in copied if c[name] != _REMUS[name]]:
        lines.append(f"The file's {', '.join(replaced)} were still the REMUS-100's, and so were not taken for yours.")
    return {name: c[name] for name in (*table, *listed)}, lines if len(copied) < len(listed) else []


def _partners(pairs: tuple[tuple[str, str], ...], known: Coefficients, scaled: Coefficients) -> dict[str, float]:
    """The other of each pair of which only one is known, where that one is not the scaled REMUS's."""
    values = dict(known)
    for pair in pairs:
        for one, other in (pair, pair[::-1]):
            if other not in values and values.get(one, scaled[one]) != scaled[one]:
                values[other] = values[one] * (scaled[other] / scaled[one])
    return {name: value for name, value in values.items() if name not in known}


def _fin_damping(lift: float, moment: float) -> float:
    """The lift times the square of the fin's arm."""
    return moment**2 / abs(lift) if lift else 0.0
