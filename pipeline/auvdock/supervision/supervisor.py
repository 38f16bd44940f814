"""The supervisor: whether the vehicle has arrived, or has left the region that its law was designed for."""

import math
from functools import reduce
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.core.goal import Goal
from auvdock.core.plant import Named
from auvdock.core.signal import by_name
from auvdock.core.stages import Block, State, with_parameters
from auvdock.core.symbols import at_least, at_most, entries, every, some, symbols
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.supervision.channels import Channel, Channels
from auvdock.supervision.ending import ON_THE_RIM, SURENESS, beyond_bounds, ending
from auvdock.supervision.track import CONFIRMED, ESTABLISHED, TRACK

_HELD_FOR = 4  # periods in a row
_RIM, _STILL = 3.5, 4.6  # standard deviations: of a held vehicle's distance from the rim, and of its movement
_THRESHOLDS = SURENESS | {
    "inside_periods": Tunable.between(4, 2, 50, "periods", "in a row read as inside the goal, which is arrival too"),
    "rest_scale": Tunable.between(1, 0, 2, "", "on the movement up to which a vehicle at the goal's rim is held there"),
}


def supervisor(task: Task, channels: Channels) -> Block:
    goal, known = task.goal, {channel.signal.name: channel for channel in channels.each}
    integrals = [known[name] for name in goal.spans if known[name].kinematic]
    watched = integrals if any(channel.noise for channel in integrals) else []
    moves = [f"{channel.signal.name} moved {age}" for age in range(1, _HELD_FOR) for channel in watched]
    kept = ("arrived", "aborted", "periods_deep", "periods_inside", *moves)
    sizes = {"tracked": len(known) * len(TRACK), "present": len(known), "blank": 1, "waiting": 1}
    sizes |= {"wrapped": len(known), "thresholds": len(_THRESHOLDS)}
    inputs = symbols(**sizes, phase=len(kept))
    tracks = dict(zip(known, entries(inputs["tracked"], TRACK), strict=True))
    present = by_name(task.observations, inputs["present"])
    [phase], n = entries(inputs["phase"], kept), SimpleNamespace()  # the C has the names in `n` too
    [k] = entries(inputs["thresholds"], list(_THRESHOLDS))

    n.confirmed = every(*(tracks[name].support >= CONFIRMED for name in goal.spans))
    n.settled = every(n.confirmed, sum(tracks[name].probation for name in goal.spans) <= 0)
    estimates = {name: track.estimate for name, track in tracks.items()}
    n.depth = 1 - goal.squared_norm(goal.offsets(estimates))
    n.depth_variance = reduce(at_least, (_slope(goal, name) ** 2 * tracks[name].variance for name in goal.spans))
    n.deep = every(n.settled, n.depth * ca.fabs(n.depth) >= k.arrival_sigmas**2 * n.depth_variance)
    n.periods_deep = ca.if_else(n.deep, at_most(phase.periods_deep + 1, k.arrival_periods), 0)
    n.all_here = math.prod(present[name] for name in goal.spans) > inputs["blank"]
    n.witnessed = every(n.all_here, sum(tracks[name].rival_support for name in goal.spans) <= 0)  # none was rejected
    readings = by_name(task.observations, inputs["wrapped"])
    n.inside = every(n.settled, n.witnessed, goal.squared_norm(goal.offsets(readings)) <= ON_THE_RIM)
    n.periods_inside = ca.if_else(n.inside, at_most(phase.periods_inside + 1, k.inside_periods), 0)
    signs = [n.periods_deep >= k.arrival_periods, n.periods_inside >= k.inside_periods]

    movement = [*(tracks[channel.signal.name].rate for channel in watched), *(getattr(phase, name) for name in moves)]
    if watched:  # a vehicle that the dock holds at first contact is read as outside half the time
        n.held = every(n.settled, _on_the_rim(goal, known, estimates), _at_rest(goal, watched, movement, k.rest_scale))
        signs.append(n.held)

    n.strayed = sum(
        every(
            track.support >= ESTABLISHED, beyond_bounds(channel.signal, track.estimate, track.variance, k.abort_sigmas)
        )
        for channel, track in ((known[name], tracks[name]) for name in task.bounds)
    )
    outputs = ending(n, phase, inputs["waiting"] > 0, some(*signs))
    outputs["next_phase"] = [n.has_arrived, n.has_aborted, n.periods_deep, n.periods_inside, *movement[: len(moves)]]
    block = Block(
        stages={"ending": Formula.trace(inputs, outputs, vars(n))},
        results=("mode", "arrived", "aborted"),
        state={"phase": State(entries=kept, next="next_phase")},
    )
    judged_on = {"arrival_sigmas": goal.spans, "abort_sigmas": task.bounds}
    exact = [name for name, signals in judged_on.items() if not any(known[signal].noise for signal in signals)]
    thresholds = {name: each.value if name in exact else each for name, each in _THRESHOLDS.items()}
    return with_parameters(block, "thresholds", thresholds, "supervisor")


def _on_the_rim(goal: Goal, known: dict[str, Channel], estimates: Named) -> Symbol:
    """Or inside it, as far as the estimates can tell."""
    rims = (_RIM * known[name].settled_error * _slope(goal, name) / 2 for name in goal.spans)
    nearer = [at_least(ca.fabs(offset) - rim, 0) for offset, rim in zip(goal.offsets(estimates), rims, strict=True)]
    return goal.squared_norm(nearer) <= ON_THE_RIM


def _at_rest(goal: Goal, channels: list[Channel], moves: list[Symbol], scale: Symbol) -> Symbol:
    """`moves` are what the rates say of each period. They tell rest from creeping better than positions do."""
    slopes = [_slope(goal, channel.signal.name) for channel in channels]
    noises = [max(math.sqrt(_HELD_FOR) * channel.forecast_noise, channel.settled_error / 2) for channel in channels]
    still = _STILL * max(slope * noise for slope, noise in zip(slopes, noises, strict=True))
    return sum((slope * sum(moves[at :: len(slopes)])) ** 2 for at, slope in enumerate(slopes)) <= scale**2 * still**2


def _slope(goal: Goal, name: str) -> float:
    """Of the squared radius along an observation, at the rim."""
    low, high = goal.spans[name]
    return 4 / (high - low)
