"""Which standard message brings each observation, and how long it stays fresh."""

from collections.abc import Iterator, Sequence
from typing import Any

from auvdock.core.controller import Controller
from auvdock.core.sensor import Sensor
from auvdock.core.signal import Signal, names
from auvdock.core.task import Task
from auvdock.export.poses import from_poses

Spec = dict[str, Any]

_PERIODS_FRESH, _LEAST_TIMEOUT = 2.5, 0.1  # beyond a reading's own latency
_NETWORK_TIMEOUT, _DOCK_TIMEOUT = 0.5, 2.0
_FIELDS = dict.fromkeys(("m/s", "rad/s"), "velocity") | dict.fromkeys(("N", "N m", "Nm", "N*m"), "effort")
_FIXED_TOPICS = ("imu", "depth", "dock", "joint_states", "joint_commands", "commands")
_OF_THE_IMU = {"phi", "theta", "psi", "p", "q", "r"}
_KINDS = {  # by the endings and the units of a sensor's readings
    (("range", "m"), ("azimuth", "rad"), ("elevation", "rad")): "sighting",
    (("u", "m/s"), ("v", "m/s"), ("w", "m/s")): "velocity",
}


def joint(signal: Signal) -> Spec:
    """A JointState has a field for each kind of unit."""
    return {"name": signal.name, "field": _FIELDS.get(signal.unit, "position")}


def inputs(controller: Controller) -> Spec:
    """What no topic of its own brings is a joint of `joint_states`, under its own name."""
    task = controller.task
    if task is None:
        array = {"topic": "observations", "kind": "array", "readings": names(controller.observations)}
        timing = {"timeout": _NETWORK_TIMEOUT, "required": True}
        return {"topics": [array | timing], "joints": [], "joint_timeout": _NETWORK_TIMEOUT, "ages": {}}
    ages = {f"{name}_age": sensor.readings[0].name for name, sensor in task.sensors.items() if sensor.stamped}
    topics = [
        {"topic": topic, "kind": kind, "readings": readings} | _timing(task, readings)
        for topic, kind, readings in _topics(controller, task)
        if readings
    ]
    taken = {*ages, *(name for spec in topics for name in spec["readings"])}
    others = [signal for signal in controller.observations if signal.name not in taken]
    return {
        "topics": topics,
        "joints": [joint(signal) | _timing(task, [signal.name]) for signal in others],
        "joint_timeout": _timing(task, names(others))["timeout"],
        "dock": {"topic": "dock", "timeout": _DOCK_TIMEOUT, "required": True},
        "ages": ages,
    }


def _topics(controller: Controller, task: Task) -> Iterator[tuple[str, str, list[str]]]:
    posed = from_poses(controller)
    if not task.sensors:
        yield "odometry", "odometry", posed
        return
    yield "imu", "imu", [name for name in posed if name in _OF_THE_IMU]
    yield "depth", "depth", [name for name in posed if name == "depth"]
    for name, sensor in task.sensors.items():
        form = tuple((signal.name.removeprefix(f"{name}_"), signal.unit) for signal in sensor.readings)
        if form in _KINDS:
            yield f"sensor_{name}" if name in _FIXED_TOPICS else name, _KINDS[form], names(sensor.readings)


def _timing(task: Task, readings: Sequence[str]) -> Spec:
    """`required` readings must be there for the controller to take over. `latency` is what a sensor always has."""
    sensors = [sensor for sensor in task.sensors.values() if set(names(sensor.readings)) & set(readings)]
    latest = [scenario.latency.get(name, 0.0) for scenario in task.scenarios.values() for name in readings]
    latest += [sensor.latency[1] for sensor in sensors]
    return {
        "timeout": round(max(latest, default=0.0) + max(_PERIODS_FRESH * task.period, _LEAST_TIMEOUT), 3),
        "latency": min((sensor.latency[0] for sensor in sensors), default=0.0),
        "required": not any(map(_comes_and_goes, sensors)),
    }


def _comes_and_goes(sensor: Sensor) -> bool:
    has_a_view = not sensor.measure.nodes[sensor.measure.outputs["visible"][0]].startswith("const")
    return bool(has_a_view or sensor.rate or sensor.silences or sensor.absent)
