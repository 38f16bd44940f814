"""Holds the speed down, whatever the law wants: in the last metres, and near the dock if the project limits it there.

A slow last stretch brings more fixes, keeps going round possible for longer, and forgives an error in the range.
"""

from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.stages import Block, Layout, Stage, State, with_parameters
from auvdock.core.symbols import entries, symbols
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.problems.sea.pattern import Pattern, braking_curve

_OF_THE_ZONE = 0.85  # the speed that it aims at there
_FULL_THRUST_AT = 0.08  # of the top speed, below what is allowed
_DOUBTS = 1.5  # standard deviations of the speed's estimate that it keeps in hand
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
    top, lever, limits = pattern.handling.flat_out["u"], pattern.handling.autopilot.ahead, _limits(task, pattern)
    sizes = {
        "wanted": len(task.commands),
        "estimate": len(estimated),
        "uncertainty": len(estimated),
        "on_the_axis": 1,
        "smoothed": 1,
    }
    inputs = symbols(**sizes, limits=len(limits))
    obs, [k], n = by_name(estimated, inputs["estimate"]), entries(inputs["limits"], list(limits)), SimpleNamespace()

    doubt = by_name(estimated, inputs["uncertainty"])

    n.speed = ca.sqrt(obs["x_dot"] ** 2 + obs["y_dot"] ** 2 + obs["z_dot"] ** 2)
    n.acceleration = (n.speed - inputs["smoothed"]) / k.smoothing
    n.final = braking_curve(
        k.final_speed - k.doubts * doubt["x_dot"], obs["x_r"] - k.slow_from - k.lead * n.speed, k.braking
    )
    n.allowed = ca.if_else(inputs["on_the_axis"] > 0, n.final, 3 * top)
    if "zone_speed" in limits:
        n.range = ca.sqrt(obs["x_r"] ** 2 + obs["y_r"] ** 2 + obs["z_r"] ** 2)
        n.allowed = ca.fmin(
            n.allowed, braking_curve(k.zone_speed, n.range - k.zone_radius - k.settling * n.speed, k.braking)
        )
    n.most_ahead = (n.allowed - n.speed - k.lead * n.acceleration) / k.full_thrust_at
    n.wanted_ahead = ca.dot(inputs["wanted"] - np.array(task.handover), lever / (lever @ lever))
    outputs = {
        "cmd": inputs["wanted"] - lever * ca.fmax(n.wanted_ahead - n.most_ahead, 0),
        "next_smoothed": inputs["smoothed"] + task.period * n.acceleration,
    }
    block = Block(
        stages={"speed_limit": Formula.trace(inputs, outputs, vars(n))},
        results=("cmd",),
        state={"smoothed": State(entries=("speed",), next="next_smoothed")},
    )
    return with_parameters(block, "limits", limits, "governor")


def _limits(task: Task, pattern: Pattern) -> dict[str, float | Tunable]:
    dock, handling, slow_from = pattern.dock, pattern.handling, pattern.slow_from
    limits: dict[str, float | Tunable] = {
        "final_speed": Tunable.between(
            pattern.final_speed, *pattern.steerable_speeds, "m/s", "the most speed in the last metres"
        ),
        "slow_from": Tunable.between(
            slow_from, 0, 2 * slow_from, "m", "before the mouth, from where final_speed holds"
        ),
        "braking": handling.braking,
        "full_thrust_at": _FULL_THRUST_AT * handling.flat_out["u"],
        "doubts": _DOUBTS,
        "lead": _LEAD,
        "smoothing": _SMOOTHING + task.period,
    }
    if dock.zone_radius and dock.zone_speed:
        limits |= {"zone_radius": dock.zone_radius, "zone_speed": _OF_THE_ZONE * dock.zone_speed, "settling": _SETTLING}
    return limits
