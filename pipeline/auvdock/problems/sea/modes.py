"""The mission's modes, and when it passes from one to another."""

import enum
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.symbols import every, first_of, no, some
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.problems.sea.pattern import Pattern, to_the_circle
from auvdock.problems.sea.settings import MOST_TRIES


class Mode(enum.IntEnum):
    WAIT = 0
    HOME = 1
    JOIN = 2
    APPROACH = 3
    ENTER = 4
    GO_ROUND = 5
    ARRIVED = 6
    GAVE_UP = 7


MEANINGS = {
    Mode.WAIT: "circling at a safe height until there is a fix",
    Mode.HOME: "making for a circle that touches the axis",
    Mode.JOIN: "on that circle, until it is lined up",
    Mode.APPROACH: "down the axis, and still able to go round",
    Mode.ENTER: "too near to go round",
    Mode.GO_ROUND: "climbing and turning clear of the dock",
    Mode.ARRIVED: "in the mouth",
    Mode.GAVE_UP: "out of tries or of time, and circling clear of the dock until the next reset",
}
_NEAR, _FAR = 2.0, 2.5  # turn radii from the circle's centre, at which it joins, and goes back to homing
_SIDE_MARGIN = 1.0  # m across the axis, before it takes the other circle


def mode_thresholds(task: Task, pattern: Pattern) -> dict[str, float | Tunable]:
    dock, handling, patience, timeout = pattern.dock, pattern.handling, pattern.patience, task.timeout
    shape = ("join_distance", "height", "farthest_start", "widest_start", "steepest_start", "virtual_distance")
    soonest = min(timeout, 4 * patience)  # so that the time-out stays above the patience
    return {name: getattr(pattern, name) for name in shape} | {
        "nearest_start": pattern.join_distance - 0.25 * handling.turn_radius,
        "turn_radius": handling.turn_radius,
        "keep_out": dock.structure_length + handling.escape_distance,  # m around the mouth, unless it approaches
        "clear_height": (dock.structure_radius + pattern.height) / 2,
        "longest_escape": 2.5 * handling.escape_distance / handling.cruise,  # s
        "least_join": 0.8 * handling.turn_radius / handling.flat_out["u"],  # s
        "tries": Tunable.between(pattern.rules.tries, 1, MOST_TRIES, "", "failed approaches, after which it gives up"),
        "patience": Tunable.between(
            patience, 0.75 * patience, 0.75 * soonest, "s", "of circling, or of one approach, that count as a failure"
        ),
        "timeout": Tunable.between(
            timeout, soonest, 10 * timeout, "s", "from the reset; it gives up once less than its patience is left"
        ),
    }


def decide(n: SimpleNamespace, obs: Named, doubt: Named, kept: SimpleNamespace, k: SimpleNamespace) -> None:
    """Adds to `n` the `mode`, the `side` of its circle, the `course` to that, and the `failures` so far."""
    was = {mode: kept.mode == mode for mode in Mode}
    n.approaching, n.circling = some(was[Mode.APPROACH], was[Mode.ENTER]), some(was[Mode.WAIT], was[Mode.JOIN])
    n.to_centre, n.course = to_the_circle(obs, kept.side, k.join_distance, k.turn_radius)
    n.settled = every(was[Mode.JOIN], n.seconds_in_mode > k.least_join)  # or a refusal far out would recur at once
    n.lined_up = every(n.settled, n.confirmed, _may_start(obs, doubt, k), no(some(n.held_off, n.signal_lost)))
    n.low, n.overdue = obs["z_r"] < k.clear_height, n.seconds_in_mode > k.patience
    n.intrudes = every(n.located, no(n.approaching), n.low, obs["x_r"] ** 2 + obs["y_r"] ** 2 < k.keep_out**2)
    n.facing = every(obs["x_r"] > 0, ca.fabs(obs["psi_r"]) < k.entry_angle, n.on_course)
    n.handed_over_late = every(was[Mode.WAIT], n.intrudes, n.facing, no(n.can_escape))
    n.escaping = every(was[Mode.GO_ROUND], n.low, n.seconds_in_mode < k.longest_escape)

    n.arrives = every(n.approaching, n.located, n.in_the_mouth)
    n.unsafe = some(no(n.safe), no(n.located), n.signal_lost, n.overdue)
    # The step in which the room runs out still has the choice, so that no approach commits unchecked.
    n.refuses = every(some(was[Mode.APPROACH], every(was[Mode.ENTER], n.can_escape)), some(n.unsafe, n.waved_off))
    n.missed = every(was[Mode.ENTER], some(every(n.located, n.past_the_mouth), n.overdue))
    n.waited = every(n.circling, n.overdue)
    n.fails = every(no(n.arrives), no(n.held_off), some(n.refuses, n.missed, n.waited))
    n.too_late = every(no(n.approaching), no(was[Mode.ARRIVED]), n.seconds > k.timeout - k.patience)
    # A change of `tries` must neither end an entry nor undo giving up, so it counts only when a try fails.
    n.spent = some(n.too_late, kept.failures >= MOST_TRIES, every(n.fails, kept.failures + 1 >= k.tries))
    n.failures = ca.if_else(n.spent, MOST_TRIES, kept.failures + n.fails)

    n.mode = first_of(
        (some(was[Mode.ARRIVED], n.arrives), Mode.ARRIVED),
        (n.handed_over_late, Mode.ENTER),
        (some(n.refuses, n.missed, n.intrudes, n.escaping), Mode.GO_ROUND),
        (n.spent, Mode.GAVE_UP),
        (n.approaching, ca.if_else(n.can_escape, Mode.APPROACH, Mode.ENTER)),
        (no(n.located), Mode.WAIT),
        (n.lined_up, Mode.APPROACH),
        (n.to_centre < k.turn_radius * ca.if_else(was[Mode.JOIN], _FAR, _NEAR), Mode.JOIN),
        otherwise=Mode.HOME,
    )
    n.starboard = first_of(
        (some(n.approaching, every(n.intrudes, n.facing, was[Mode.WAIT])), n.room_to_port - n.room_to_starboard),
        (every(n.intrudes, no(was[Mode.GO_ROUND])), -obs["abeam"]),
        (some(was[Mode.WAIT], was[Mode.HOME]), _SIDE_MARGIN * kept.side - obs["y_r"]),
        otherwise=kept.side,
    )
    n.side = ca.if_else(n.starboard < 0, -1, 1)


def _may_start(obs: Named, doubt: Named, k: SimpleNamespace) -> Symbol:
    """Whether the vehicle is where the law was designed to start an approach, and knows that well enough."""
    return every(
        obs["x_r"] >= k.nearest_start,
        obs["x_r"] <= k.farthest_start,
        ca.fabs(obs["y_r"]) <= k.widest_start,
        ca.fabs(obs["z_r"]) <= 2 * k.height,
        ca.fabs(obs["psi_r"]) <= k.steepest_start,
        doubt["abeam"] <= 0.5 * k.widest_start,
    )
