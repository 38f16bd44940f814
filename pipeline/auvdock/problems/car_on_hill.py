"""A car too weak to drive straight up a hill (Moore 1990), as Arribas, Sánchez and Gómez (2015) use it."""

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.core.goal import Goal
from auvdock.core.plant import Named, Plant
from auvdock.core.problem import Problem
from auvdock.core.scenario import Scenario
from auvdock.core.signal import Actuator, Parameter, Signal
from auvdock.core.task import Task
from auvdock.problems.provenance import Provenance

MASS, GRAVITY, FORCE, PARKED = 1.0, 9.81, 4.0, 0.95


def slope(position: Symbol) -> Symbol:
    """Of the height x (x + 1) in the valley and x / sqrt(1 + 5 x^2) on the hill."""
    stretch = 1 + 5 * position**2
    return ca.if_else(position < 0, 2 * position + 1, 1 / (stretch * ca.sqrt(stretch)))


def problem() -> Problem:
    states = [
        Signal(name="position", unit="m", low=-1, high=1, meaning="horizontal; the valley's floor is at -0.5"),
        Signal(name="velocity", unit="m/s", low=-4, high=4, meaning="horizontal, positive towards the hill"),
    ]
    parameters = [
        Parameter(name="mass", value=MASS, unit="kg"),
        Parameter(name="g", value=GRAVITY, unit="m/s^2", meaning="gravity"),
    ]

    def rates(x: Named, u: Named, p: Named) -> list[Symbol]:
        rise = slope(x["position"])
        return [x["velocity"], (u["force"] / p["mass"] * ca.sqrt(1 + rise**2) - p["g"] * rise) / (1 + rise**2)]

    def hold(obs: Named) -> list[Symbol]:
        """Bears the car's weight in the middle of the goal, and returns it there, critically damped."""
        weight = MASS * GRAVITY * ca.sin(ca.atan(float(slope(PARKED))))
        return [clip(weight + MASS * (100 * (PARKED - obs["position"]) - 20 * obs["velocity"]), -FORCE, FORCE)]

    force = Actuator(name="force", unit="N", low=-FORCE, high=FORCE, meaning="along the road")
    task = Task.define(
        "car_on_hill",
        Plant.define(states, [force], rates, parameters, step=0.005),
        period=0.005,
        timeout=10.0,
        goal=Goal(spans={"position": (0.9, 1.0), "velocity": (-0.16, 0.16)}),
        hold=hold,
        ride_through=0.05,
        scenarios={"wide": Scenario(start={state.name: (state.low, state.high) for state in states})},
        required={"wide": 0.65},  # from 30.8% of the box, nothing stops the car before it leaves
    )
    return Problem(task, ("cells",), (Provenance("Moore, 1990", {at.name: at.value for at in parameters}),))
