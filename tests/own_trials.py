"""Logs of plants whose truth is known, integrated apart from the fit's own predictor."""

import tomllib
from pathlib import Path

import casadi as ca
import numpy as np
from scipy.signal import lfilter

from auvdock import Actuator, Goal, Parameter, Plant, Scenario, Signal, Task
from auvdock.core.signal import names
from auvdock.project.file import project_of

HULL = """problem = "auv3d"

[hull]  # as weighed
mass = 31
length = 1.6
diameter = 0.19

[motor]
command = "speed"
high = 160
"""
_UNVARIED = ("m", "W", "I_xx", "I_yy", "I_zz", "length", "x_fins", "tau_p")


class OwnVehicle:
    """A project's vehicle, with each coefficient but the rigid body's off by up to `spread`, and fins that lag."""

    dt = 0.2

    def __init__(self, project=HULL, seed=0, spread=0.2, lag=0.12):
        plant, rng = (
            project_of(tomllib.loads(project), Path("own.toml")).problem.task.plant,
            np.random.default_rng(seed),
        )
        varied = {one.name: one.value * rng.uniform(1 - spread, 1 + spread) for one in plant.parameters}
        self.values = varied | {one.name: one.value for one in plant.parameters if one.name in _UNVARIED}
        self.truth, self.states = self.values | {"fins.lag": lag}, names(plant.states)
        (x, cmd, param), fins = plant.symbols(), ca.SX.sym("fins", 2)
        half, whole = (cmd[1:] + (fins - cmd[1:]) * np.exp(-share * plant.step / lag) for share in (0.5, 1))
        after = ca.vertcat(plant.rk4(x, ca.vertcat(cmd[0], half), param, plant.step), whole)
        self.period = ca.Function("step", [ca.vertcat(x, fins), cmd, param], [after]).fold(round(self.dt / plant.step))

    def reset(self, start, parameters):
        self.truth |= parameters
        self.param = ca.DM([parameters.get(name, value) for name, value in self.values.items()])
        self.state = [start.get(name, 0.0) for name in self.states] + [0.0, 0.0]
        return dict(zip(self.states, self.state, strict=False))

    def step(self, cmd):
        self.state = self.period(self.state, list(cmd.values()), self.param).elements()
        return dict(zip(self.states, self.state, strict=False))


def winch(scale=None):
    """A load with drag, and a brake that acts only above 1.2 m/s."""

    def rates(x, u, p):
        braking = p["brake"] * ca.fmax(x["speed"] - 1.2, 0)
        return [x["speed"], (u["force"] - p["drag"] * x["speed"] * ca.fabs(x["speed"]) - braking) / p["mass"]]

    plant = Plant.define(
        [Signal(name="height", unit="m", low=-100, high=100), Signal(name="speed", unit="m/s", low=-3, high=3)],
        [Actuator(name="force", unit="N", low=-200, high=200)],
        rates,
        [Parameter(name=name, value=value) for name, value in {"mass": 80, "drag": 100, "brake": 50}.items()],
        step=0.02,
    )
    scenarios = {"any": Scenario(start={"height": (-2, 2)}, scale=scale or {})}
    return Task.define(
        "winch", plant, period=0.1, timeout=20, goal=Goal(spans={"height": (-1, 1)}), scenarios=scenarios
    )


WINCH_COLUMNS, WINCH_TRUTH = ["time", "force", "height", "speed"], {"mass": 130, "drag": 70, "lags.force": 0.15}


def winch_trial(seed, seconds=120, noise=0.01, most=90, gusts=0.0, late=0):
    """At 10 Hz. `gusts` is the size of a force that drifts over a second, and `late` is in periods."""
    rng, count, fine = np.random.default_rng(seed), round(10 * seconds), 20
    forces = np.repeat(rng.uniform(-most, most, count), rng.integers(3, 25, count))[:count]
    drifting = gusts * np.sqrt(1 - 0.9**2) * lfilter([1], [1, -0.9], rng.normal(size=count))
    height = speed = acting = 0.0
    rows, dt, kept = [], 0.1 / fine, np.exp(-0.05 / fine / WINCH_TRUTH["lags.force"])
    for at, (sent, gust) in enumerate(zip(np.roll(forces, late).tolist(), drifting.tolist(), strict=True)):
        rows.append([at / 10, forces[at], height, speed])
        for _ in range(fine):
            acting = sent + (acting - sent) * kept
            middle = speed + dt / 2 * (acting + gust - 70 * speed * abs(speed)) / 130
            height, speed = height + dt * middle, speed + dt * (acting + gust - 70 * middle * abs(middle)) / 130
            acting = sent + (acting - sent) * kept
    return np.array(rows) + noise * rng.normal(size=(count, 4)) * [0, 0, 1, 1]
