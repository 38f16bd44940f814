"""Which readings the filter is offered: none that is stale or absurd, and none that it cannot use yet."""

import math

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.core.symbols import every, first_of, no, some
from auvdock.navigation.health import LIVELY, Offer, is_fixed, news_of, progress_of, records
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors


def screening(plan: Plan, history: History) -> Formula:
    """Writes the `offers`, and from them the `speaker` of each turn of the updates, and which sensor is `locating`."""
    v = Vectors(plan)
    fixed = is_fixed(plan, records(v))
    judged = {name: _offer(v, name, history.age(v, name), fixed) for name in plan.model.sensors}
    offers = {name: offer for name, (offer, _) in judged.items()}
    finders = [(every(no(fixed), offers[name] > 0), at) for at, name in enumerate(plan.locators, start=1)]
    outputs = {
        "offers": list(offers.values()),
        "unfit": [unfit for _, unfit in judged.values()],
        "speaker": [at * (offers[name] > 0) for at, name in enumerate(plan.fused, start=1)],
        "locating": [first_of(*finders, otherwise=0)] if finders else [],
    }
    return v.formula(outputs, {"fixed": fixed})


def _offer(v: Vectors, name: str, age: Symbol, fixed: Symbol) -> tuple[Symbol, Symbol]:
    """And whether the sensor is at fault if there is none."""
    plan, roles, habits = v.plan, v.plan.roles, v.plan.habits[name]
    record, news, remembered = records(v)[name], news_of(v, name), progress_of(v).remembered

    # A noisy reading never repeats, unless it is the zero of a shaft at rest. Nor does a slow sensor speak too soon.
    frozen = every(news.repeated, record.liveliness >= LIVELY)
    held = every(news.repeated, record.silence + 1 < math.floor(habits.interval)) if habits.interval >= 2 else 0
    blank = news.zeros if name in plan.locators else 0
    unfit = some(every(frozen, no(news.zeros)), held, blank, news.absurd, age > habits.oldest + 0.5)

    in_time = 1 if name in roles.linear else every(remembered > 0, age < remembered + 0.5)
    usable = every(news.here, no(unfit), in_time, 1 if name in roles.starters else fixed)
    unchecked = 1 if name in roles.basic else every(name in roles.fixing and name not in plan.locators, no(fixed))
    offer = first_of(
        (no(usable), Offer.NONE),
        (every(ca.SX(unchecked), record.support <= 0), Offer.FIRST),
        (some(frozen, every(news.repeated, record.misses > 0)), Offer.DOUBTED),
        otherwise=Offer.GATED,
    )
    return offer, every(news.here, unfit)
