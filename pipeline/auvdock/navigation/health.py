"""Which readings the filter is offered, and what it concludes from those that it took and those that it refused."""

import enum
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.symbols import at_most, entries, every, first_of, no, some
from auvdock.navigation.history import History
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
)
VERDICT = ("accepted", "distance")
NEVER = 1e7  # periods; single precision still counts them exactly
_LIVELY, _SOMETIMES_REPEATS = 4, -50
_LIKE_NOISE = 0.2  # standard deviations, of a step and of a surprise
_CONFIRMED = 3  # measurements


class Offer(enum.IntEnum):
    NONE = 0
    GATED = 1
    DOUBTED = 2  # it repeats a reading that was refused, or is all zeros
    FIRST = 3  # there is nothing yet to hold it against


def records(v: Vectors) -> dict[str, SimpleNamespace]:
    sensors = v.plan.model.sensors
    return dict(zip(sensors, entries(v("health", len(sensors) * len(RECORD)), RECORD), strict=True))


def locators(plan: Plan) -> list[str]:
    return [name for name in plan.roles.fixing if plan.model.sensors[name].locate]


def screening(plan: Plan, history: History) -> Formula:
    """Writes the `offers`, and from them the `speaker` of each turn of the updates, and which sensor is `locating`."""
    v, roles, offers, aside = Vectors(plan), plan.roles, {}, []
    health, [progress] = records(v), entries(v("progress", len(PROGRESS)), PROGRESS)
    fixed = _fixed(plan, {name: record.support for name, record in health.items()})
    for name, record in health.items():
        news, age = _news(v, name), history.age(v, name)
        stale = every(news.repeated, record.liveliness >= _LIVELY)
        unfit = some(every(stale, no(news.zeros)), news.absurd, age > plan.habits[name].oldest + 0.5)
        in_time = 1 if name in roles.linear else every(progress.remembered > 0, age < progress.remembered + 0.5)
        usable = every(news.here, no(unfit), in_time, 1 if name in roles.starters else fixed)
        trusted = name in roles.basic or (name in roles.fixing and not plan.model.sensors[name].locate)
        first = every(trusted, record.support <= 0, 1 if name in roles.basic else no(fixed))
        doubted = some(stale, every(news.repeated, record.misses > 0))
        offers[name] = first_of(
            (no(usable), Offer.NONE), (first, Offer.FIRST), (doubted, Offer.DOUBTED), otherwise=Offer.GATED
        )
        aside.append(every(news.here, unfit))
    finders = [(every(no(fixed), offers[name] > 0), at) for at, name in enumerate(locators(plan), start=1)]
    outputs = {
        "offers": list(offers.values()),
        "unfit": aside,
        "speaker": [at * (offers[name] > 0) for at, name in enumerate(plan.fused, start=1)],
        "locating": [first_of(*finders, otherwise=0)] if finders else [],
    }
    return v.formula(outputs, {"fixed": fixed})


def bookkeeping(plan: Plan, history: History) -> Formula:
    """Readings that keep failing the gate mean that the estimate is wrong, and then the filter starts again."""
    v, roles, task, n = Vectors(plan), plan.roles, plan.task, SimpleNamespace()
    health, [progress] = records(v), entries(v("progress", len(PROGRESS)), PROGRESS)
    judged = ca.vertcat(
        v("direct_verdicts", len(VERDICT) * len(plan.readers)), v("verdicts", len(VERDICT) * len(plan.fused))
    )
    verdicts = dict(zip([*plan.readers, *plan.fused], entries(judged, VERDICT), strict=True))
    offers, unfit = (dict(zip(health, ca.vertsplit(v(key, len(health))), strict=True)) for key in ("offers", "unfit"))
    after = {name: _following(v, history, name, verdicts[name], offers[name] > 0, unfit[name]) for name in health}

    n.got_a_fix = some(0, *(verdicts[name].accepted for name in roles.fixing))
    n.fixes = sum((after[name].support for name in roles.fixing), ca.SX(0))
    refuted = []
    for name in plan.fused:
        record, habits = after[name], plan.habits[name]
        if name in roles.fixing:
            record.misses = ca.if_else(n.got_a_fix, 0, record.misses)
            refuted.append(record.misses >= ca.fmin(ca.fmax(n.fixes + 1, 2), habits.most_misses))
        elif habits.steady:  # its signal is lost for a while first, since it may be the sensor that is wrong
            longest = max(habits.most_misses, 2 * habits.most_silence / habits.interval)
            refuted.append(record.misses >= ca.fmin(record.support + 1 + (record.support <= 0), longest))
    variances = ca.diag(v.covariance("next_covariance"))
    n.unsound = no(every(ca.mmin(variances) >= 0, ca.dot(variances, 1 / plan.prior[plan.coupled]) < 1e12))
    n.restarts = some(n.unsound, *refuted)

    n.ready = every(1, *(after[name].support > 0 for name in roles.basic))
    n.fixed = every(n.ready, _fixed(plan, {name: record.support for name, record in after.items()}), no(n.restarts))
    supports = [*(after[name].support for name in roles.basic), *([n.fixes] if roles.fixing else [])]
    n.support = ca.mmin(column([*supports, _CONFIRMED]))
    n.located = every(n.fixed, some(progress.restarted <= 0, n.support >= 2))
    steady = [name for name in health if plan.habits[name].steady]
    silent = [after[name].silence > plan.habits[name].most_silence for name in steady or health]
    for record in after.values():
        record.support, record.misses = (ca.if_else(n.restarts, 0, each) for each in (record.support, record.misses))
    outputs = {
        "located": n.located,
        "confirmed": every(n.fixed, n.support >= _CONFIRMED),
        "ages": [record.age * task.period for record in after.values()],
        "suspect": some(*(some(unfit[name], every(offers[name] > 0, no(verdicts[name].accepted))) for name in health)),
        "signal_lost": some(0, *silent) if steady else every(1, *silent),
        "next_running": no(n.restarts),
        "next_health": [getattr(record, entry) for record in after.values() for entry in RECORD],
        "next_progress": [
            ca.if_else(every(n.ready, no(n.restarts)), at_most(progress.remembered + 1, NEVER), 0),
            some(progress.restarted > 0, every(n.restarts, n.support >= 2)),
        ],
        "next_previous": ca.if_else(v("present", len(task.readings)), v.reading, v("previous", len(task.readings))),
    }
    return v.formula(outputs, vars(n))


