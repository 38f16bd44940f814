"""Holds the speed down near the dock, if the project limits it there, whatever the law wants."""

from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.stages import Block, Layout, Parameters, Stage, State
from auvdock.core.symbols import entries
from auvdock.core.task import Task
from auvdock.problems.sea.pattern import Pattern

_OF_THE_LIMIT = 0.85  # the speed that it aims at
_BRAKING, _FULL_THRUST_AT = 0.02, 0.13  # times the top speed squared, in m/s^2; and times the top speed
_LEAD, _SMOOTHING, _SETTLING = 1.2, 0.5, 4.0  # s: of the speed's trend, of its mean, and to settle before the zone


def governed(modes: Stage, task: Task, pattern: Pattern, estimated: Sequence[Signal]) -> dict[str, Stage]:
    """`modes`, and a stage that takes thrust out of its command."""
    cmd = ca.SX.sym("cmd", len(task.commands))
    flying = Block(
        stages={"modes": modes, "wanted": Formula.trace({"cmd": cmd}, {"wanted": cmd})},
        results=("wanted",),
        layouts={"wanted": Layout(entries=tuple(names(task.commands)))},
    )
    return {"flying": flying, "governor": _governor(task, pattern, estimated)}


def _governor(task: Task, pattern: Pattern, estimated: Sequence[Signal]) -> Block:
    dock, top, lever = pattern.dock, pattern.handling.flat_out["u"], pattern.handling.levers.ahead
    assert dock.zone_radius and dock.zone_speed
    limits = {"zone_radius": dock.zone_radius, "zone_speed": _OF_THE_LIMIT * dock.zone_speed}
    limits |= {"braking": _BRAKING * top**2, "full_thrust_at": _FULL_THRUST_AT * top}
    sizes = {"wanted": len(task.commands), "estimate": len(estimated), "smoothed": 1, "limits": len(limits)}
    inputs = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    obs, [k], n = by_name(estimated, inputs["estimate"]), entries(inputs["limits"], list(limits)), SimpleNamespace()

    n.speed = ca.sqrt(obs["x_dot"] ** 2 + obs["y_dot"] ** 2 + obs["z_dot"] ** 2)
    n.acceleration = (n.speed - inputs["smoothed"]) / (_SMOOTHING + task.period)
    n.range = ca.sqrt(obs["x_r"] ** 2 + obs["y_r"] ** 2 + obs["z_r"] ** 2)
    n.room = ca.fmax(n.range - k.zone_radius - _SETTLING * n.speed, 0)
    n.allowed = ca.sqrt(k.zone_speed**2 + 2 * k.braking * n.room)
    n.most_ahead = (n.allowed - n.speed - _LEAD * n.acceleration) / k.full_thrust_at
    n.wanted_ahead = ca.dot(inputs["wanted"] - np.array(task.handover), lever / (lever @ lever))
    outputs = {
        "cmd": inputs["wanted"] - lever * ca.fmax(n.wanted_ahead - n.most_ahead, 0),
        "next_smoothed": inputs["smoothed"] + task.period * n.acceleration,
    }
    return Block(
        stages={"speed_limit": Formula.trace(inputs, outputs, vars(n))},
        results=("cmd",),
        state={"smoothed": State(entries=("speed",), next="next_smoothed")},
        parameters={"limits": Parameters(entries=tuple(limits), values=tuple(limits.values()))},
    )
