"""What the user should know of a fit that was not refused."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from auvdock.core.task import Task
from auvdock.fitting.marine import is_marine
from auvdock.fitting.result import Estimate
from auvdock.fitting.windows import Windows
from auvdock.project.fit_summary import ReadingError

_UNTRIED, _BEYOND = 0.3, 0.05  # of a command's range
_OF_SURGE = {"dvl_u", "x_dot", "x_r"}
_POOR = 0.35  # of the motion, unpredicted


def cautions(
    task: Task,
    windows: Windows,
    estimates: Sequence[Estimate],
    readings: Sequence[ReadingError],
    changes: Mapping[str, Any],
) -> list[str]:
    notes, scenario = [], task.scenario(task.hardest)
    for actuator, command in zip(task.commands, windows.commands, strict=True):
        low, high = (float(extreme(command.at(windows.times))) for extreme in (np.min, np.max))
        span = actuator.high - actuator.low
        if max(actuator.low - low, high - actuator.high) > _BEYOND * span:
            notes.append(
                f"the log has {actuator.name} from {low:.3g} to {high:.3g}, but a controller will keep to the project's"
                f" limits, {actuator.low:.3g} to {actuator.high:.3g}; correct those if they are not yours"
            )
        if max(low - actuator.low, actuator.high - high) > _UNTRIED * span:
            notes.append(
                f"the log has {actuator.name} only from {low:.3g} to {high:.3g}, and a controller will use"
                f" {actuator.low:.3g} to {actuator.high:.3g}; the model is a guess there, so add a trial of the rest"
            )
    if poor := [one.name for one in readings if (one.unpredicted or 0) > _POOR]:
        notes.append(f"the model leaves much of {', '.join(poor)} unpredicted; see the picture")
    if is_marine(task) and not {one.name for one in readings} & _OF_SURGE:
        notes.append("the log has no speed or position, so the speed rests on the depth alone; add a DVL if you can")
    if "delay" in changes:
        notes.append(f"commands act late in the log, so {task.hardest} now delays them by {changes['delay']} periods")
    if noisier := changes.get("noise"):
        notes.append(f"{task.hardest} now has the log's noise in {', '.join(noisier)}, which is more than it had")
    drawn = math.hypot(*(max(map(abs, scenario.offset.get(f"current_{axis}", (0,)))) for axis in "xy"))
    drawn += sum(polar.length[1] for polar in scenario.polar.values() if "current_x" in polar.of)
    for log in dict.fromkeys(one.log for one in estimates if one.log):
        level = [one for one in estimates if one.log == log and one.name in ("current_x", "current_y")]
        if drawn < (speed := math.hypot(*(one.value for one in level))) and drawn and all(o.determined for o in level):
            notes.append(f"{log} has a current of {speed:.2g} m/s, and {task.hardest} draws {drawn:.2g} m/s at most")
    return notes
