"""The docking task, in the plane or in space. Its trim, ranges and scenarios follow from the settings."""

import math

import casadi as ca

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, column
from auvdock.core.goal import Goal, Limit
from auvdock.core.plant import Named
from auvdock.core.scenario import Scenario, either_way
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Practice
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.published import dqn_changes, published
from auvdock.problems.docking.settings import Dock, Docking
from auvdock.problems.docking.stopping import hold_and_stop
from auvdock.problems.marine.motion import NOISE, or_zero

_PLANAR_OBSERVATIONS = ("x_r", "z_r", "theta_r", "x_dot", "z_dot", "theta_dot", "n")


def docking_task(name: str, vehicle: Dockable, settings: Docking) -> Task:
    plant, propulsion, dock = vehicle.plant, vehicle.propulsion, settings.dock
    observations = _observations(vehicle, dock)
    seen = names(observations)
    closing = propulsion.speed(propulsion.motor.high) - dock.tow_speed
    if closing <= 0:
        raise BadInput(f"the dock is towed at {dock.tow_speed:g} m/s, faster than the vehicle can go")

    def observe(x: Named, p: Named, t: Symbol) -> list[Symbol]:
        s, swell = or_zero(x), p["dock_frequency"] * t + p["dock_phase"]
        rates = plant.rates.function(column(list(x.values())), vehicle.rest, column(list(p.values())))
        ground = or_zero(by_name(plant.states, rates))
        named = {
            "x_r": dock.distance + p["dock_speed"] * t - s["x"],
            "z_r": p["dock_heave"] * ca.sin(swell) - s["z"],
            "x_dot": ground["x"] - p["dock_speed"],
            "y_dot": ground["y"],
            "z_dot": ground["z"] - p["dock_heave"] * p["dock_frequency"] * ca.cos(swell),
            "theta_dot": ground["theta"],
            **{f"{state}_r": -s[state] for state in ("y", "phi", "theta", "psi")},
            **{state: s[state] for state in ("p", "q", "r", "n")},
        }
        return [named[signal] for signal in seen]

    hold, stop = hold_and_stop(vehicle, dock)
    position = [signal for signal in ("x_r", "y_r", "z_r", "theta_r", "psi_r") if signal in seen]
    velocity = tuple(signal for signal in ("x_dot", "y_dot", "z_dot") if signal in seen)
    currents = tuple(parameter for parameter in names(plant.parameters) if parameter.startswith("current_"))
    soft = [Limit(name="speed", observations=velocity, most=dock.speed_limit)]
    if vehicle.has_propeller:
        soft += [Limit(name="n", observations=("n",), most=dock.propeller_limit + dock.tow_speed / propulsion.advance)]
    return Task.define(
        name,
        plant,
        period=settings.period,
        timeout=settings.timeout or max(50.0, 10.0 * math.ceil(0.4 * dock.distance / closing)),
        observations=observations,
        observe=observe,
        goal=Goal(spans=dict.fromkeys(position, (-dock.radius, dock.radius)), shape="ball", approach="x_r"),
        bounds=position,
        soft=soft,
        start=vehicle.start,
        handover=vehicle.commands(propulsion.cruise),
        safe=vehicle.rest,
        hold=hold,
        stop=stop,
        ride_through=settings.ride_through,
        scenarios=_scenarios(vehicle, dock, observations),
        stresses={"current": currents} | ({"buoyancy": ("W_minus_B",)} if "W_minus_B" in vehicle.coefficients else {}),
    )


def practice(task: Task, vehicle: Dockable, dock: Dock) -> Practice:
    """The last few metres, nearly lined up, at any speed that a good approach might have there."""
    propulsion = vehicle.propulsion
    motor, reach = propulsion.motor, min(3.0, dock.distance / 2)
    spans = {
        "x": (dock.distance - dock.radius - reach, dock.distance - dock.radius),
        "u": (dock.tow_speed + 0.1, dock.tow_speed + 0.1 + 0.5 * propulsion.speed(motor.high)),
        "n": (0.8 * propulsion.propeller(motor.low), 0.4 * propulsion.propeller(motor.high)),
        **dict.fromkeys(("y", "z"), (-0.8 * dock.radius, 0.8 * dock.radius)),
        **dict.fromkeys(("theta", "psi"), (-0.1, 0.1)),
    }
    near = Scenario(start={name: span for name, span in spans.items() if name in names(task.plant.states)})
    paper = published(task) if len(task.commands) == 2 and vehicle.has_propeller else None
    # 25 N m and 3 degrees every 0.2 s. With the paper's 10 N m, it takes 4 s to go from full ahead to full astern.
    return Practice(near, dqn_changes(task, motor_rate=1.25), paper)


def _observations(vehicle: Dockable, dock: Dock) -> list[Signal]:
    propulsion = vehicle.propulsion
    top = propulsion.propeller(max(propulsion.motor.high, -propulsion.motor.low))
    fastest = math.ceil(2 * (1.25 * propulsion.advance * top + 0.1)) / 2  # with 20% less drag, and a current behind
    relative, closing = "dock minus vehicle, dock's axes", "relative to the dock, dock's axes"
    table = {
        "x_r": ("m", dock.distance + 2, f"along the approach; {relative}"),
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
        "n": ("rad/s", 10 * math.ceil(0.105 * top - 1e-9), "propeller speed, positive ahead"),
    }
    return [
        Signal(
            name=name, unit=unit, low=-2 if name == "x_r" else -high, high=high, meaning=meaning, angle=unit == "rad"
        )
        for name, (unit, high, meaning) in table.items()
        if (name in _PLANAR_OBSERVATIONS if vehicle.planar else name != "theta_dot")
        and (name != "n" or vehicle.has_propeller)
    ]


def _scenarios(vehicle: Dockable, dock: Dock, observations: list[Signal]) -> dict[str, Scenario]:
    planar = vehicle.planar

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
        scale=dict.fromkeys(vehicle.uncertain, (0.8, 1.2)),
        offset=wide.offset | {name: span for name, span in water.items() if name in vehicle.coefficients},
        noise={signal.name: 1.0 if signal.name == "n" else NOISE[signal.unit] for signal in observations},
        delay=1,
    )
    return {"paper": paper, "wide": wide, "rough": rough}
