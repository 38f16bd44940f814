"""The training set-up of Anderlini, Parker and Thomas (2019): equations 28, 29 and 43, and Tables 3 and 4."""

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Published


def published(task: Task) -> Published:
    x, cmd, _ = task.plant.symbols()
    obs, docked, failed = ca.SX.sym("obs", len(task.observations)), ca.SX.sym("docked"), ca.SX.sym("failed")
    x_r, z_r, theta_r, x_dot, z_dot, theta_dot, _ = ca.vertsplit(obs)
    surge = by_name(task.plant.states, x)["u"]
    effort = 0.05 * cmd[0] ** 2 + 0.1 * cmd[1] ** 2
    cost = 0.4 * x_r**2 + 1.2 * z_r**2 + 0.2 * theta_r**2 + effort + 0.5 * surge**2 / ca.fmax(x_r**2, 0.05)
    gentleness = sum(w / ca.fmax(rate**2, 0.01) for w, rate in ((10_000, x_dot), (1000, z_dot), (500, theta_dot)))
    reward = ca.if_else(failed, -20_000, docked * (10_000 + gentleness) - cost)
    return Published(
        scenario=Scenario(start={"z": (0.9, 1.1)}),
        ranges=(
            *((signal.low, signal.high) for signal in task.observations[:3]),
            (-2, 2),
            (-1, 1),
            (-2, 2),
            (-200, 200),
        ),
        reward=Formula.trace({"x": x, "obs": obs, "cmd": cmd, "docked": docked, "failed": failed}, {"reward": reward}),
        changes=dqn_changes(task, motor_rate=0.5),
    )


def dqn_changes(task: Task, motor_rate: float) -> tuple[float, ...]:
    """In a second the fins can move by their limit, and the motor by `motor_rate` times its own."""
    motor, *fins = task.commands
    return min(1, motor_rate * task.period) * motor.high, *(
        min(1, task.period) * (fin.high - fin.low) / 2 for fin in fins
    )
