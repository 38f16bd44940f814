"""The entry as the supervisor predicts it: whether it is safe enough, and whether there is still a choice."""

from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.symbols import every, no, some
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.problems.sea.escape import fitted_room, room
from auvdock.problems.sea.pattern import Pattern, braking_curve

_NEARING = 1.5  # the leeway within which a filter that has lately been contradicted is not trusted


def entry_thresholds(task: Task, pattern: Pattern) -> dict[str, float | Tunable]:
    dock, handling = pattern.dock, pattern.handling
    fitted, escape = fitted_room(task, dock, handling), handling.escape_distance
    needed, least, most = [fitted["room_at_rest"] + share * escape for share in (0, -0.2, 0.5)]

    def shares(of: float, designed: float, least: float, most: float, unit: str, meaning: str) -> Tunable:
        return Tunable.between(designed * of, least * of, most * of, unit, meaning)

    return {
        **fitted,
        "room_at_rest": Tunable.between(needed, least, most, "m", "the room for an escape, to which motion adds"),
        "least_room": 0.7 * escape,
        "room_a_doubt": Tunable.between(5, 0, 20, "", "more room for each metre of doubt beyond doubt_with_fixes"),
        "look_ahead": 0.56 * escape,  # m, over which the present course adds to the offset
        "most_miss": shares(dock.radius, 0.5, 0.1, 1, "m", "the miss foreseen at the mouth, above which it goes round"),
        "correctable": 1.1 * dock.radius / escape**2,  # of a miss, over the squared distance
        "doubt_with_fixes": shares(dock.radius, 0.35, 0.3, 1, "m", "the most uncertainty at the last chance to escape"),
        "doubt_without": shares(dock.radius, 0.25, 0.05, 0.3, "m", "the most uncertainty there, once fixes are stale"),
        "stale_after": Tunable.between(5, 0, 60, "s", "the age at which a fix is stale"),
        "entry_speed": dock.entry_speed[1],
        "entry_angle": dock.entry_angle,
        "braking": handling.braking,
        "at_rest": shares(dock.entry_speed[1], 0.1, 0.02, 0.25, "m/s", "slower than this in the mouth, it has arrived"),
        "mouth_radius": dock.radius,
    }


def predict(n: SimpleNamespace, obs: Named, doubt: Named, age: Symbol, k: SimpleNamespace) -> None:
    """Adds to `n` whether it `can_escape`, is `safe`, and is `in_the_mouth` or `past_the_mouth`."""
    distance, closing = obs["x_r"], ca.fmax(obs["x_dot"], k.at_rest)
    n.room_to_port, n.room_to_starboard = (room(obs, side, vars(k)) for side in (-1, 1))
    n.doubt = ca.fmax(doubt["abeam"], doubt["z_r"])
    n.room_for_doubt = k.room_a_doubt * ca.fmax(ca.fmax(n.doubt, doubt["x_r"]) - k.doubt_with_fixes, 0)
    n.last_chance = ca.fmax(ca.fmin(n.room_to_port, n.room_to_starboard), k.least_room) + n.room_for_doubt
    n.can_escape = distance > n.last_chance
    # Leaving early saves little time, and most faults far out are put right, so each limit widens fast with distance.
    n.leeway = ca.fmax(distance / n.last_chance, 1) ** 2

    n.lateral_miss = obs["y_r"] - obs["y_dot"] / closing * k.look_ahead
    n.vertical_miss = obs["z_r"] - obs["z_dot"] / closing * k.look_ahead
    n.most_miss = k.most_miss + k.correctable * distance**2 * n.leeway
    n.offset = ca.sqrt(obs["y_r"] ** 2 + obs["z_r"] ** 2)
    n.on_course = every(n.lateral_miss**2 + n.vertical_miss**2 < n.most_miss**2, n.offset < 2 * n.most_miss)
    n.sure = n.doubt < ca.if_else(age < k.stale_after, k.doubt_with_fixes, k.doubt_without) * n.leeway**3
    n.can_slow = obs["x_dot"] < braking_curve(k.entry_speed, distance, k.braking) * n.leeway
    n.crab = ca.atan2(ca.fabs(obs["current_y"]), k.entry_speed - obs["current_x"])
    n.trusted = some(no(n.wary), n.leeway > _NEARING)
    n.safe = every(n.on_course, n.sure, n.trusted, n.can_slow, n.crab < k.entry_angle * n.leeway)

    n.stopped = every(obs["x_dot"] < k.at_rest, distance < k.mouth_radius + 3 * doubt["x_r"])
    n.across_the_mouth = distance < -ca.fmin(3 * doubt["x_r"], k.mouth_radius)
    n.within_the_rim = n.offset < k.mouth_radius + ca.fmin(3 * n.doubt, 0.5 * k.mouth_radius)
    n.in_the_mouth = every(some(n.across_the_mouth, n.stopped), n.within_the_rim)
    n.past_the_mouth = distance < -2 * k.mouth_radius
