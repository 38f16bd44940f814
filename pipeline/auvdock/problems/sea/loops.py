"""The PID of `auv3d`, made fit for a mission: for any current, and for speeds from an entry's to full ahead."""

from dataclasses import replace

import casadi as ca

from auvdock.core.formula import clip
from auvdock.core.plant import Named
from auvdock.design.pid.loops import Loop, PidLoops
from auvdock.problems.sea.pattern import Pattern

_STEEPEST_PATH = 0.4  # the tangent of the flight path that it asks for, at most
_OFF_AXIS, _CHATTER, _EFFORT = 0.1, 1.5, 2  # of the search, which must find loops that have settled by the last chance


def over_the_ground(hint: PidLoops, pattern: Pattern) -> PidLoops:
    """It steers the course and the flight path in place of the hull, with gains that fall as the fins bite harder."""
    final, flat_out = pattern.final_speed, 1.1 * pattern.handling.flat_out["u"]

    def loops(obs: Named, k: Named) -> list[Loop]:
        level = ca.fmax(ca.sqrt(obs["x_dot"] ** 2 + obs["y_dot"] ** 2), final)
        course, dive = ca.atan2(obs["y_dot"], obs["x_dot"]), ca.atan(obs["z_dot"] / level)
        steepest = _STEEPEST_PATH * k["z_d"]
        steered = {"psi_r": -course, "theta_r": dive, "z_r": clip(obs["z_r"], -steepest, steepest)}
        speed, *others = hint.loops({**obs, **steered}, {**k, "u_0": flat_out})
        faster = level / final - 1
        softer = {"error": 1 / (1 + k["kp_fall"] * faster), "rate": 1 / (1 + k["kd_fall"] * faster)}
        return [speed, *(replace(at, error=at.error * softer["error"], rate=at.rate * softer["rate"]) for at in others)]

    # The top speed is not searched for, since the leg would not show what a lower one costs in homing.
    gains = {name: gain for name, gain in hint.gains.items() if name != "u_0"}
    gains |= {"u_dock": final, "x_d": 2.5 * gains["x_d"], "kp_fall": 1, "kd_fall": 2, "ki_pitch": 0, "ki_yaw": 0}
    gains |= {name: gains[name] / 2 for name in ("kp_pitch", "kp_yaw", "kp_speed", "kd_speed", "z_lead", "y_lead")}
    return replace(hint, loops=loops, gains=gains, printed=None, off_axis=_OFF_AXIS, chatter=_CHATTER, effort=_EFFORT)
