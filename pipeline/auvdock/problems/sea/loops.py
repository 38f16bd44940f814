"""The PID of `auv3d`, made fit for a mission: for any current, and for speeds from an entry's to full ahead."""

from dataclasses import replace

import casadi as ca

from auvdock.core.formula import clip
from auvdock.core.plant import Named
from auvdock.core.signal import Signal
from auvdock.design.pid.loops import Loop, PidLoops
from auvdock.problems.sea.pattern import Pattern

_STEEPEST_PATH = 0.4  # the tangent of the flight path that it asks for, at most
_CRAB, _SWING = 0.6, 0.6  # of the entry angle, and of the hardest turn: the hull swings back into line at the mouth
_OFF_AXIS, _CHATTER, _EFFORT = 0.1, 1.5, 2  # of the search, which must find loops that have settled by the last chance


def over_the_ground(hint: PidLoops, pattern: Pattern) -> PidLoops:
    """It steers the course and the flight path in place of the hull, with gains that fall as the fins bite harder."""
    final, flat_out = pattern.final_speed, 1.1 * pattern.handling.flat_out["u"]

    def loops(obs: Named, k: Named) -> list[Loop]:
        level = ca.fmax(ca.sqrt(obs["x_dot"] ** 2 + obs["y_dot"] ** 2), final)
        course, dive = ca.atan2(obs["y_dot"], obs["x_dot"]), ca.atan(obs["z_dot"] / level)
        steepest = _STEEPEST_PATH * k["z_d"]
        steered = {"psi_r": -course, "theta_r": dive, "z_r": clip(obs["z_r"], -steepest, steepest)}
        speed, pitch, yaw, *idle = hint.loops({**obs, **steered}, {**k, "u_0": flat_out})
        most = _CRAB * pattern.dock.entry_angle + _SWING / pattern.handling.turn_radius * ca.fmax(obs["x_r"], 0)
        yaw = replace(yaw, error=clip(yaw.error - obs["psi_r"], -most, most) + obs["psi_r"])
        faster = level / final - 1
        kp_share, kd_share = (1 / (1 + k[fall] * faster) for fall in ("kp_fall", "kd_fall"))
        return [speed, *(replace(at, error=kp_share * at.error, rate=kd_share * at.rate) for at in (pitch, yaw)), *idle]

    # The top speed is not searched for, since the leg would not show what a lower one costs in homing.
    gains = {name: gain for name, gain in hint.gains.items() if name != "u_0"}
    gains |= {"u_dock": final, "x_d": 2.5 * gains["x_d"], "kp_fall": 1, "kd_fall": 2, "ki_yaw": 0}
    gains |= {"ki_pitch": 0.1 * gains["kp_pitch"]}
    gains |= {name: gains[name] / 2 for name in ("kp_pitch", "kp_yaw", "kp_speed", "kd_speed", "z_lead", "y_lead")}
    slowest, fastest = pattern.steerable_speeds
    described = [
        *(gain.but(low=slowest, high=fastest) if gain.name == "u_dock" else gain for gain in hint.described),
        Signal(name="kp_fall", meaning="how fast kp and ki of pitch and yaw fall as the speed rises above an entry's"),
        Signal(name="kd_fall", meaning="how fast kd of pitch and yaw falls as the speed rises above an entry's"),
    ]
    fitted = replace(hint, loops=loops, gains=gains, printed=None, described=described)
    return replace(fitted, off_axis=_OFF_AXIS, chatter=_CHATTER, effort=_EFFORT)
