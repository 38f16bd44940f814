"""Position control of a DC motor, after Arribas, Sánchez and Gómez (2015). The box and the goal are inferred."""

import math

from auvdock.core.formula import Symbol, clip
from auvdock.core.goal import Goal
from auvdock.core.plant import Named, Plant
from auvdock.core.problem import Problem
from auvdock.core.scenario import Scenario
from auvdock.core.signal import Actuator, Parameter, Signal
from auvdock.core.task import Task
from auvdock.design.pid.loops import Loop, PidLoops
from auvdock.problems.provenance import Provenance

TOP_SPEED, VOLTS = math.radians(500), 10.0


def problem(period: float = 0.005) -> Problem:
    states = [
        Signal(name="angle", unit="rad", low=-math.pi, high=math.pi, meaning="from the wanted position; no wrap"),
        Signal(name="angular_velocity", unit="rad/s", low=-TOP_SPEED, high=TOP_SPEED),
    ]
    parameters = [
        Parameter(name="k", value=0.35, unit="rad/s/V", meaning="steady speed for each volt"),
        Parameter(name="tau", value=0.6, unit="s", meaning="time constant"),
    ]

    def rates(x: Named, u: Named, p: Named) -> list[Symbol]:
        return [x["angular_velocity"], (p["k"] * u["voltage"] - x["angular_velocity"]) / p["tau"]]

    def hold(obs: Named) -> list[Symbol]:
        """Back to zero, critically damped."""
        return [clip(-60 * obs["angle"] - 17.5 * obs["angular_velocity"], -VOLTS, VOLTS)]

    voltage = Actuator(name="voltage", unit="V", low=-VOLTS, high=VOLTS)
    task = Task.define(
        "dc_motor",
        Plant.define(states, [voltage], rates, parameters, step=0.005),
        period=period,
        timeout=10.0,
        goal=Goal(spans={state.name: (state.low / 21, state.high / 21) for state in states}),
        hold=hold,
        ride_through=0.05,
        scenarios={"wide": Scenario(start={state.name: (state.low, state.high) for state in states})},
        required={"wide": 0.8},  # from 16.5% of the box, nothing stops the motor before it leaves
    )
    loops = PidLoops(_loops, {"kp_angle": 30.0, "ki_angle": 1.0, "kd_angle": 10.0})
    published = Provenance("Arribas and others, 2015", {at.name: at.value for at in parameters})
    return Problem(task, ("pid", "cells"), (loops, published))


def _loops(obs: Named, gains: Named) -> list[Loop]:
    return [Loop("angle", error=-obs["angle"], rate=-obs["angular_velocity"], unit="rad")]
