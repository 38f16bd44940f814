"""Which readings the filter is offered: none that is stale or absurd, and none that it cannot use yet."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.core.stages import Scan, Stage
from auvdock.core.symbols import every, first_of, no, some
from auvdock.navigation.health import LIKE_NOISE, LIVELY, NEWS, RECORD, Offer, habits, progress_of, row_of
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

_ABSURD = 1.5  # ranges of a reading from the middle of its range


def screening(plan: Plan, history: History) -> dict[str, Stage]:
    v = Vectors(plan)
    news = [[*_news(v, name), history.age(v, name)] for name in plan.order]
    return {
        "news": v.formula({"news": [entry for row in news for entry in row]}),
        "screening": Scan(turns=len(news), body={"offer": _offer(plan)}, sliced=("news", "health", "habits")),
        "turns": _turns(plan),
    }


def _news(v: Vectors, name: str) -> list[Symbol]:
    """What can be said of a sensor's readings without the filter."""
    sensor, own, count = v.plan.model.sensors[name], v.plan.habits[name], len(v.plan.task.readings)
    read = list(zip(sensor.readings, ca.vertsplit(v.reading[own.places]), strict=True))
    steps = ca.fabs(v.reading[own.places] - v("previous", count)[own.places])
    needed = [*own.places, *([] if own.stamp is None else [own.stamp])]
    beyond = [ca.fabs(value - (s.low + s.high) / 2) > _ABSURD * (s.high - s.low) for s, value in read if not s.angle]
    return [
        ca.sum1(v("present", count)[needed]) >= len(needed),
        ca.sum1(v("present", count)[own.places]) > 0,
        ca.sum1(steps) <= 0,
        sum(ca.fabs(value) for _, value in read) <= 0,
        some(0, *beyond),
        sum(steps[at] * (1 / sensor.noise[signal.name]) for at, (signal, _) in enumerate(read)) > LIKE_NOISE,
    ]


def _offer(plan: Plan) -> Formula:
    """Of one sensor. If its readings are `unfit`, that is its own fault."""
    v = Vectors(plan)
    news, record, progress = row_of(v, "news", NEWS), row_of(v, "health", RECORD), progress_of(v)
    habit = row_of(v, "habits", habits(plan).entries)

    # A noisy reading never repeats, unless it is the zero of a shaft at rest. Nor does a slow sensor speak too soon.
    frozen = every(news.repeated, record.liveliness >= LIVELY)
    held = every(news.repeated, record.silence + 1 < habit.interval)
    blank, too_old = every(news.zeros, habit.locates), news.age > habit.oldest + 0.5
    unfit = some(every(frozen, no(news.zeros)), held, blank, news.absurd, too_old)

    in_time = some(habit.linear, every(progress.remembered > 0, news.age < progress.remembered + 0.5))
    usable = every(news.here, no(unfit), in_time, some(habit.starter, progress.fixed))
    unchecked = some(habit.basic, every(habit.fixing, no(habit.locates), no(progress.fixed)))
    offer = first_of(
        (no(usable), Offer.NONE),
        (every(unchecked, record.support <= 0), Offer.FIRST),
        (some(frozen, every(news.repeated, record.misses > 0)), Offer.DOUBTED),
        otherwise=Offer.GATED,
    )
    terms = {"frozen": frozen, "held": held, "usable": usable}
    return v.formula({"offers": offer, "unfit": ca.if_else(news.here, unfit, news.partly)}, terms)


def _turns(plan: Plan) -> Formula:
    """What each turn of the updates does, and which sensor gives the first fix."""
    v = Vectors(plan)
    offers = dict(zip(plan.order, ca.vertsplit(v("offers", len(plan.order))), strict=True))
    places = {name: (group, at) for group, each in enumerate(plan.groups.values(), 1) for at, name in enumerate(each)}
    finders = [(every(no(progress_of(v).fixed), offers[name] > 0), at) for at, name in enumerate(plan.locators, 1)]
    outputs = {
        "offer": [offers[name] for name in plan.fused],
        "group": [ca.if_else(offers[name] > 0, places[name][0], 0) for name in plan.fused],
        "member": [places[name][1] for name in plan.fused],
        "locating": [first_of(*finders, otherwise=0)] if finders else [],
    }
    return v.formula(outputs)
