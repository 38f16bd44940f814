"""Classic tasks as a user would write them, with no hint for the learners."""

import math

import casadi as ca

from auvdock import Actuator, Goal, Plant, Scenario, Signal, Task


def pendulum():
    """Too weak to lift itself: it must swing, and then arrive upright and slow."""
    rate = Signal(name="rate", low=-10, high=10)
    plant = Plant.define(
        [Signal(name="angle", low=-20, high=20), rate],
        [Actuator(name="torque", low=-2, high=2)],
        lambda x, u, p: [x["rate"], 15 * ca.sin(x["angle"]) + 3 * u["torque"]],
        step=0.025,
    )
    return Task.define(
        "pendulum",
        plant,
        period=0.05,
        timeout=10,
        observations=[Signal(name="angle", low=-3.2, high=3.2), rate],
        observe=lambda x, p, t: [ca.atan2(ca.sin(x["angle"]), ca.cos(x["angle"])), x["rate"]],
        goal=Goal(spans={"angle": (-0.1, 0.1), "rate": (-0.5, 0.5)}),
        scenarios={"any": Scenario(start={"angle": (-math.pi, math.pi), "rate": (-1, 1)})},
    )


def mountain_car(force=0.001, timeout=200):
    """It must back away from the goal first. The wall on the left is a bound, so hitting it is a failure."""
    plant = Plant.define(
        [Signal(name="position", low=-1.2, high=0.6), Signal(name="velocity", low=-0.07, high=0.07)],
        [Actuator(name="push", low=-1, high=1)],
        lambda x, u, p: [x["velocity"], force * u["push"] - 0.0025 * ca.cos(3 * x["position"])],
        step=1,
    )
    start = Scenario(start={"position": (-0.6, -0.4)})
    goal = Goal(spans={"position": (0.5, 0.6)})
    return Task.define("mountain_car", plant, period=1, timeout=timeout, goal=goal, scenarios={"valley": start})
