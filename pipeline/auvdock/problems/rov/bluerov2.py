"""The BlueROV2 Heavy, after von Benzon and others (2022), about its centre of gravity and in fresh water."""

from typing import Any

from auvdock.problems.marine.fittings import Thruster
from auvdock.problems.marine.terms import ADDED_MASSES, LINEAR_DRAGS, QUADRATIC_DRAGS

_TABLE = {
    ADDED_MASSES: (6.36, 7.12, 18.68, 0.189, 0.135, 0.222),
    LINEAR_DRAGS: (13.7, 0, 33.0, 0, 0.8, 0),
    QUADRATIC_DRAGS: (141.0, 217.0, 190.0, 1.19, 0.47, 1.5),
}
COEFFICIENTS = {"m": 13.5, "W_minus_B": 0.98, "z_b": -0.01, "I_xx": 0.26, "I_yy": 0.23, "I_zz": 0.37}
COEFFICIENTS |= {name: -size for row, sizes in _TABLE.items() for name, size in zip(row, sizes, strict=True) if size}

_CORNERS = {"fore_stbd": (1, 1), "fore_port": (1, -1), "aft_stbd": (-1, 1), "aft_port": (-1, -1)}
_MOST_THRUST, _LAG = 30.0, 0.1
_PLACES: dict[str, dict[str, Any]] = {
    f"level_{corner}": {"position": (0.156 * x, 0.111 * y, 0.085), "direction": (1, -x * y, 0)}
    for corner, (x, y) in _CORNERS.items()
}
_PLACES |= {
    f"vertical_{corner}": {"position": (0.12 * x, 0.218 * y, 0.0), "direction": (0, 0, 1)}
    for corner, (x, y) in _CORNERS.items()
}
THRUSTERS = {name: place | {"high": _MOST_THRUST, "lag": _LAG} for name, place in _PLACES.items()}


def thrusters() -> dict[str, Thruster]:
    return {name: Thruster.parse(table) for name, table in THRUSTERS.items()}
