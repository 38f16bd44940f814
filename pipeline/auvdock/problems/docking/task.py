"""The docking task, in the plane or in space. Its trim, ranges and scenarios follow from the settings."""

import math

import casadi as ca

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.goal import Goal, Limit
from auvdock.core.plant import Named
from auvdock.core.scenario import Scenario
from auvdock.core.signal import Actuator, Signal, names
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Practice
from auvdock.problems.docking.propulsion import Propulsion
from auvdock.problems.docking.published import dqn_changes, published
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.stopping import hold_and_stop
from auvdock.problems.docking.vehicle import kinematics, or_zero, vehicle

_UNCERTAIN = "X_uu Z_uw Z_uq Z_ww Z_qq M_uw M_uq M_ww M_qq Z_uuds M_uuds T_nn"
_UNCERTAIN_OUT_OF_PLANE = "Y_vv Y_rr Y_uv Y_ur K_pp N_vv N_rr N_uv N_ur Y_uudr N_uudr"
_NOISE = {"m": 0.03, "rad": 0.005, "m/s": 0.02, "rad/s": 0.005}
_PLANAR_OBSERVATIONS = ("x_r", "z_r", "theta_r", "x_dot", "z_dot", "theta_dot", "n")


def docking_task(name: str, planar: bool, settings: Docking) -> Task:
    propulsion, dock, fins = Propulsion(settings), settings.dock, settings.fins
    propulsion.require_sound(settings.motor.safe)
    meanings = {"delta_s": "sternplane, positive pitches the nose down", "delta_r": "rudder, positive turns to port"}
    actuators = [propulsion.motor] + [
        Actuator(name=fin, unit="rad", low=-fins.limit, high=fins.limit, meaning=meaning, lag=fins.lag, slew=fins.slew)
        for fin, meaning in list(meanings.items())[: 1 if planar else 2]
    ]
    plant = vehicle(planar, actuators, settings.vehicle, settings.integrator_step)
    observations = _observations(planar, settings, propulsion)
    seen, trim = names(observations), propulsion.trim()
    closing = propulsion.speed(propulsion.motor.high) - dock.tow_speed
    if closing <= 0:
        raise BadInput(f"the dock is towed at {dock.tow_speed:g} m/s, faster than the vehicle can go")

    def observe(x: Named, p: Named, t: Symbol) -> list[Symbol]:
        s, c = or_zero(x), or_zero(p)
        ground, swell = kinematics(s, c), c["dock_frequency"] * t + c["dock_phase"]
        named = {
            "x_r": dock.distance + c["dock_speed"] * t - s["x"],
            "z_r": c["dock_heave"] * ca.sin(swell) - s["z"],
            "x_dot": ground["x"] - c["dock_speed"],
            "y_dot": ground["y"],
            "z_dot": ground["z"] - c["dock_heave"] * c["dock_frequency"] * ca.cos(swell),
            "theta_dot": ground["theta"],
            **{f"{state}_r": -s[state] for state in ("y", "phi", "theta", "psi")},
            **{state: s[state] for state in ("p", "q", "r", "n")},
        }
        return [named[signal] for signal in seen]

    hold, stop = hold_and_stop(planar, settings)
    position = [signal for signal in ("x_r", "y_r", "z_r", "theta_r", "psi_r") if signal in seen]
    velocity = tuple(signal for signal in ("x_dot", "y_dot", "z_dot") if signal in seen)
    currents = tuple(parameter for parameter in names(plant.parameters) if parameter.startswith("current_"))
    return Task.define(
        name,
        plant,
        period=settings.period,
        timeout=settings.timeout or max(50.0, 10.0 * math.ceil(0.4 * dock.distance / closing)),
        observations=observations,
        observe=observe,
        goal=Goal(spans=dict.fromkeys(position, (-dock.radius, dock.radius)), shape="ball", approach="x_r"),
        bounds=position,
        soft=[
            Limit(name="speed", observations=velocity, most=dock.speed_limit),
            Limit(name="n", observations=("n",), most=dock.propeller_limit + dock.tow_speed / propulsion.advance),
        ],
        start=[trim.get(state, 0.0) for state in names(plant.states)],
        handover=[propulsion.cruise, *[0.0] * (len(actuators) - 1)],
        safe=[max(propulsion.motor.low, 0.0), *[0.0] * (len(actuators) - 1)],
        hold=hold,
        stop=stop,
        ride_through=settings.ride_through,
        scenarios=_scenarios(planar, settings, observations),
        stresses={"current": currents, "buoyancy": ("W_minus_B",)},
    )


