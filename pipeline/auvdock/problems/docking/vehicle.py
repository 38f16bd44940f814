"""The REMUS-100 in six degrees of freedom, and the same equations restricted to the vertical plane.

After Prestero (2001) and Hall and Anstee (2011), with the values of Anderlini, Parker and Thomas (2019) in the plane.
Body axes are x forward, y starboard and z down, at the centre of buoyancy. Velocities are relative to the water.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import Actuator, Parameter, Signal
from auvdock.problems.docking.remus import coefficient_table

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
    Signal(name="n", unit="rad/s", meaning="propeller speed, positive ahead"),
    Signal(name="u_p", unit="m/s", meaning="flow through the propeller"),
)
PLANAR_STATES = ("x", "z", "theta", "u", "w", "q", "n", "u_p")
VELOCITIES = ("u", "v", "w", "p", "q", "r")

SURROUNDINGS = {
    "current_x": (0.0, "m/s", "current along the approach"),
    "current_y": (0.0, "m/s", "current to starboard"),
    "current_z": (0.0, "m/s", "current downwards"),
    "dock_speed": (0.0, "m/s", "speed at which the dock is towed along the approach"),
    "dock_heave": (0.0, "m", "amplitude of the dock's heave"),
    "dock_frequency": (0.0, "rad/s", "frequency of the dock's heave"),
    "dock_phase": (0.0, "rad", "phase of the dock's heave at the start"),
}


def vehicle(planar: bool, actuators: Sequence[Actuator], coefficients: Mapping[str, float], step: float) -> Plant:
    """`actuators` are the motor (Q_m or n_c), delta_s and, out of the plane, delta_r."""
    table = coefficient_table(planar) | {k: v for k, v in SURROUNDINGS.items() if not (planar and k == "current_y")}
    parameters = [
        Parameter(name=name, value=coefficients.get(name, value), unit=unit, meaning=meaning)
        for name, (value, unit, meaning) in table.items()
    ]
    states = [state for state in STATES if not planar or state.name in PLANAR_STATES]
    free = _free_velocities(planar)

    def rates(x: Named, u: Named, p: Named) -> list[Symbol]:
        s, u, c = or_zero(x), or_zero(u), or_zero(p)
        accelerations = _solve(ca.SX(_mass(c))[free, free], _forces(s, u, c)[free])
        named = kinematics(s, c) | _propulsion(s, u, c)
        named |= {VELOCITIES[at]: value for at, value in zip(free, accelerations, strict=True)}
        return [named[state.name] for state in states]

    return Plant.define(states, actuators, rates, parameters, step)


def or_zero(values: Named) -> Named:
    """What the plane lacks is zero, and CasADi drops every term that it multiplies."""
    return defaultdict(float, values)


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


def _signed_square(value: Symbol) -> Symbol:
    return value * ca.fabs(value)


def _mass(c: Named) -> Symbol:
    m, offset = c["m"], c["m"] * c["z_g"]
    return ca.blockcat(
        [
            [m - c["X_udot"], 0, 0, 0, offset, 0],
            [0, m - c["Y_vdot"], 0, -offset, 0, -c["Y_rdot"]],
            [0, 0, m - c["Z_wdot"], 0, -c["Z_qdot"], 0],
            [0, -offset, 0, c["I_xx"] - c["K_pdot"], 0, 0],
            [offset, 0, -c["M_wdot"], 0, c["I_yy"] - c["M_qdot"], 0],
            [0, -c["N_vdot"], 0, 0, 0, c["I_zz"] - c["N_rdot"]],
        ]
    )


def _forces(s: Named, fins: Named, c: Named) -> Symbol:
    u, v, w, p, q, r = (s[name] for name in VELOCITIES)
    uu, vv, ww, pp, qq, rr, nn = (_signed_square(s[name]) for name in (*VELOCITIES, "n"))
    m, offset, sinking, righting = c["m"], c["m"] * c["z_g"], c["W_minus_B"], c["W"] * c["z_g"]
    sin_theta, cos_theta = ca.sin(s["theta"]), ca.cos(s["theta"])
    heeled, upright = cos_theta * ca.sin(s["phi"]), cos_theta * ca.cos(s["phi"])
    sternplane, rudder = u * u * fins["delta_s"], u * u * fins["delta_r"]
    # fmt: off
    surge = (c["X_uu"] * uu + (c["X_wq"] - m) * w * q + c["X_qq"] * q * q + (c["X_vr"] + m) * v * r + c["X_rr"] * r * r
             - offset * p * r - sinking * sin_theta + (1 - c["tau_p"]) * c["T_nn"] * nn)
    sway = (c["Y_vv"] * vv + c["Y_rr"] * rr + c["Y_uv"] * u * v + (c["Y_wp"] + m) * w * p + (c["Y_ur"] - m) * u * r
            - offset * q * r + c["Y_pq"] * p * q + sinking * heeled + c["Y_uudr"] * rudder)
    heave = (c["Z_ww"] * ww + c["Z_qq"] * qq + c["Z_uw"] * u * w + (c["Z_uq"] + m) * u * q + (c["Z_vp"] - m) * v * p
             + offset * (p * p + q * q) + c["Z_rp"] * r * p + sinking * upright + c["Z_uuds"] * sternplane)
    roll = (c["K_pp"] * pp - (c["I_zz"] - c["I_yy"]) * q * r + offset * (u * r - w * p) - righting * heeled
            + c["Q_nn"] * nn)
    pitch = (c["M_ww"] * ww + c["M_qq"] * qq + (c["M_rp"] - c["I_xx"] + c["I_zz"]) * r * p + offset * (v * r - w * q)
             + c["M_uq"] * u * q + c["M_vp"] * v * p + c["M_uw"] * u * w - righting * sin_theta
             + c["M_uuds"] * sternplane)
    yaw = (c["N_vv"] * vv + c["N_rr"] * rr + c["N_uv"] * u * v + (c["N_pq"] - c["I_yy"] + c["I_xx"]) * p * q
           + c["N_wp"] * w * p + c["N_ur"] * u * r + c["N_uudr"] * rudder)
    # fmt: on
    return ca.vertcat(surge, sway, heave, roll, pitch, yaw)


def holding_torque(n: Symbol, c: Named) -> Symbol:
    return c["K_n"] * n + c["Q_nn"] * _signed_square(n)


def _propulsion(s: Named, motor: Named, c: Named) -> dict[str, Symbol]:
    """A motor commanded in speed gets the torque that would hold that speed, so it settles there in J_m / K_n."""
    torque = holding_torque(motor["n_c"], c) if "n_c" in motor else motor["Q_m"]
    slip = s["u_p"] - (1 - c["w_p"]) * s["u"]
    thrust = c["T_nn"] * _signed_square(s["n"])
    return {
        "n": (torque - holding_torque(s["n"], c)) / c["J_m"],
        "u_p": (thrust - c["d_l"] * s["u_p"] - c["d_q"] * ca.fabs(s["u_p"]) * slip) / c["m_f"],
    }


def _solve(mass: Symbol, forces: Symbol) -> list[Symbol]:
    """Gaussian elimination. A positive definite matrix needs no pivoting, and CasADi's QR would cost thrice as much."""
    rows = [[*ca.horzsplit(mass[at, :]), forces[at]] for at in range(mass.size1())]
    for at, pivot in enumerate(rows):
        scale = 1 / pivot[at]
        pivot[at:] = [1, *(entry * scale for entry in pivot[at + 1 :])]
        for row in rows[at + 1 :]:
            row[at:] = [entry - row[at] * above for entry, above in zip(row[at:], pivot[at:], strict=True)]
    solution: list[Symbol] = []
    for at, row in reversed(list(enumerate(rows))):
        solution.insert(0, row[-1] - sum(entry * known for entry, known in zip(row[at + 1 :], solution, strict=False)))
    return solution


