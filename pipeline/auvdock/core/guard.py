"""The limits and the fallback that every controller has, as numbers. The reference and the C each act on them."""

import enum
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import Signal, ranges

_RANGES_BEYOND, _TURNS_BEYOND = 10, 64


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
    raised: dict[str, Status]  # by the stages, each through the vector of this name
    fall_back: Status  # any of these gives the safe command

    @classmethod
    def of(cls, controller: Controller) -> Self:
        task, signals = controller.task, controller.observations
        cmd_low, cmd_high = np.array([command.single_limits for command in controller.commands], np.float32).T
        limits = np.transpose([_reading_limits(s) for s in signals]) if controller.monitored else ranges(signals)
        obs_low, obs_high = np.array(limits, np.float32)
        named = {str(status.name).lower(): status for status in Status}
        return cls(
            obs_low=obs_low,
            obs_high=obs_high,
            cmd_low=cmd_low,
            cmd_high=cmd_high,
            most_change=np.array([c.slew * task.period if task else math.inf for c in controller.commands], np.float32),
            safe=np.clip(np.array(task.safe if task else 0.0, np.float32), cmd_low, cmd_high),
            raised={name: status for name, status in named.items() if controller.vectors.get(name) == 1},
            fall_back=Status.FAULT | (Status.SIGNAL_LOST if controller.monitored else Status.NOT_FINITE),
        )


def _reading_limits(signal: Signal) -> tuple[float, float]:
    """A monitor must see how wild a reading is, so it gets all that its arithmetic can take."""
    margin = _TURNS_BEYOND * math.tau if signal.angle else _RANGES_BEYOND * (signal.high - signal.low)
    return signal.low - margin, signal.high + margin
