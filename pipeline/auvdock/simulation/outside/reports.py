"""What a user's simulator returns: numbers by name, which must be enough to judge a run and to read the sensors."""

from collections.abc import Collection, Mapping
from typing import Any

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput, misspelt
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.symbols import read_by
from auvdock.core.task import Task

READINGS = "readings"


class Layout:
    """Which states, observations and parameters a simulator gives. Its first report says, and the others must agree."""

    def __init__(self, task: Task, first: Any) -> None:
        report, plant = _as_mapping(first, "reset"), task.plant
        groups = [names(items) for items in (plant.states, task.observations, plant.parameters)]
        known = [READINGS, *(name for group in groups for name in group)]
        _refuse_misspelt(report, known)
        self.states, self.observations, self.parameters = (
            np.flatnonzero([name in report for name in group]) for group in groups
        )
        self.names = [name for group in groups for name in group if name in report]  # of a `vector`
        angles = {signal.name for signal in (*plant.states, *task.observations) if _turns(signal.angle, signal.name)}
        self.angles = np.flatnonzero([name in angles for name in self.names])
        self.has_readings, self._readings = READINGS in report, names(task.readings)
        self._require_enough(task, report)

    def vector(self, report: Any, method: str) -> Array:
        try:
            return np.array([float(report[name]) for name in self.names])
        except (KeyError, IndexError, TypeError, ValueError):
            report = _as_mapping(report, method)
            if lacking := [name for name in self.names if name not in report]:
                raise BadInput(f"the simulator's {method} gave no {lacking[0]}, though its first reset did") from None
            return np.array([_number(report[name], name, method) for name in self.names])

    def readings(self, report: Mapping[str, Any], method: str) -> Array:
        """NaN for each that it leaves out."""
        given = _as_mapping(report.get(READINGS, {}), f"{method}, for its readings,")
        if unknown := [name for name in given if name not in self._readings]:
            raise BadInput(f"the simulator gave a reading {unknown[0]!r}; choose from: {', '.join(self._readings)}")
        return np.array([_number(given.get(name, np.nan), name, method) for name in self._readings])

    def _require_enough(self, task: Task, report: Mapping[str, Any]) -> None:
        x, _, param = task.plant.symbols()
        truth = ca.vertsplit(task.observe.function(x, param, ca.SX.sym("t")))
        users = {name: value for name, value in zip(names(task.observations), truth, strict=True) if name not in report}
        for name, sensor in () if self.has_readings else task.sensors.items():
            constants = ca.SX.sym("constants", len(sensor.constants))
            users[f"the sensor {name}"] = ca.vertcat(*sensor.measure.function(x, param, constants))
        states = names(task.plant.states)
        lacking = {
            user: [states[at] for at in read_by(value, x) if states[at] not in report] for user, value in users.items()
        }
        if needy := [user for user in users if lacking[user]]:
            absent = [state for state in states if any(state in of_user for of_user in lacking.values())]
            raise BadInput(
                f"the simulator's reset gave no {', '.join(absent)}, and so no {', '.join(needy)}; "
                f"give the states or the observations by name. It gave: {', '.join(map(str, report)) or 'nothing'}"
            )


def _turns(angle: bool, name: str) -> bool:
    """A simulator may wrap its roll and its yaw, whether or not the plant calls them angles."""
    return angle or name in ("phi", "psi")


def _as_mapping(report: Any, method: str) -> Mapping[str, Any]:
    if not isinstance(report, Mapping):
        raise BadInput(f"the simulator's {method} must give a dict of numbers by name, not {type(report).__name__}")
    return report


def _number(value: Any, name: str, method: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise BadInput(f"the simulator's {method} gave {value!r:.60} for {name}, which is not one number") from None


def _refuse_misspelt(report: Mapping[str, Any], known: Collection[str]) -> None:
    """Other names are passed over, so that one simulator serves several tasks."""
    for name in report:
        if name not in known and (meant := misspelt(str(name), [other for other in known if other not in report])):
            raise BadInput(f"the simulator gave {name!r}, which the task does not know; did you mean {meant!r}?")
