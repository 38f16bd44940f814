"""A described vehicle with its motor and its fins' servos, checked for the units that users most often mistake."""

import math
from dataclasses import replace

from auvdock.core.errors import BadInput
from auvdock.core.rounding import significant
from auvdock.core.signal import Actuator
from auvdock.problems.docking.described import described
from auvdock.problems.docking.dockable import USUAL_CRUISE, Dockable, with_dock
from auvdock.problems.docking.propulsion import NoSteadySpeed, Propulsion
from auvdock.problems.docking.settings import Docking
from auvdock.problems.marine.motion import IN_SPACE, IN_SURGE, IN_THE_PLANE
from auvdock.problems.marine.propeller import SPEED, TORQUE
from auvdock.problems.marine.vehicle import Vehicle

RPM = math.tau / 60
MOST_SPEED = 6.0  # m/s; a vehicle that seems faster has its motor's limits in another unit
_LIKELY_SPEED = 1.5  # m/s at full ahead, of a hull whose motor has no stated limit
_PAPERS_LIMITS = {"torque": 100.0, "speed": 200.0}
_MEANINGS = {
    "delta_s": {1: "sternplane, positive pitches the nose down", -1: "sternplane, positive pitches the nose up"},
    "delta_r": {1: "rudder, positive turns to port", -1: "rudder, positive turns to starboard"},
}
# The REMUS's cross terms are Coriolis forces, which are as certain as its added mass.
_CERTAIN_IN_THE_REMUS = "X_wq X_qq X_vr X_rr Y_wp Y_pq Z_vp Z_rp M_vp M_rp N_wp N_pq"


def rigged(planar: bool, settings: Docking) -> Dockable:
    vehicle, notes = described(planar, settings)
    fins, step = _fins(planar, settings), settings.integrator_step
    rest = [0.0] * (1 + len(fins)) + [thruster.neutral for thruster in settings.thrusters.values()]
    propulsion = _propulsion(vehicle, settings, fins, rest)
    rest[0] = _least_thrust(propulsion.motor, settings.motor.safe)
    plant = with_dock(vehicle.plant([propulsion.motor, *fins], step, IN_THE_PLANE if planar else IN_SPACE))
    certain = _CERTAIN_IN_THE_REMUS.split() if settings.source == "remus" else []
    if notes or settings.motor_command == "speed":  # a figure that users know, so a wrong unit shows
        notes.append(f"The vehicle's top speed is {propulsion.speed(propulsion.motor.high):.3g} m/s.")
    if settings.source != "remus" and settings.motor.high is None:
        notes.append(f"The motor's limit is a guess, {propulsion.motor.high:g} rad/s; give yours as motor.high.")
    dockable = Dockable(plant, propulsion, rest, [name for name in vehicle.uncertain if name not in certain], notes)
    meanings = {fin.name: _MEANINGS[fin.name][sign] for fin, sign in zip(dockable.fins, dockable.signs, strict=True)}
    inputs = [actuator.but(meaning=meanings.get(actuator.name, actuator.meaning)) for actuator in plant.inputs]
    return replace(dockable, plant=plant.but(inputs=inputs))


def _fins(planar: bool, settings: Docking) -> list[Actuator]:
    """The sternplane, the rudder, and any other command that a surface names."""
    fins, usual = settings.fins, list(_MEANINGS)
    moved = (command for surface in settings.surfaces.values() for command in surface.deflection)
    others = [command for command in dict.fromkeys(moved) if command not in usual]
    return [
        Actuator(name=name, unit="rad", low=-fins.limit, high=fins.limit, meaning="fin", lag=fins.lag, slew=fins.slew)
        for name in (*usual[: 1 if planar else 2], *others)
    ]


def _propulsion(vehicle: Vehicle, settings: Docking, fins: list[Actuator], rest: list[float]) -> Propulsion:
    by_speed, given = settings.motor_command == "speed", settings.motor
    name, unit, meaning = (SPEED, "rad/s", "propeller speed") if by_speed else (TORQUE, "N m", "motor torque")

    def measured(low: float, high: float, cruise: float) -> Propulsion:
        motor = Actuator(name=name, unit=unit, low=low, high=high, meaning=f"{meaning}, positive ahead")
        motor = motor.but(lag=given.lag, slew=given.slew)
        return Propulsion.of(vehicle.plant([motor, *fins], settings.integrator_step, IN_SURGE), rest, cruise)

    high = given.high or _PAPERS_LIMITS[settings.motor_command]
    if given.high is None and settings.source != "remus":
        if not by_speed:
            raise BadInput("a motor commanded in torque needs motor.high, its limit in N m")
        high = significant(_LIKELY_SPEED / measured(-high, high, high).advance, 2)
    low = -high if given.low is None else given.low
    most = max(high, -low)
    units = (
        f"the motor's limits are in rad/s, not rpm or pulse widths ({most:g} rpm is {most * RPM:.4g} rad/s)"
        if by_speed
        else 'the motor\'s limits are in N m, not rpm or pulse widths; with command = "speed" they are in rad/s'
    )
    try:
        propulsion = measured(low, high, given.cruise or max(USUAL_CRUISE * high, low))
    except NoSteadySpeed as error:
        raise BadInput(f"{error}; {units}; or check X_uu{'' if by_speed else ', K_n and Q_nn'}") from None
    if propulsion.speed(most) > MOST_SPEED:
        raise BadInput(
            f"a motor command of {most:g} would drive the vehicle at {propulsion.speed(most):.3g} m/s, and"
            f" {MOST_SPEED:g} is the most; {units}; or check T_nn and X_uu"
        )
    return propulsion


def _least_thrust(motor: Actuator, safe: float | None) -> float:
    """Which is what the user's `safe` must be."""
    least = max(motor.low, 0.0)
    if safe is None and least > 0:
        raise BadInput(
            f"motor.low = {least:g} {motor.unit} is a motor that never stops, even when the controller gives up;"
            f" if that is so, set motor.safe = {least:g}, and if that command gives no thrust, set low = 0"
        )
    if safe not in (None, least):
        raise BadInput(
            f"motor.safe must be {least:g}, the command of least thrust: this model has no neutral but zero,"
            f" so convert other commands to {motor.unit}"
        )
    return least
