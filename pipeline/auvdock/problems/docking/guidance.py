"""The classical approach: a speed that falls with range, and line of sight in each plane.

These are the paper's equations 13 to 15, with five more gains. Table 1 sets those to what leaves its law unchanged.
"""

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.signal import Signal
from auvdock.design.pid.loops import Loop, PidLoops
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock

_TABLE_1 = {"u_0": 1.10513, "x_d": 10, "z_d": 2, "kp_speed": 100, "ki_speed": 2, "kd_speed": 4}
_TABLE_1 |= {"kp_pitch": 100, "ki_pitch": 2, "kd_pitch": 4}
_NOT_IN_THE_PAPER = {"u_dock": 0, "x_width": 1, "k_trim": 0, "k_propeller": 0, "z_lead": 0}


def line_of_sight(vehicle: Dockable, dock: Dock) -> PidLoops:
    """Commands beyond the motor, the sternplane and the rudder stay at rest."""
    propulsion, planar, motor = vehicle.propulsion, vehicle.planar, vehicle.propulsion.motor
    top, steered = propulsion.speed(motor.high), 1 + len(vehicle.fins)
    idle = [Loop(f"idle_{'i' * at}", 0, trim=rest) for at, rest in enumerate(vehicle.rest[steered:], start=1)]

    def speed_loop(obs: Named, k: Named) -> Loop:
        surge = obs["x_dot"] * ca.cos(obs["theta_r"]) + obs["z_dot"] * ca.sin(obs["theta_r"])
        far, half_drop = ca.tanh((obs["x_r"] - k["x_d"]) / k["x_width"]), (k["u_0"] - k["u_dock"]) / 2
        wanted = k["u_dock"] + half_drop * (1 + far)
        slowing = half_drop / k["x_width"] * (1 - far * far) * obs["x_dot"]
        # No sensor gives the acceleration, so it is thrust less drag, from the model.
        flow, n = surge + dock.tow_speed, obs.get("n", 0)
        acceleration = propulsion.drag * (propulsion.advance**2 * n * ca.fabs(n) - flow * ca.fabs(flow))
        propeller = (wanted + dock.tow_speed) / propulsion.advance
        trim = k["k_trim"] * propulsion.command(propeller) + k["k_propeller"] * (propeller - n)
        terms = {"surge": surge, "far": far, "speed_wanted": wanted, "slowing": slowing}
        terms |= {"acceleration": acceleration, "propeller_wanted": propeller}
        return Loop("speed", wanted - surge, -(slowing + acceleration), trim, terms=terms, unit="m/s")

    def line(offset: Symbol, velocity: Symbol, lead: Symbol, look_ahead: Symbol) -> Symbol:
        """The bearing of a point on the dock's axis, from where the vehicle will be in `lead` seconds."""
        return ca.atan((offset - lead * velocity) / look_ahead)

    def fin_loop(name: str, wanted: Symbol, relative: Symbol, rate: Symbol, sign: int) -> Loop:
        return Loop(name, wanted + relative, -rate, sign=-sign, terms={f"{name}_wanted": wanted}, unit="rad")

    def loops(obs: Named, k: Named) -> list[Loop]:
        pitch = -line(obs["z_r"], obs["z_dot"], k["z_lead"], k["z_d"])
        pitch_rate = obs["theta_dot" if planar else "q"]
        dive = fin_loop("pitch", pitch, obs["theta_r"], pitch_rate, vehicle.signs[0])
        if planar:
            return [speed_loop(obs, k), dive, *idle]
        yaw = line(obs["y_r"], obs["y_dot"], k["y_lead"], k["y_d"])
        steer = fin_loop("yaw", yaw, obs["psi_r"], obs["r"], vehicle.signs[1])
        return [speed_loop(obs, k), dive, steer, *idle]

    closing, authority = top - dock.tow_speed, (motor.high - motor.low) / top
    braking = min(closing / top / propulsion.drag * (0.4 if motor.low < 0 else 1.2), dock.distance / 2)
    fins = 15 * vehicle.fins[0].high
    guess = {
        **{"u_0": 0.8 * closing, "u_dock": 0.5 * dock.speed_limit, "x_d": braking, "x_width": braking / 2},
        **{"kp_speed": 6 * authority, "ki_speed": 0.1 * authority, "kd_speed": 2 * authority},
        **{"k_trim": 1, "k_propeller": authority * propulsion.advance},
        **{"z_d": 3, "z_lead": 0.5, "kp_pitch": fins, "ki_pitch": 0.01 * fins, "kd_pitch": 0.5 * fins},
    }
    if not vehicle.has_propeller:
        guess |= {"kd_speed": 0, "k_propeller": 0}
    printed = _both_planes(_TABLE_1 | _NOT_IN_THE_PAPER, planar)
    described = _described(dock.speed_limit, closing, motor.unit)
    positive = "x_width", "z_d", "y_d"
    return PidLoops(loops, _both_planes(guess, planar), printed, positive=positive, described=described)


def _described(speed_limit: float, top_speed: float, motor_unit: str) -> list[Signal]:
    """The speed far out stays above the one at the dock."""
    fastest = 2 * max(top_speed, speed_limit)
    return [
        Signal(name="u_0", unit="m/s", low=speed_limit, high=fastest, meaning="the speed wanted far from the dock"),
        Signal(name="u_dock", unit="m/s", low=0, high=speed_limit, meaning="the speed wanted at the dock"),
        Signal(name="x_d", unit="m", meaning="the distance at which the speed wanted has fallen halfway"),
        Signal(name="x_width", unit="m", meaning="most of that fall is within this of x_d"),
        Signal(name="k_trim", meaning="times the model's command for the speed wanted, fed forward"),
        Signal(name="k_propeller", unit=f"{motor_unit or 1} s/rad", meaning="on the error in the propeller's speed"),
        Signal(name="z_d", unit="m", meaning="how far ahead on the axis it aims, in depth"),
        Signal(name="z_lead", unit="s", meaning="by which it foresees its depth"),
        Signal(name="y_d", unit="m", meaning="how far ahead on the axis it aims, sideways"),
        Signal(name="y_lead", unit="s", meaning="by which it foresees its offset sideways"),
    ]


def _both_planes(gains: dict[str, float], planar: bool) -> dict[str, float]:
    """Steering starts from the gains for diving."""
    steering = {name.replace("pitch", "yaw").replace("z_", "y_"): value for name, value in gains.items()}
    return {name: float(value) for name, value in (gains if planar else gains | steering).items()}
