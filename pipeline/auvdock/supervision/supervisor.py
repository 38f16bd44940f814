"""The supervisor: whether the vehicle has arrived, or has left the region that its law was designed for."""

import enum
import math
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import by_name
from auvdock.core.stages import Block, State
from auvdock.core.task import Goal, Task
from auvdock.supervision.channels import Channel, Channels
from auvdock.supervision.symbols import at_most, entries, every, first_of, no, some
from auvdock.supervision.track import STANDING, TRACK

_SURE = 3.0  # standard deviations of an estimate, inside the goal or outside a bound
_DEEP_FOR, _INSIDE_FOR, _HELD_FOR = 2, 4, 4  # periods in a row
_RIM, _STILL = 3.5, 4.6  # standard deviations: of a held vehicle's distance from the rim, and of its movement
_ON_THE_RIM = 1 + 1e-5  # allows for single precision


class Mode(enum.IntEnum):
    LAW = 0
    WAIT = 1  # for a first reading of some channel, or for one that was lost
    HOLD = 2  # after arrival
    STOP = 3  # after giving up


def supervisor(task: Task, channels: Channels) -> Block:
    """Either end of a run lasts until the next reset, and excludes the other."""
    goal, known = task.goal, {channel.signal.name: channel for channel in channels.each}
    noisy = any(known[name].noise for name in goal.spans)
    moves = [f"{name} moved {age}" for age in range(1, _HELD_FOR) for name in goal.spans] if noisy else []
    kept = ("arrived", "aborted", "periods_deep", "periods_inside", *moves)
    sizes = {"tracked": len(known) * len(TRACK), "standing": len(known) * len(STANDING), "waiting": 1}
    sizes |= {"wrapped": len(known)}
    inputs = {name: ca.SX.sym(name, size) for name, size in (sizes | {"phase": len(kept)}).items()}
    tracks = dict(zip(known, entries(inputs["tracked"], TRACK), strict=True))
    standings = dict(zip(known, entries(inputs["standing"], STANDING), strict=True))
    [phase], n = entries(inputs["phase"], kept), SimpleNamespace()  # the C has the names in `n` too

    n.confirmed = math.prod(standings[name].confirmed for name in goal.spans) > 0
    n.settled = every(n.confirmed, sum(tracks[name].probation for name in goal.spans) <= 0)
    n.depth = 1 - _squared_radius(goal, {name: track.estimate for name, track in tracks.items()})
    n.depth_variance = ca.mmax(column([_slope(goal, name) ** 2 * tracks[name].variance for name in goal.spans]))
    n.deep = every(n.settled, n.depth * ca.fabs(n.depth) >= _SURE**2 * n.depth_variance)
    n.periods_deep = ca.if_else(n.deep, at_most(phase.periods_deep + 1, _DEEP_FOR), 0)
    n.witnessed = math.prod(standings[name].witnessed for name in goal.spans) > 0
    readings = by_name(task.observations, inputs["wrapped"])
    n.inside = every(n.settled, n.witnessed, _squared_radius(goal, readings) <= _ON_THE_RIM)
    n.periods_inside = ca.if_else(n.inside, at_most(phase.periods_inside + 1, _INSIDE_FOR), 0)
    signs = [n.periods_deep >= _DEEP_FOR, n.periods_inside >= _INSIDE_FOR]

    movement = [*(tracks[name].rate for name in goal.spans), *(getattr(phase, name) for name in moves)]
    if noisy:  # then a vehicle that the dock holds at first contact is read as outside half the time
        n.held = every(n.settled, *_at_rest_on_the_rim(goal, known, n.depth, movement))
        signs.append(n.held)

    n.strayed = sum(standings[name].confirmed * _beyond_bounds(known[name], tracks[name]) for name in task.bounds)
    n.has_arrived = some(phase.arrived > 0, every(phase.aborted <= 0, some(*signs)))
    n.has_aborted = some(phase.aborted > 0, every(no(n.has_arrived), n.strayed > 0))
    modes = (inputs["waiting"] > 0, Mode.WAIT), (n.has_arrived, Mode.HOLD), (n.has_aborted, Mode.STOP)
    outputs = {
        "mode": first_of(*modes, otherwise=Mode.LAW),
        "arrived": n.has_arrived,
        "aborted": n.has_aborted,
        "next_phase": [n.has_arrived, n.has_aborted, n.periods_deep, n.periods_inside, *movement[: len(moves)]],
    }
    return Block(
        stages={"ending": Formula.trace(inputs, outputs, vars(n))},
        results=("mode", "arrived", "aborted"),
        state={"phase": State(entries=kept, next="next_phase")},
    )


def _at_rest_on_the_rim(goal: Goal, known: dict[str, Channel], depth: Symbol, movement: list[Symbol]) -> list[Symbol]:
    """`movement` is what the rates say of the last periods. They tell rest from creeping far better than positions."""
    slopes = {name: _slope(goal, name) for name in goal.spans}
    rim = _RIM * max(slope * known[name].settled_error for name, slope in slopes.items())
    still = _STILL * math.sqrt(_HELD_FOR) * max(slope * known[name].forecast_noise for name, slope in slopes.items())
    moved = [slope * sum(movement[at :: len(slopes)]) for at, slope in enumerate(slopes.values())]
    return [depth >= -rim, ca.sumsqr(column(moved)) <= still**2]


def _squared_radius(goal: Goal, values: Named) -> Symbol:
    """1 at the goal's rim. Unlike the referee's, it need not look out for a NaN."""
    squares = column(goal.offsets(values)) ** 2
    return ca.sum1(squares) if goal.shape == "ball" else ca.mmax(squares)


def _slope(goal: Goal, name: str) -> float:
    """Of the squared radius along an observation, at the rim."""
    low, high = goal.spans[name]
    return 4 / (high - low)


def _beyond_bounds(channel: Channel, track: SimpleNamespace) -> Symbol:
    signal = channel.signal
    excess = ca.fabs(track.estimate - (signal.low + signal.high) / 2) - (signal.high - signal.low) / 2 * _ON_THE_RIM
    return excess * ca.fabs(excess) > _SURE**2 * track.variance
