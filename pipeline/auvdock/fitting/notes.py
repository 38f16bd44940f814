"""What the user should know of a fit that was not refused."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from auvdock.core.task import Task
from auvdock.fitting.marine import is_marine
from auvdock.fitting.result import Estimate, ReadingError
from auvdock.fitting.windows import Windows

_UNTRIED = 0.3  # of a command's range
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
        if max(low - actuator.low, actuator.high - high) > _UNTRIED * (actuator.high - actuator.low):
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
    for log in dict.fromkeys(one.log for one in estimates if one.log):
        level = [one for one in estimates if one.log == log and one.name in ("current_x", "current_y")]
        if drawn < (speed := math.hypot(*(one.value for one in level))) and drawn and all(o.determined for o in level):
            notes.append(f"{log} has a current of {speed:.2g} m/s, and {task.hardest} draws {drawn:.2g} m/s at most")
    return notes
