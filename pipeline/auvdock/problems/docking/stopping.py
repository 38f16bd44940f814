"""What the vehicle does once it has arrived, and once its controller has given up."""

from collections.abc import Callable

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.core.plant import Named
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock
from auvdock.problems.marine.motion import or_zero, signed_square

Law = Callable[[Named], list[Symbol]]

_STEEPEST, _PITCH_A_METRE = 0.3, 0.15  # rad, towards the dock's depth
_FULL_FIN_AT = 0.15  # rad from that pitch
_DRIFTING, _FULL_AHEAD_AT = 0.55, 0.3  # m/s astern that a current may explain, and beyond that
_STEERAGE = 0.5  # m/s, below which the sternplane fades out


def hold_and_stop(vehicle: Dockable, dock: Dock) -> tuple[Law, Law]:
    propulsion = vehicle.propulsion

    def brake(obs: Named) -> list[Symbol]:
        """Never ahead: astern for as long as the vehicle would still close once its propeller had run down."""
        motor, coasting = propulsion.motor, obs["x_dot"] + propulsion.run_down * signed_square(obs.get("n", 0))
        astern = -motor.high / (0.6 * dock.speed_limit) * coasting
        return vehicle.commands(clip(astern, motor.low, max(motor.low, 0)))

    hold = on_any_heading(brake)
    return hold, stopping(hold, propulsion.motor.high, vehicle.signs[0] * vehicle.fins[0].high, dock.tow_speed)


def on_any_heading(brake: Law) -> Law:
    """Brakes on the speed along the hull. Going astern adds to the closing speed of a vehicle that faces away."""
    return lambda obs: brake({**obs, "x_dot": surge_of(obs)})


def stopping(brake: Law, ahead: float, full_dive: float, tow_speed: float) -> Law:
    """Brakes whichever way the vehicle goes. While there is way on, the sternplane pulls out of a dive or a climb."""

    def stop(obs: Named) -> list[Symbol]:
        (astern, _, *others), speed = brake(obs), surge_of(obs) + tow_speed
        motor = astern + (ahead - astern) * clip((-speed - _DRIFTING) / _FULL_AHEAD_AT, 0, 1)
        wanted = ca.sign(speed) * clip(-_PITCH_A_METRE * obs["z_r"], -_STEEPEST, _STEEPEST)
        nose_down = clip((-obs["theta_r"] - wanted) / _FULL_FIN_AT, -1, 1)
        return [motor, full_dive * nose_down * ca.fmin(ca.fabs(speed) / _STEERAGE, 1), *others]

    return stop


def surge_of(obs: Named) -> Symbol:
    """The velocity along the hull."""
    obs = or_zero(obs)
    level = obs["x_dot"] * ca.cos(obs["psi_r"]) - obs["y_dot"] * ca.sin(obs["psi_r"])
    return level * ca.cos(obs["theta_r"]) + obs["z_dot"] * ca.sin(obs["theta_r"])
