"""A whole mission's controller around a law: the filter, the supervisor, and then the law or the autopilot."""

from collections.abc import Sequence

import casadi as ca

from auvdock.core.controller import LAW, MONITOR, SUPERVISOR
from auvdock.core.formula import Formula
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.stages import Block, Layout, Stage, Switch, with_parameters
from auvdock.core.symbols import symbols
from auvdock.core.task import Task
from auvdock.navigation import navigation
from auvdock.problems.sea.autopilot import STEERING
from auvdock.problems.sea.governor import governed
from auvdock.problems.sea.pattern import Pattern
from auvdock.problems.sea.supervisor import supervisor
from auvdock.problems.sea.task import JUDGED_ONLY


def mission_stages(task: Task, law: Stage, pattern: Pattern, seen: Sequence[Signal]) -> dict[str, Stage]:
    """`seen` are the observations that the law was designed on."""
    estimated = [signal for signal in task.observations if signal.name not in JUDGED_ONLY]
    deciding = supervisor(task, pattern, estimated, seen)
    monitor = Block(
        stages={"navigation": navigation(task, names(estimated)), SUPERVISOR: deciding},
        results=(*deciding.results, "estimate", "uncertainty"),
        layouts=dict.fromkeys(("estimate", "uncertainty"), Layout(entries=tuple(names(estimated)))),
    )
    estimate = ca.SX.sym("estimate", len(estimated))
    obs = by_name(estimated, estimate)
    held = task.hold.function(ca.vertcat(*(obs.get(name, 0) for name in names(task.observations))))
    pilots: dict[str, Stage] = {
        LAW: law,
        "autopilot": _autopilot(pattern, estimated),
        "hold": Formula.trace({"estimate": estimate}, {"cmd": held}),
    }
    coasts, doubts = ca.SX.sym("coasts"), ca.SX.sym("doubts")
    statuses = Formula.trace({"coasts": coasts, "doubts": doubts}, {"signal_lost": coasts, "suspect": doubts})
    flying = governed(Switch(mode="pilot", cases=pilots), task, pattern, estimated)
    return {MONITOR: monitor, "statuses": statuses, **flying}


def _autopilot(pattern: Pattern, estimated: Sequence[Signal]) -> Block:
    """Its gains are not tunable, since the room that an escape needs was measured with them."""
    v = symbols(estimate=len(estimated), demand=3, steering=len(STEERING))
    obs, gains = by_name(estimated, v["estimate"]), dict(zip(STEERING, ca.vertsplit(v["steering"]), strict=True))
    ahead, pitch, turn = ca.vertsplit(v["demand"])
    steer = Formula.trace(v, {"cmd": pattern.handling.autopilot.command(obs, ahead, pitch, turn, gains)})
    return with_parameters(Block(stages={"steer": steer}, results=("cmd",)), "steering", STEERING)
