"""A propeller on the hull's axis, and the motor that turns it."""

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import Signal
from auvdock.problems.marine.motion import signed_square

TORQUE, SPEED = "Q_m", "n_c"  # the motor's command is one of these
FLOW = Signal(name="u_p", unit="m/s", meaning="flow through the propeller")


def propeller_forces(s: Named, c: Named) -> Symbol:
    """Ahead, thrust and torque fall linearly with the advance ratio."""
    turning, advancing = signed_square(s["n"]), s["u"] * ca.fmax(s["n"], 0)
    pushing = ca.if_else(s["n"] < 0, c["T_astern"] * turning, turning) if "T_astern" in c else turning
    thrust = c.get("T_nn", 0) * pushing + c.get("T_un", 0) * advancing
    roll = c.get("Q_nn", 0) * turning + c.get("Q_un", 0) * advancing
    return column([(1 - c.get("tau_p", 0)) * thrust, 0, 0, roll, 0, 0])


def motor_rate(s: Named, motor: Named, c: Named) -> Symbol:
    """With no time constant of its own, a motor commanded in speed gets the torque that would hold that speed."""
    if "tau_n" in c:
        return (motor[SPEED] - s["n"]) / c["tau_n"]

    def holding(n: Symbol) -> Symbol:
        return c["K_n"] * n + c.get("Q_nn", 0) * signed_square(n)

    torque = holding(motor[SPEED]) if SPEED in motor else motor[TORQUE]
    return (torque - holding(s["n"])) / c["J_m"]


def flow_rate(s: Named, c: Named) -> Symbol:
    """Of the water in the propeller, which the docking paper follows though it acts on nothing."""
    slip = s["u_p"] - (1 - c["w_p"]) * s["u"]
    resistance = c["d_l"] * s["u_p"] + c["d_q"] * ca.fabs(s["u_p"]) * slip
    return (c["T_nn"] * signed_square(s["n"]) - resistance) / c["m_f"]
