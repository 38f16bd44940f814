"""The states of a marine vehicle, and how its velocities move it.

Body axes are x forward, y starboard and z down. Velocities are relative to the water, whose current is uniform.
"""

from collections import defaultdict

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import Parameter, Signal

STATES = (
    Signal(name="x", unit="m", meaning="along the approach"),
    Signal(name="y", unit="m", meaning="to starboard of the approach"),
    Signal(name="z", unit="m", meaning="down"),
    Signal(name="phi", unit="rad", meaning="roll, starboard down"),
    Signal(name="theta", unit="rad", meaning="pitch, nose up"),
    Signal(name="psi", unit="rad", meaning="yaw, nose to starboard"),
    Signal(name="u", unit="m/s", meaning="surge through the water, body axes"),
    Signal(name="v", unit="m/s", meaning="sway through the water, body axes"),
    Signal(name="w", unit="m/s", meaning="heave through the water, body axes"),
    Signal(name="p", unit="rad/s", meaning="roll rate, body axes"),
    Signal(name="q", unit="rad/s", meaning="pitch rate, body axes"),
    Signal(name="r", unit="rad/s", meaning="yaw rate, body axes"),
)
PROPELLER = Signal(name="n", unit="rad/s", meaning="propeller speed, positive ahead")
POSE, VELOCITIES = ("x", "y", "z", "phi", "theta", "psi"), ("u", "v", "w", "p", "q", "r")
IN_SPACE, IN_THE_PLANE, IN_SURGE = (*POSE, *VELOCITIES), ("x", "z", "theta", "u", "w", "q"), ("u",)  # states that move
NOISE = {"m": 0.03, "rad": 0.005, "m/s": 0.02, "rad/s": 0.005}  # in rough water, by the unit of a reading
CURRENTS = {
    "x": Parameter(name="current_x", value=0, unit="m/s", meaning="current along the approach"),
    "y": Parameter(name="current_y", value=0, unit="m/s", meaning="current to starboard"),
    "z": Parameter(name="current_z", value=0, unit="m/s", meaning="current downwards"),
}


def or_zero(values: Named) -> Named:
    """What a vehicle or its plane lacks is zero, and CasADi drops every term that it multiplies."""
    return defaultdict(float, values)


def vector(values: Named, *names: str) -> Symbol:
    return column([values.get(name, 0) for name in names])


def signed_square(value: Symbol) -> Symbol:
    return value * ca.fabs(value)


def rotation(x: Named) -> Symbol:
    """From the body's axes to the dock's."""
    (s_phi, s_theta, s_psi), (c_phi, c_theta, c_psi) = (
        [function(x[angle]) for angle in ("phi", "theta", "psi")] for function in (ca.sin, ca.cos)
    )
    roll = ca.blockcat([[1, 0, 0], [0, c_phi, -s_phi], [0, s_phi, c_phi]])
    pitch = ca.blockcat([[c_theta, 0, s_theta], [0, 1, 0], [-s_theta, 0, c_theta]])
    yaw = ca.blockcat([[c_psi, -s_psi, 0], [s_psi, c_psi, 0], [0, 0, 1]])
    return yaw @ pitch @ roll


def kinematics(s: Named, c: Named) -> dict[str, Symbol]:
    """The rates of position over the ground, and of attitude (z-y-x Euler angles)."""
    (sin_phi, sin_theta, sin_psi), (cos_phi, cos_theta, cos_psi) = (
        [function(s[angle]) for angle in ("phi", "theta", "psi")] for function in (ca.sin, ca.cos)
    )
    sideways, downwards = s["v"] * cos_phi - s["w"] * sin_phi, s["v"] * sin_phi + s["w"] * cos_phi
    forwards = s["u"] * cos_theta + downwards * sin_theta
    turning = (s["q"] * sin_phi + s["r"] * cos_phi) / cos_theta
    return {
        "x": forwards * cos_psi - sideways * sin_psi + c["current_x"],
        "y": forwards * sin_psi + sideways * cos_psi + c["current_y"],
        "z": downwards * cos_theta - s["u"] * sin_theta + c["current_z"],
        "phi": s["p"] + turning * sin_theta,
        "theta": s["q"] * cos_phi - s["r"] * sin_phi,
        "psi": turning,
    }
