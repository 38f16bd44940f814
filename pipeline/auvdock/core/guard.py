"""The behaviour that every controller shares, as numbers. The reference and the C each act on them."""

import enum
import math
from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.signal import by_name, ranges
from auvdock.core.task import Task

SURE_OF_ARRIVAL_AFTER = 4  # periods in a row inside the goal, however noisy the observations are


class Status(enum.IntFlag):
    """What a step returns: zero, or a sum of these."""

    NOT_FINITE = 1
    OUT_OF_RANGE = 2
    SIGNAL_LOST = 4
    ARRIVED = 8
    FAULT = 16
    ABORTED = 32
    SUSPECT = 64


@dataclass(frozen=True)
class Guard:
    """All arrays are in single precision, so that the reference and the C compare the same numbers."""

    obs_low: Array
    obs_high: Array
    cmd_low: Array
    cmd_high: Array
    most_change: Array  # of a command in one period
    safe: Array
    ride_through: int  # periods without an observation for which the last command is held
    arrival: Formula | None  # obs to evidence: positive inside the goal; its sum over a stay confirms arrival at 1

    @classmethod
    def of(cls, controller: Controller) -> Self:
        task = controller.task
        cmd_low, cmd_high = np.array([command.single_limits for command in controller.commands], np.float32).T
        obs_low, obs_high = np.array(ranges(controller.observations), np.float32)
        return cls(
            obs_low=obs_low,
            obs_high=obs_high,
            cmd_low=cmd_low,
            cmd_high=cmd_high,
            most_change=np.array([c.slew * task.period if task else math.inf for c in controller.commands], np.float32),
            safe=np.clip(np.array(task.safe if task else 0.0, np.float32), cmd_low, cmd_high),
            ride_through=min(math.floor(task.ride_through / task.period + 1e-9), task.most_periods) if task else 0,
            arrival=_arrival_evidence(task) if task else None,
        )


def _arrival_evidence(task: Task) -> Formula:
    """Noise can put one observation inside the goal too early, so the shallower it is, the more it takes."""
    noise = max(
        scenario.noise.get(name, 0.0) * 2 / (high - low)
        for scenario in task.scenarios.values()
        for name, (low, high) in task.goal.spans.items()
    )
    obs = ca.SX.sym("obs", len(task.observations))
    depth = 1 - task.goal.squared_norm(task.goal.offsets(by_name(task.observations, obs)))
    weight = 1 / SURE_OF_ARRIVAL_AFTER + depth / min(12 * noise, 1.2) if noise else 1
    return Formula.trace({"obs": obs}, {"evidence": ca.if_else(depth >= 0, weight, 0)}, {"depth": depth})
