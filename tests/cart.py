"""A cart on a rail that must stop at a buffer: a task small enough to work out by hand, and to run in a second."""

import casadi as ca

from auvdock import Actuator, Goal, Limit, Parameter, Plant, Scenario, Signal, Task, Tunable
from auvdock.core.controller import Controller
from auvdock.core.formula import Formula

SCENARIOS = {
    "still": Scenario(start={"position": -2, "speed": 0.3}),
    "drifting": Scenario(start={"position": -2, "speed": 0.3}, offset={"drift": (-0.03, 0)}),
    "pushed": Scenario(start={"position": -2, "speed": (0, 1)}),
}


def cart(scenarios=SCENARIOS, **fields):
    states = [Signal(name="position", unit="m", low=-4, high=4), Signal(name="speed", unit="m/s", low=-3, high=3)]
    plant = Plant.define(
        states,
        [Actuator(name="force", unit="N", low=-2, high=2)],
        lambda x, u, p: [x["speed"] + p["drift"], u["force"]],
        [Parameter(name="drift", value=0, unit="m/s")],
        step=0.05,
    )
    task = {
        "period": 0.1,
        "timeout": 10,
        "goal": Goal(spans={"position": (-0.1, 0.1)}),
        "soft": [Limit(name="speed", observations=["speed"], most=0.5)],
        "stresses": {"current": ["drift"]},
    }
    return Task.define("cart", plant, scenarios=scenarios, **task | fields)


def controller(law, task=None, kind="pid", **fields):
    """`law(position, speed)` is the force."""
    obs = ca.SX.sym("obs", 2)
    stage = Formula.trace({"obs": obs}, {"cmd": [law(obs[0], obs[1])]})
    return Controller.for_task(task or cart(), kind, {"law": stage}, **fields)


def pushing(task=None):
    """Its force is `push`, which can be tuned, times the constant `share`."""
    k = ca.SX.sym("parameters", 2)
    stage = Formula.trace({"parameters": k}, {"cmd": k[0] * k[1]})
    parameters = {"share": 1, "push": Tunable(value=0.125, low=-1, high=1, unit="N", meaning="ahead */ ??/")}
    return Controller.for_task(task or cart(), "pid", {"push": stage}, parameters=parameters)


def coasting(position, speed):
    return 0


def damped(position, speed):
    return -2 * position - 3 * speed