def practice(task: Task, settings: Docking) -> Practice:
    """The last few metres, nearly lined up, at any speed that a good approach might have there."""
    propulsion, dock = Propulsion(settings), settings.dock
    motor, reach = propulsion.motor, min(3.0, dock.distance / 2)
    spans = {
        "x": (dock.distance - dock.radius - reach, dock.distance - dock.radius),
        "u": (dock.tow_speed + 0.1, dock.tow_speed + 0.1 + 0.5 * propulsion.speed(motor.high)),
        "n": (0.8 * propulsion.propeller(motor.low), 0.4 * propulsion.propeller(motor.high)),
        **dict.fromkeys(("y", "z"), (-0.8 * dock.radius, 0.8 * dock.radius)),
        **dict.fromkeys(("theta", "psi"), (-0.1, 0.1)),
    }
    near = Scenario(start={name: span for name, span in spans.items() if name in names(task.plant.states)})
    # 25 N m and 3 degrees every 0.2 s. With the paper's 10 N m, it takes 4 s to go from full ahead to full astern.
    return Practice(near, dqn_changes(task, motor_rate=1.25), published(task) if "y" not in near.start else None)


def _observations(planar: bool, settings: Docking, propulsion: Propulsion) -> list[Signal]:
    top = propulsion.propeller(max(propulsion.motor.high, -propulsion.motor.low))
    fastest = math.ceil(2 * (1.25 * propulsion.advance * top + 0.1)) / 2  # with 20% less drag, and a current behind
    relative, closing = "dock minus vehicle, dock's axes", "relative to the dock, dock's axes"
    table = {
        "x_r": ("m", settings.dock.distance + 2, f"along the approach; {relative}"),
        "y_r": ("m", 4, f"to starboard; {relative}"),
        "z_r": ("m", 4, f"down; {relative}"),
        "phi_r": ("rad", math.pi / 2, "roll, starboard down; dock minus vehicle"),
        "theta_r": ("rad", math.pi / 4, "pitch, nose up; dock minus vehicle"),
        "psi_r": ("rad", math.pi / 2, "yaw, nose to starboard; dock minus vehicle"),
        "x_dot": ("m/s", fastest, f"velocity along the approach, positive while closing; {closing}"),
        "y_dot": ("m/s", fastest / 2, f"velocity to starboard; {closing}"),
        "z_dot": ("m/s", fastest / 2, f"velocity downwards; {closing}"),
        "theta_dot": ("rad/s", 2, "the vehicle's pitch rate, nose up"),
        "p": ("rad/s", 2, "roll rate, body axes"),
        "q": ("rad/s", 2, "pitch rate, body axes"),
        "r": ("rad/s", 2, "yaw rate, body axes"),
        "n": ("rad/s", 10 * math.ceil(0.105 * top), "propeller speed, positive ahead"),
    }
    return [
        Signal(
            name=name, unit=unit, low=-2 if name == "x_r" else -high, high=high, meaning=meaning, angle=unit == "rad"
        )
        for name, (unit, high, meaning) in table.items()
        if (name in _PLANAR_OBSERVATIONS if planar else name != "theta_dot")
    ]


def _scenarios(planar: bool, settings: Docking, observations: list[Signal]) -> dict[str, Scenario]:
    dock = settings.dock

    def either_way(size: float) -> tuple[float, float]:
        return -size, size

    motion = {"dock_speed": (dock.tow_speed,) * 2} if dock.tow_speed else {}
    swell = {"dock_heave": (dock.heave,) * 2, "dock_frequency": (math.tau / dock.heave_period,) * 2}
    paper = Scenario(
        start={"z": (1, 1)} | ({} if planar else {"y": (1, 1)}), offset=motion | (swell if dock.heave else {})
    )
    starts = {"x": (0, min(5, dock.distance / 4)), "z": either_way(2), "theta": either_way(math.radians(10))}
    water = {"W_minus_B": either_way(1), "current_x": (-0.4, 0.1), "current_z": either_way(0.02)}
    if not planar:
        starts |= {"y": either_way(2), "psi": either_way(math.radians(20))}
        water |= {"current_y": either_way(0.1)}
    wide = Scenario(start=starts, offset=paper.offset | ({"dock_phase": (0, math.tau)} if dock.heave else {}))
    rough = wide.but(
        scale=dict.fromkeys(f"{_UNCERTAIN} {'' if planar else _UNCERTAIN_OUT_OF_PLANE}".split(), (0.8, 1.2)),
        offset=wide.offset | water,
        noise={signal.name: 1.0 if signal.name == "n" else _NOISE[signal.unit] for signal in observations},
        delay=1,
    )
    return {"paper": paper, "wide": wide, "rough": rough}
