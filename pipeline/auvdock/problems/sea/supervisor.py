"""The mission's supervisor: which mode it is in, and what the law is shown in that mode."""

import enum
from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.signal import Signal, by_name, names, ranges
from auvdock.core.stages import Block, Layout, Parameters, Port, State
from auvdock.core.symbols import at_most, entries, every, first_of, no, some
from auvdock.core.task import Task
from auvdock.problems.sea.autopilot import FULL_AHEAD, escape
from auvdock.problems.sea.entry import Entry, thresholds
from auvdock.problems.sea.pattern import Pattern, to_the_circle, virtual_dock


class Mode(enum.IntEnum):
    WAIT = 0
    HOME = 1
    JOIN = 2
    APPROACH = 3
    ENTER = 4
    GO_ROUND = 5
    ARRIVED = 6
    GAVE_UP = 7


class Pilot(enum.IntEnum):
    """What gives the command."""

    LAW = 0
    AUTOPILOT = 1
    HOLD = 2


_MEANINGS = {
    Mode.WAIT: "circling at a safe height until there is a fix",
    Mode.HOME: "making for a circle that touches the axis",
    Mode.JOIN: "on that circle, until it is lined up",
    Mode.APPROACH: "down the axis, and still able to go round",
    Mode.ENTER: "too near to go round",
    Mode.GO_ROUND: "climbing and turning clear of the dock",
    Mode.ARRIVED: "in the mouth",
    Mode.GAVE_UP: "out of tries, and circling clear of the dock until the next reset",
}
_PROGRESS = ("side", "failures", "periods_in_mode", "periods_held_off")
_NEAR, _FAR = 2.0, 2.5  # turn radii from the circle's centre, at which it joins, and goes back to homing
_SIDE_MARGIN = 1.0  # m across the axis, before it takes the other circle
_STRAIGHT_FOR, _WAITING_TURN = 3.0, 0.5  # s before it circles for a first fix, and rad
_LONGEST_ESCAPE, _HELD_OFF = 10.0, 10.0  # s
_PITCH_A_METRE = 0.25  # rad, towards the safe height
_PITCH_LEAD = 0.6  # s
_MOST_PERIODS = 1e6  # that are counted, which single precision does exactly


