"""What the filter knows of each sensor, what it remembers of each, and what it remembers of its own progress."""

import enum
import math
from types import SimpleNamespace

from auvdock.core.stages import Parameters
from auvdock.core.symbols import entries
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

RECORD = (
    "age",  # periods since the latest measurement that was accepted was made
    "silence",  # periods since it arrived
    "misses",  # new readings in a row that failed the gate
    "support",  # readings accepted since the filter started
    "liveliness",  # readings in a row that changed as noise does; negative for a sensor that sometimes repeats itself
    "repeats",  # of its latest reading
)
PROGRESS = (
    "remembered",  # periods of history since every basic sensor was heard
    "fixed",  # it has a fix
    "restarted",  # it has had one, and given it up
    "reckons",  # its mean is worth keeping if it starts again now
    "alarm",  # readings in a row that a sensor has just had refused, beyond what its outliers explain
)
NEWS = ("here", "partly", "repeated", "zeros", "absurd", "jumpy", "age")
VERDICT = ("accepted", "surprise")  # the squared innovations over their noise
NEVER = 1e7  # periods; single precision still counts them exactly
LIVELY, LIVELIEST, SOMETIMES_REPEATS = 4, 12, -50
LIKE_NOISE = 0.05  # standard deviations, of a step and of a surprise


class Offer(enum.IntEnum):
    NONE = 0
    GATED = 1
    DOUBTED = 2  # it repeats a reading that was refused, or is all zeros
    FIRST = 3  # there is nothing yet to hold it against


def habits(plan: Plan) -> Parameters:
    rows = [_habits(plan, name) for name in plan.order]
    values = tuple(float(value) for row in rows for value in row.values())
    return Parameters(rows=tuple(plan.order), entries=tuple(rows[0]), values=values)


def _habits(plan: Plan, name: str) -> dict[str, float]:
    own, roles = plan.habits[name], plan.roles
    most_misses = own.most_misses if name in roles.fixing else NEVER
    lost_first = own.steady and name not in (*roles.fixing, *plan.readers)  # for a while, before the filter restarts
    if lost_first:
        most_misses = max(own.most_misses, math.ceil(2 * own.most_silence / own.interval))
    return {
        "interval": math.floor(own.interval),
        "oldest": own.oldest,
        "most_silence": own.most_silence,
        "usual_misses": NEVER if name in (*roles.fixing, *plan.readers) else own.usual_misses,
        "fewest_misses": 2 if name in roles.fixing or plan.task.sensors[name].outliers.chance else own.most_misses,
        "most_misses": most_misses,
        "misses_a_period": 2 / own.interval if lost_first else 0,  # more, for each of extra silence
        "linear": name in roles.linear,
        "basic": name in roles.basic,
        "fixing": name in roles.fixing,
        "starter": name in roles.starters,
        "locates": name in plan.locators,
        "tells_the_goal": plan.tells_the_goal(name),
    }


def row_of(v: Vectors, name: str, labels: tuple[str, ...]) -> SimpleNamespace:
    return entries(v(name, len(labels)), labels)[0]


def rows_of(v: Vectors, name: str, labels: tuple[str, ...]) -> dict[str, SimpleNamespace]:
    """One for each sensor."""
    return dict(zip(v.plan.order, entries(v(name, len(v.plan.order) * len(labels)), labels), strict=True))


def records(v: Vectors) -> dict[str, SimpleNamespace]:
    return rows_of(v, "health", RECORD)


def progress_of(v: Vectors) -> SimpleNamespace:
    return row_of(v, "progress", PROGRESS)
