"""Refuses a task whose parts do not fit together."""

import math
import re
from typing import TYPE_CHECKING

from auvdock.core.errors import BadInput, require_known
from auvdock.core.scenario import MOST_PERIODS_LATE
from auvdock.core.signal import names, require_distinct

if TYPE_CHECKING:
    from auvdock.core.task import Task

MOST_STEPS_A_RUN = 1_000_000


def require_coherent(task: "Task") -> None:
    for check in (_check_sizes, _check_names, _check_sensors, _check_times, _check_ranges):
        check(task)


def _check_sizes(task: "Task") -> None:
    for what, count, items in (
        ("observe", len(task.observe.outputs["obs"]), task.observations),
        ("hold", len(task.hold.outputs["cmd"]), task.commands),
        ("stop", len(task.stop.outputs["cmd"]), task.commands),
        ("start", len(task.start), task.plant.states),
        ("handover", len(task.handover), task.commands),
        ("safe", len(task.safe), task.commands),
    ):
        if count != len(items):
            raise BadInput(f"{what} has {count} values but needs {len(items)}: {', '.join(names(items))}")
    for signal in (*task.observations, *task.readings, *task.commands):
        if math.isinf(signal.high - signal.low):
            raise BadInput(f"{signal.name} needs a finite range, from which its scaling follows")
    if not math.isclose(task.substeps * task.plant.step, task.period):
        raise BadInput(f"the period, {task.period:g} s, must be a multiple of the plant's step, {task.plant.step:g} s")
    if task.timeout / task.plant.step > MOST_STEPS_A_RUN:
        raise BadInput(f"a time-out of {task.timeout:g} s is more than {MOST_STEPS_A_RUN:,} integration steps")


def _check_names(task: "Task") -> None:
    observed, parameters = names(task.observations), names(task.plant.parameters)
    limited = [name for limit in task.soft for name in limit.observations]
    require_known("observation", [*task.goal.spans, *task.bounds, *limited], observed)
    require_known("scenario", task.required, task.scenarios)
    require_known("parameter", [name for group in task.stresses.values() for name in group], parameters)
    require_known("estimated parameter", task.estimated or (), parameters)
    for name, scenario in task.scenarios.items():
        for polar in scenario.polar.values():
            require_known(f"name in scenario {name}:", polar.of, [*names(task.plant.states), *parameters])
        watched = [key for fault in scenario.faults.values() for key in fault.when]
        require_known(f"observation in scenario {name}:", watched, observed)
        require_known(f"state in scenario {name}:", scenario.start, names(task.plant.states))
        require_known(f"parameter in scenario {name}:", [*scenario.scale, *scenario.offset], parameters)
        sensed = [*scenario.noise, *scenario.bias, *scenario.rate, *scenario.latency]
        struck = [key for fault in scenario.faults.values() for key in fault.observations]
        require_known(f"observation in scenario {name}:", sensed, names(task.readings))
        require_known(f"observation in scenario {name}:", struck, [*names(task.readings), *task.sensors])
        require_known(f"actuator in scenario {name}:", scenario.lag, names(task.commands))


def _check_sensors(task: "Task") -> None:
    require_distinct("readings", task.readings)
    sizes = {"x": len(task.plant.states), "param": len(task.plant.parameters)}
    for name, sensor in task.sensors.items():
        if not re.fullmatch("[a-z][a-z0-9_]{0,23}", name):
            raise BadInput(f"a sensor's name is a lower-case letter, then up to 23 of those, digits or _: {name!r}")
        if any(sensor.measure.inputs[vector] != size for vector, size in sizes.items()):
            raise BadInput(f"the sensor {name} was defined for another plant")
        if sensor.latency[1] > MOST_PERIODS_LATE * task.period:
            raise BadInput(f"the latency of the sensor {name} is more than {MOST_PERIODS_LATE} periods")
    for name, scenario in task.scenarios.items():
        if task.sensors and (scenario.rate or scenario.latency):
            raise BadInput(f"scenario {name} sets a rate or a latency; in {task.name} each sensor has its own")


def _check_times(task: "Task") -> None:
    for name, scenario in task.scenarios.items():
        if late := [key for key, seconds in scenario.latency.items() if seconds > MOST_PERIODS_LATE * task.period]:
            raise BadInput(f"the latency of {late[0]} in scenario {name} is more than {MOST_PERIODS_LATE} periods")
        if never := [key for key, fault in scenario.faults.items() if fault.at and fault.at[0] >= task.timeout]:
            raise BadInput(f"the fault {never[0]} in scenario {name} comes after the time-out, {task.timeout:g} s")


def _check_ranges(task: "Task") -> None:
    for what, values in (("handover", task.handover), ("safe", task.safe)):
        for command, value in zip(task.commands, values, strict=True):
            if not command.low <= value <= command.high:
                raise BadInput(f"{what} has {command.name} at {value:g}, outside its limits")
    if wrong := [share for share in task.required.values() if not 0 <= share <= 1]:
        raise BadInput(f"a required share is from 0 to 1, not {wrong[0]:g}")
