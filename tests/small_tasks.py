"""Small tasks as a user would write them, with no hint for the learners.

`python tests/small_tasks.py KIND...` trains each kind on each with default settings, and prints its share of successes.
"""

import itertools
import math
import sys
import tempfile

import casadi as ca

from auvdock import Actuator, Goal, Limit, Parameter, Plant, Scenario, Signal, Task, evaluate, train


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


def mountain_car():
    """It must back away from the goal first. The wall on the left is a bound, so hitting it is a failure."""
    plant = Plant.define(
        [Signal(name="position", low=-1.2, high=0.6), Signal(name="velocity", low=-0.07, high=0.07)],
        [Actuator(name="push", low=-1, high=1)],
        lambda x, u, p: [x["velocity"], 0.001 * u["push"] - 0.0025 * ca.cos(3 * x["position"])],
        step=1,
    )
    start = Scenario(start={"position": (-0.6, -0.4)})
    goal = Goal(spans={"position": (0.5, 0.6)})
    return Task.define("mountain_car", plant, period=1, timeout=200, goal=goal, scenarios={"valley": start})


def crane():
    """A trolley must bring a swinging load to rest, with the rope's length unknown. No default was tuned on it."""

    def rates(x, u, p):
        swing = -(9.81 * ca.sin(x["sway"]) + u["drive"] * ca.cos(x["sway"])) / p["rope"] - 0.05 * x["sway_rate"]
        return [x["speed"], u["drive"], x["sway_rate"], swing]

    extents = {"position": 6, "speed": 2.5, "sway": 0.8, "sway_rate": 2}
    states = [Signal(name=name, low=-extent, high=extent) for name, extent in extents.items()]
    drive, rope = Actuator(name="drive", low=-1, high=1), Parameter(name="rope", value=2)
    near = {"position": 0.15, "speed": 0.1, "sway": 0.04, "sway_rate": 0.1}
    lifted = Scenario(
        start={"position": (-4, 4), "sway": (-0.15, 0.15)}, scale={"rope": (0.8, 1.2)}, noise={"sway": 0.003}
    )
    return Task.define(
        "crane",
        Plant.define(states, [drive], rates, [rope], step=0.05),
        period=0.1,
        timeout=20,
        goal=Goal(spans={name: (-width, width) for name, width in near.items()}),
        scenarios={"lifted": lifted},
    )


def lander():
    """Two thrusters must set a tilting craft down on a pad, slowly, in a wind. No default was tuned on it."""

    def rates(x, u, p):
        lift = (u["left"] + u["right"]) / p["mass"]
        sideways, upwards = p["wind"] - lift * ca.sin(x["tilt"]), lift * ca.cos(x["tilt"]) - 1.62
        return [x["vx"], x["vy"], x["spin"], sideways, upwards, 1.5 * (u["right"] - u["left"])]

    spans = {"x": (-8, 8), "y": (-1, 12), "tilt": (-1.2, 1.2), "vx": (-4, 4), "vy": (-5, 5), "spin": (-3, 3)}
    states = [Signal(name=name, low=low, high=high) for name, (low, high) in spans.items()]
    thrusters = [Actuator(name=name, low=0, high=1.6) for name in ("left", "right")]
    parameters = [Parameter(name="mass", value=1), Parameter(name="wind", value=0)]
    windy = Scenario(
        start={"x": (-4, 4), "y": (6, 9), "tilt": (-0.2, 0.2), "vx": (-0.5, 0.5)},
        scale={"mass": (0.9, 1.1)},
        offset={"wind": (-0.1, 0.1)},
    )
    return Task.define(
        "lander",
        Plant.define(states, thrusters, rates, parameters, step=0.05),
        period=0.1,
        timeout=25,
        goal=Goal(spans={"x": (-0.5, 0.5), "y": (-0.2, 0.2), "tilt": (-0.2, 0.2)}),
        soft=[Limit(name="speed", observations=["vx", "vy"], most=0.5)],
        scenarios={"windy": windy},
    )


if __name__ == "__main__":
    for task, kind in itertools.product((pendulum(), mountain_car(), crane(), lander()), sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            print(task.name, kind, evaluate(train(kind, folder, task), runs=2000).soft.value, flush=True)
