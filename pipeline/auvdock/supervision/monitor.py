"""The monitor: from readings that may be missing, wild or stale to inputs that a law can use."""

import math

import casadi as ca

from auvdock.core.controller import SUPERVISOR
from auvdock.core.formula import Formula, column
from auvdock.core.signal import names
from auvdock.core.stages import Block, Layout, Parameters, Scan, Stage, State
from auvdock.core.symbols import entries, every
from auvdock.core.task import Task
from auvdock.supervision.channels import Channels
from auvdock.supervision.judging import Judge
from auvdock.supervision.supervisor import supervisor
from auvdock.supervision.track import ALERTS, FORECAST, TRACK, parameters

_MOST_OF_A_TURN = 6.28125  # rad. Its multiples are exact in single precision, so wrapping loses nothing.


def monitor(task: Task, channels: Channels) -> Block:
    """Writes `obs`, the same `unlimited` by its ranges, the supervisor's `mode`, and the statuses."""
    observed, rows = tuple(names(task.observations)), [parameters(channel) for channel in channels.each]
    sliced = ("reading", "wrapped", "present", "forecast", "track", "channel")
    judge: dict[str, Stage] = {"judge": Judge(channels.each).block()}
    stages: dict[str, Stage] = {
        "frame": _frame(channels),
        "forecast": _forecast(task, channels),
        "channels": Scan(turns=len(observed), body=judge, sliced=sliced, carried={"alerts": "alerted"}),
        "statuses": _statuses(),
        SUPERVISOR: supervisor(task, channels),
    }
    state = {"track": State(rows=observed, entries=TRACK, next="tracked")}
    reset = None
    if earlier := tuple(f"last but {age}" for age in range(1, channels.depth)):
        state["earlier"] = State(rows=earlier, entries=tuple(names(task.commands)), next="shifted")
        last = ca.SX.sym("last", len(task.commands))
        reset = Formula.trace({"last": last}, {"earlier": [last] * len(earlier)})
    values = tuple(float(value) for row in rows for value in row.values())
    return Block(
        stages=stages,
        results=("obs", "unlimited", "mode", "suspect", "signal_lost", "out_of_range", "arrived", "aborted"),
        state=state,
        parameters={"channel": Parameters(rows=observed, entries=tuple(rows[0]), values=values)},
        reset=reset,
        layouts={"forecast": Layout(rows=observed, entries=FORECAST)}
        | dict.fromkeys(("alerts", "alerted"), Layout(entries=ALERTS))
        | dict.fromkeys(("wrapped", "unlimited"), Layout(entries=observed)),
    )


def _frame(channels: Channels) -> Formula:
    """Brings angles within half a turn of the middle of their range, and drops a frame that is all zeros."""
    reading, present = (ca.SX.sym(name, len(channels.each)) for name in ("reading", "present"))
    wrapped = ca.SX(reading)
    for at, channel in enumerate(channels.each):
        if channel.is_angle:
            centre = (channel.signal.low + channel.signal.high) / 2
            turns = ca.floor((reading[at] - centre) * (1 / math.tau) + 0.5)
            wrapped[at] = (reading[at] - turns * _MOST_OF_A_TURN) - turns * (math.tau - _MOST_OF_A_TURN)
    blank = ca.SX(0)
    if channels.blank_is_a_fault:
        blank = every(ca.sum1(ca.fabs(reading)) <= 0, ca.sum1(present) >= len(channels.each))
    alerts = [blank if name == "suspect" else 0 for name in ALERTS]
    outputs = {"wrapped": wrapped, "blank": blank, "alerts": alerts}
    return Formula.trace({"reading": reading, "present": present}, outputs, {"all_zeros": blank})


def _forecast(task: Task, channels: Channels) -> Formula:
    """Each channel's change in the period just past, and the variance that it inherits from those that are bridged."""
    n_obs, n_cmd = len(channels.each), len(task.commands)
    track, last = ca.SX.sym("track", n_obs * len(TRACK)), ca.SX.sym("last", n_cmd)
    earlier = ca.SX.sym("earlier", n_cmd * (channels.depth - 1))
    tracks = entries(track, TRACK)
    estimates, sent = column([each.estimate for each in tracks]), ca.vertcat(last, earlier)
    doubts = [each.variance * each.age for each in tracks]
    forecast = []
    for at, channel in enumerate(channels.each):
        change = sum((term.of(ca.vertcat(estimates, sent)) for term in channel.terms), ca.SX(0))
        slopes = ca.gradient(change, estimates)
        forecast += [change, sum(slopes[other] ** 2 * doubts[other] for other in range(n_obs) if other != at)]
    shifted = {"shifted": sent[: earlier.numel()]} if earlier.numel() else {}
    return Formula.trace({"track": track, "last": last, "earlier": earlier}, {"forecast": forecast} | shifted)


def _statuses() -> Formula:
    alerted = ca.SX.sym("alerted", len(ALERTS))
    [alerts] = entries(alerted, ALERTS)
    outputs = {"suspect": alerts.suspect, "signal_lost": alerts.lost, "out_of_range": alerts.outside}
    return Formula.trace({"alerted": alerted}, outputs | {"waiting": alerts.unknown + alerts.lost})