def _free_velocities(planar: bool) -> list[int]:
    return [at for at, name in enumerate(VELOCITIES) if not planar or name in PLANAR_STATES]


def require_physical(planar: bool, coefficients: Mapping[str, float]) -> None:
    c, free = or_zero(coefficients), _free_velocities(planar)
    inertias = ("I_yy",) if planar else ("I_xx", "I_yy", "I_zz")
    for name in ("m", "W", *inertias, "T_nn", "K_n", "J_m", "m_f"):
        if c[name] <= 0:
            raise BadInput(f"{name} must be positive, not {c[name]:g}")
    if c["X_uu"] >= 0:
        raise BadInput(f"X_uu is a drag and must be negative, not {c['X_uu']:g}")
    if pushing := [name for name in ("Y_vv", "Z_ww", "K_pp", "M_qq", "N_rr") if c[name] > 0]:
        raise BadInput(f"{pushing[0]} is a drag and cannot be positive, as {c[pushing[0]]:g} is")
    if c["tau_p"] >= 1:
        raise BadInput(f"tau_p must be below 1, not {c['tau_p']:g}: the propeller would not push")
    mass = np.array(_mass(c))[np.ix_(free, free)]
    eigenvalues = np.linalg.eigvalsh(mass + mass.T)
    if eigenvalues[0] <= 1e-9 * eigenvalues[-1]:
        raise BadInput("the mass matrix is singular or not positive definite; added masses such as X_udot are negative")
