"""Holds the speed down, whatever the law wants: near the dock if the project says so, and while the vehicle loiters."""

from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.signal import Signal, by_name
from auvdock.core.stages import Block, Parameters, State
from auvdock.core.task import Task
from auvdock.problems.sea.pattern import Pattern
from auvdock.supervision.symbols import entries

_SMOOTHING = 0.5  # s, of the speed from which its trend is taken


def governor(task: Task, pattern: Pattern, estimated: Sequence[Signal]) -> Block:
    dock, handling = pattern.dock, pattern.handling
    top = handling.flat_out["u"]
    settings = {"loiter_speed": handling.cruise, "lead": 1.2, "full_thrust_at": round(0.13 * top, 2)}
    if dock.zone_radius and dock.zone_speed:
        settings |= {
            "zone_radius": dock.zone_radius,
            "zone_speed": 0.88 * dock.zone_speed,
            "braking": round(0.03 * top**2, 2),
        }
    sizes = {"wanted": len(task.commands), "estimate": len(estimated), "loiters": 1, "smoothed": 1}
    inputs = {name: ca.SX.sym(name, size) for name, size in (sizes | {"limits": len(settings)}).items()}
    obs, [k], n = by_name(estimated, inputs["estimate"]), entries(inputs["limits"], list(settings)), SimpleNamespace()

    n.speed = ca.sqrt(obs["x_dot"] ** 2 + obs["y_dot"] ** 2 + obs["z_dot"] ** 2)
    n.acceleration = (n.speed - inputs["smoothed"]) / (_SMOOTHING + task.period)
    n.allowed = ca.if_else(inputs["loiters"] > 0, k.loiter_speed, 2 * top)
    if "zone_speed" in settings:
        n.to_the_zone = (
            ca.sqrt(obs["x_r"] ** 2 + obs["y_r"] ** 2 + obs["z_r"] ** 2) - k.zone_radius - 3 * k.lead * n.speed
        )
        n.allowed = ca.fmin(n.allowed, ca.sqrt(k.zone_speed**2 + 2 * k.braking * ca.fmax(n.to_the_zone, 0)))
    n.most_ahead = (n.allowed - n.speed - k.lead * n.acceleration) / k.full_thrust_at

    lever = handling.levers.ahead
    n.wanted_ahead = ca.dot(inputs["wanted"] - np.array(task.handover), lever / (lever @ lever))
    cmd = inputs["wanted"] - lever * ca.fmax(n.wanted_ahead - n.most_ahead, 0)
    outputs = {"cmd": cmd, "next_smoothed": inputs["smoothed"] + task.period * n.acceleration}
    return Block(
        stages={"speed_limit": Formula.trace(inputs, outputs, vars(n))},
        results=("cmd",),
        state={"smoothed": State(entries=("speed",), next="next_smoothed")},
        parameters={"limits": Parameters(entries=tuple(settings), values=tuple(settings.values()))},
    )
