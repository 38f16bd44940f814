"""What the filter remembers of each sensor, and of its own progress."""

import enum
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.symbols import entries, every, some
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
    "restarted",  # it has had a fix, and given it up
    "reckons",  # its mean is worth keeping if it starts again now
    "alarm",  # readings in a row that a sensor has just had refused, beyond what its outliers explain
)
VERDICT = ("accepted", "distance")
NEVER = 1e7  # periods; single precision still counts them exactly
LIVELY, SOMETIMES_REPEATS = 4, -50
LIKE_NOISE = 0.2  # standard deviations, of a step and of a surprise
_ABSURD = 1.5  # ranges of a reading from the middle of its range


class Offer(enum.IntEnum):
    NONE = 0
    GATED = 1
    DOUBTED = 2  # it repeats a reading that was refused, or is all zeros
    FIRST = 3  # there is nothing yet to hold it against


def records(v: Vectors) -> dict[str, SimpleNamespace]:
    sensors = v.plan.model.sensors
    return dict(zip(sensors, entries(v("health", len(sensors) * len(RECORD)), RECORD), strict=True))


def progress_of(v: Vectors) -> SimpleNamespace:
    return entries(v("progress", len(PROGRESS)), PROGRESS)[0]


def news_of(v: Vectors, name: str) -> SimpleNamespace:
    """What can be said of a sensor's readings without the filter."""
    sensor, habits, count = v.plan.model.sensors[name], v.plan.habits[name], len(v.plan.task.readings)
    read = list(zip(sensor.readings, ca.vertsplit(v.reading[habits.places]), strict=True))
    steps = ca.fabs(v.reading[habits.places] - v("previous", count)[habits.places])
    needed = [*habits.places, *([] if habits.stamp is None else [habits.stamp])]
    beyond = [ca.fabs(value - (s.low + s.high) / 2) > _ABSURD * (s.high - s.low) for s, value in read if not s.angle]
    return SimpleNamespace(
        here=every(1, *(v("present", count)[at] > 0 for at in needed)),
        repeated=ca.sum1(steps) <= 0,
        zeros=sum(ca.fabs(value) for _, value in read) <= 0,
        absurd=some(0, *beyond),
        jumpy=some(0, *(steps[at] > LIKE_NOISE * sensor.noise[s.name] for at, (s, _) in enumerate(read))),
    )


def is_fixed(plan: Plan, health: dict[str, SimpleNamespace]) -> Symbol:
    """Whether each state that needs a fix has been seen by a sensor that was believed."""
    model, roles = plan.model, plan.roles
    starters = [name for name in roles.fixing if name in roles.starters]
    seers = ([name for name in starters if at in model.depends(model.readings[name])] for at in roles.position)
    return ca.SX(every(1, *(sum(health[name].support for name in each) > 0 for each in seers if each)))
