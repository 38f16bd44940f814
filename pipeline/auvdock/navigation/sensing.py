"""What a filter may expect of each sensor: its errors over all scenarios, and when it speaks."""

import math
from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.sensor import Sensor
from auvdock.core.signal import Signal, names
from auvdock.core.task import Task

_UNSTATED_NOISE = 1e-4  # of its range, for a reading that is said to have none
_NEVER = 1e-9  # the chance of a run of losses that is not waited for
_UNUSUAL, _SELDOM = 1e-3, 1e-6  # those of runs of outliers that are taken for a poor model, and for a wrong estimate
_FEWEST_MISSES = 5  # in a row, before an estimate that had been confirmed is given up
_LATER = 1.25  # times its stated latency, up to which a stamped reading is still used


def sensors_of(task: Task) -> dict[str, Sensor]:
    """The task's own, with the noise and bias that its scenarios add."""
    return {name: _with_scenarios(task, sensor) for name, sensor in task.sensors.items()}


def _with_scenarios(task: Task, sensor: Sensor) -> Sensor:
    scenarios, noise, bias = task.scenarios.values(), {}, {}
    for signal in sensor.readings:
        name = signal.name
        added = max(each.noise.get(name, 0.0) for each in scenarios)
        noise[name] = math.hypot(sensor.noise.get(name, 0.0), added) or _unstated(signal)
        spans = np.array([each.bias.get(name, (0.0, 0.0)) for each in scenarios]) + sensor.bias.get(name, (0.0, 0.0))
        bias[name] = (float(spans.min()), float(spans.max()))
    return sensor.but(noise=noise, bias=bias)


def _unstated(signal: Signal) -> float:
    return _UNSTATED_NOISE * (signal.high - signal.low)


@dataclass(frozen=True)
class Habits:
    """Of one sensor. Times are in periods."""

    places: list[int]  # of its readings among the controller's
    stamp: int | None  # the place of its age
    interval: float  # between two measurements
    soonest: int
    latest: int
    oldest: int  # that is still used
    steady: bool  # it should never be silent
    most_silence: int  # before its signal is lost
    usual_misses: int  # readings in a row that outliers explain
    most_misses: int  # and that they almost never do

    @classmethod
    def of(cls, task: Task, name: str) -> Self:
        sensor, read = task.sensors[name], names(task.readings)
        places = [read.index(signal.name) for signal in sensor.signals(name)]
        interval = max(1 / (sensor.rate * task.period), 1) if sensor.rate else 1
        soonest, latest = (int(periods) for periods in task.periods_in(np.array(sensor.latency)))
        visible = sensor.measure.function(*(ca.SX.sym(key, size) for key, size in sensor.measure.inputs.items()))[1]
        unheard = 1 - (1 - sensor.lost) * (1 - sensor.outliers.chance)
        gap = math.ceil(interval * (1 + _in_a_row(unheard, _NEVER)) - 1e-9) - 1 + latest
        silent = sensor.silences.lasts[1] if sensor.silences else 0
        return cls(
            places=places[: len(sensor.readings)],
            stamp=places[-1] if sensor.stamped else None,
            interval=interval,
            soonest=soonest,
            latest=latest,
            oldest=math.ceil(_LATER * latest) if sensor.stamped else latest,
            steady=not (sensor.silences or sensor.absent) and visible.is_constant(),
            most_silence=gap + math.floor((task.ride_through + 2 * silent) / task.period + 1e-9),
            usual_misses=max(1, _in_a_row(sensor.outliers.chance, _UNUSUAL)),
            most_misses=max(_FEWEST_MISSES, _in_a_row(sensor.outliers.chance, _SELDOM) + 1),
        )


def _in_a_row(chance: float, rarity: float) -> int:
    """The longest run of such events that is not as rare as that."""
    return int(math.log(rarity) / math.log(min(chance, 0.99))) if chance else 0