def supervisor(task: Task, pattern: Pattern, estimated: Sequence[Signal], seen: Sequence[Signal]) -> Block:
    """From the filter's results to `obs`, which has the signals `seen`, to who flies, and to the statuses."""
    settings = _settings(pattern) | thresholds(task, pattern)
    sizes = {"estimate": len(estimated), "uncertainty": len(estimated), "located": 1, "ages": len(task.sensors)}
    sizes |= {"signal_lost": 1, "phase": 1, "progress": len(_PROGRESS), "order": 1, "thresholds": len(settings)}
    inputs = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    obs, doubt = (by_name(estimated, inputs[name]) for name in ("estimate", "uncertainty"))
    [k], [kept] = entries(inputs["thresholds"], list(settings)), entries(inputs["progress"], _PROGRESS)
    was = {mode: inputs["phase"] == mode for mode in Mode}
    entry = Entry(obs, doubt, _age_of_the_fix(task, inputs["ages"]), k)
    n = entry.terms  # the C has the names in `n` too

    n.located, n.seconds = inputs["located"] > 0, kept.periods_in_mode * task.period
    n.waved_off, n.held_off = inputs["order"] > 0, kept.periods_held_off > 0
    n.approaching, n.circling = some(was[Mode.APPROACH], was[Mode.ENTER]), some(was[Mode.WAIT], was[Mode.JOIN])
    n.to_centre, n.course = to_the_circle(obs, kept.side, k.join_distance, k.turn_radius)
    n.lined_up = every(was[Mode.JOIN], _may_start(obs, doubt, k), no(some(n.waved_off, n.held_off)))
    n.arrives = every(n.approaching, n.located, n.in_the_mouth)
    n.unsafe = some(no(n.safe), no(n.located), inputs["signal_lost"] > 0, n.seconds > k.patience)
    n.refuses = every(some(was[Mode.APPROACH], every(was[Mode.ENTER], n.can_escape)), some(n.unsafe, n.waved_off))
    n.missed = every(was[Mode.ENTER], some(n.past_the_mouth, n.seconds > k.patience))
    n.waited = every(n.circling, n.seconds > k.patience)
    n.fails = every(no(n.arrives), some(every(n.refuses, no(n.waved_off)), n.missed, every(n.waited, no(n.held_off))))
    n.failures = kept.failures + n.fails
    n.spent = n.failures >= k.tries
    n.clear = some(obs["z_r"] > 0.75 * k.height, n.seconds > _LONGEST_ESCAPE)

    n.mode = first_of(
        (some(was[Mode.ARRIVED], n.arrives), Mode.ARRIVED),
        (some(n.refuses, n.missed, every(was[Mode.GO_ROUND], no(n.clear))), Mode.GO_ROUND),
        (n.spent, Mode.GAVE_UP),
        (n.approaching, ca.if_else(n.can_escape, Mode.APPROACH, Mode.ENTER)),
        (no(n.located), Mode.WAIT),
        (n.lined_up, Mode.APPROACH),
        (n.to_centre < k.turn_radius * ca.if_else(was[Mode.JOIN], _FAR, _NEAR), Mode.JOIN),
        otherwise=Mode.HOME,
    )
    now = {mode: n.mode == mode for mode in Mode}
    n.starboard = first_of(
        (n.approaching, n.room_to_port - n.room_to_starboard),
        (some(was[Mode.WAIT], was[Mode.HOME]), -obs["y_r"]),
        otherwise=0,
    )
    n.side = ca.if_else(n.starboard + ca.if_else(n.approaching, 0, _SIDE_MARGIN) * kept.side < 0, -1, 1)
    n.turn = ca.if_else(n.located, n.course + obs["psi_r"], _WAITING_TURN * (n.seconds > _STRAIGHT_FOR))
    n.on_the_axis = some(now[Mode.APPROACH], now[Mode.ENTER])
    virtual = virtual_dock(obs, n.turn, k.farthest_start, k.height)
    shown = column([ca.if_else(n.on_the_axis, obs[name], virtual[name]) for name in names(seen)])

    n.too_steep = ca.fabs(_PITCH_LEAD * obs["q"] - obs["theta_r"]) > k.steepest_pitch
    n.upset = every(no(n.on_the_axis), some(n.too_steep, -obs["z_r"] > k.deepest))
    n.on_autopilot = some(now[Mode.WAIT], now[Mode.GO_ROUND], now[Mode.GAVE_UP], n.upset)
    n.ahead = FULL_AHEAD * no(some(now[Mode.GAVE_UP], every(now[Mode.WAIT], n.seconds > _STRAIGHT_FOR)))
    loiter = column([n.ahead, -_PITCH_A_METRE * virtual["z_r"], virtual["psi_r"]])

    n.periods_in_mode = ca.if_else(some(n.mode != inputs["phase"], n.waited), 0, kept.periods_in_mode + 1)
    n.periods_held_off = ca.if_else(n.waved_off, _HELD_OFF / task.period, ca.fmax(kept.periods_held_off - 1, 0))
    outputs = {
        "obs": clip(shown, *ranges(seen)),
        "pilot": first_of((now[Mode.ARRIVED], Pilot.HOLD), (n.on_autopilot, Pilot.AUTOPILOT), otherwise=Pilot.LAW),
        "demand": ca.if_else(now[Mode.GO_ROUND], column(escape(n.side)), loiter),
        "on_the_axis": n.on_the_axis,
        "arrived": now[Mode.ARRIVED],
        "aborted": n.spent,
        "next_phase": n.mode,
        "next_progress": [n.side, n.failures, at_most(n.periods_in_mode, _MOST_PERIODS), n.periods_held_off],
        "next_order": 0,
    }
    modes = Port(name="mode", kind="choice", choices={mode.name.lower(): _MEANINGS[mode] for mode in Mode})
    wave_off = f"go round if that is still possible, and start no approach for {_HELD_OFF:g} s"
    return Block(
        stages={"decisions": Formula.trace(inputs, outputs, vars(n))},
        results=("obs", "pilot", "demand", "on_the_axis", "arrived", "aborted"),
        state={
            "phase": State(entries=("mode",), next="next_phase", port=modes),
            "progress": State(entries=_PROGRESS, next="next_progress"),
            "order": State(
                entries=("wave_off",), next="next_order", port=Port(name="wave_off", kind="order", meaning=wave_off)
            ),
        },
        parameters={"thresholds": Parameters(entries=tuple(settings), values=tuple(settings.values()))},
        layouts={"obs": Layout(entries=tuple(names(seen))), "demand": Layout(entries=("ahead", "pitch", "turn"))},
    )


def _settings(pattern: Pattern) -> dict[str, float]:
    shape = ("join_distance", "height", "nearest_start", "farthest_start", "widest_start", "steepest_start")
    settings = {name: getattr(pattern, name) for name in shape} | {"turn_radius": pattern.handling.turn_radius}
    settings |= {"steepest_pitch": 0.7 * pattern.rules.steepest, "deepest": pattern.dock.seabed / 3}
    return settings | {"tries": pattern.rules.tries, "patience": pattern.patience}


def _may_start(obs: dict[str, Symbol], doubt: dict[str, Symbol], k: SimpleNamespace) -> Symbol:
    """Whether the vehicle is where the law was designed to start an approach, and knows that well enough."""
    return every(
        obs["x_r"] >= k.nearest_start - 0.25 * k.turn_radius,
        obs["x_r"] <= k.farthest_start,
        ca.fabs(obs["y_r"]) <= k.widest_start,
        ca.fabs(obs["z_r"]) <= 2 * k.height,
        ca.fabs(obs["psi_r"]) <= k.steepest_start,
        doubt["abeam"] <= 0.5 * k.widest_start,
    )


def _age_of_the_fix(task: Task, ages: Symbol) -> Symbol:
    """Seconds since any sensor that tells where the vehicle is in the level plane was last believed."""
    level = [names(task.plant.states).index(name) for name in ("x", "y")]
    sees = [sensor.measure.function.jac_sparsity(0, 0).get_col() for sensor in task.sensors.values()]
    return ca.mmin(column([ages[at] for at, states in enumerate(sees) if set(states) & set(level)]))
