"""The paper's parametric optimal control: equations 20 and 21, with Table 2 scaled to the vehicle and the range."""

import math

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.task import Task
from auvdock.design.parametric.schedule import Schedule
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock


def approach_schedule(task: Task, vehicle: Dockable, dock: Dock) -> Schedule:
    propulsion = vehicle.propulsion
    high, fin = propulsion.motor.high, 0.2 * vehicle.fins[0].high
    pace = propulsion.command(dock.tow_speed / propulsion.advance)  # keeps up with the dock; zero in the paper
    closing = max(propulsion.speed(propulsion.cruise) - dock.tow_speed, 1e-3)
    unhurried = min(1.66 * dock.distance / closing, 0.9 * task.timeout)  # the paper's 30 s
    duration = task.period * max(1, round(unhurried / task.period))

    def curves(p: Named, t: Symbol) -> list[Symbol]:
        motor = pace + p["p1"] * (1 - ca.tanh(t - p["p2"])) + p["p3"] * ca.exp(-(((t - p["p4"]) / p["p5"]) ** 2))
        return [motor, sum(p[f"p{5 + i}"] * ca.sin(i * math.pi / duration * t) for i in range(1, 5))]

    def misses(p: Named, x: Named, obs: Named) -> list[Symbol]:
        weighted = [
            (1000, obs["x_r"]),
            (1000, obs["z_r"]),
            (100, obs["theta_r"]),
            (10000, x["u"] - dock.tow_speed - dock.speed_limit / 2),
            (100, x["w"]),
            (100, x["q"]),
            (500, (curves(p, 0)[0] - propulsion.cruise) * 100 / high),
            (500, (curves(p, duration)[0] - pace) * 100 / high),
        ]
        return [math.sqrt(weight) * miss for weight, miss in weighted]

    guesses = {
        "p1": ((propulsion.cruise - pace) / 2,) * 2,
        "p2": (0.1 * duration, 0.7 * duration),
        "p3": (-0.3 * high, 0.3 * high),
        "p4": (0.2 * duration, 0.8 * duration),
        "p5": (0.05 * duration, 0.15 * duration),
        **{f"p{i}": (-fin, fin) for i in range(6, 10)},
    }
    return Schedule(curves, guesses, duration, (0.001 * (100 / high) ** 2, 0.1), misses, "paper")