def _following(
    v: Vectors, history: History, name: str, verdict: SimpleNamespace, offered: Symbol, unfit: Symbol
) -> SimpleNamespace:
    record, news, habits = records(v)[name], _news(v, name), v.plan.habits[name]
    accepted, new = verdict.accepted > 0, every(news.here, no(news.repeated))
    waits = every(news.here, no(offered), no(unfit))  # for the filter, which is no fault of the sensor's
    noisy = every(news.jumpy, some(no(offered), verdict.distance > _LIKE_NOISE**2))
    briefly_repeated = every(habits.interval == 1, record.repeats > 0, record.repeats <= habits.most_silence)
    liveliness = first_of(
        (no(new), record.liveliness),
        (briefly_repeated, _SOMETIMES_REPEATS),
        (some(noisy, record.liveliness < 0), at_most(record.liveliness + 1, 2 * _LIVELY)),
        otherwise=ca.fmax(record.liveliness - 2, 0),
    )
    refused = every(offered, some(new, record.misses <= 0))
    return SimpleNamespace(
        age=at_most(ca.if_else(accepted, ca.fmin(history.age(v, name), record.age + 1), record.age + 1), NEVER),
        silence=ca.if_else(some(accepted, waits), 0, at_most(record.silence + 1, NEVER)),
        misses=ca.if_else(accepted, 0, at_most(record.misses + refused, NEVER)),
        support=at_most(record.support + accepted, NEVER),
        liveliness=liveliness,
        repeats=ca.if_else(new, 0, at_most(record.repeats + news.here, NEVER)),
    )


def _news(v: Vectors, name: str) -> SimpleNamespace:
    """What can be said of a sensor's readings without the filter."""
    sensor, habits, count = v.plan.model.sensors[name], v.plan.habits[name], len(v.plan.task.readings)
    read = list(zip(sensor.readings, ca.vertsplit(v.reading[habits.places]), strict=True))
    steps = ca.fabs(v.reading[habits.places] - v("previous", count)[habits.places])
    needed = [*habits.places, *([] if habits.stamp is None else [habits.stamp])]
    here = every(1, *(v("present", count)[at] > 0 for at in needed))
    beyond = [ca.fabs(value - (s.low + s.high) / 2) > 1.5 * (s.high - s.low) for s, value in read if not s.angle]
    return SimpleNamespace(
        here=here,
        repeated=ca.sum1(steps) <= 0,
        zeros=sum(ca.fabs(value) for _, value in read) <= 0,
        absurd=some(0, *beyond),
        jumpy=some(0, *(steps[at] > _LIKE_NOISE * sensor.noise[s.name] for at, (s, _) in enumerate(read))),
    )


def _fixed(plan: Plan, supports: dict[str, Symbol]) -> Symbol:
    """Whether each state that needs a fix has been seen by a sensor that was believed."""
    model, roles = plan.model, plan.roles
    starters = [name for name in roles.fixing if name in roles.starters]
    seers = ([name for name in starters if at in model.depends(model.readings[name])] for at in roles.position)
    return ca.SX(every(1, *(sum(supports[name] for name in each) > 0 for each in seers if each)))
