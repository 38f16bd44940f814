"""What the filter concludes from the readings that it took and those that it refused.

A few refusals in a row make it doubt its model. More mean that the estimate is wrong, and then it starts again.
"""

from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.symbols import at_most, entries, every, first_of, no, some
from auvdock.navigation import health
from auvdock.navigation.health import NEVER, RECORD, VERDICT
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

_CONFIRMED = 3  # measurements
_LOUDEST_ALARM = 10  # after which it is more likely the sensor that is wrong
_MOST_GROWTH = 1e12  # of a variance over its prior, well short of overflow


def bookkeeping(plan: Plan, history: History) -> Formula:
    v, roles, task, n = Vectors(plan), plan.roles, plan.task, SimpleNamespace()  # the C has the names in `n` too
    direct, fused = (len(VERDICT) * len(sensors) for sensors in (plan.readers, plan.fused))
    judged = column([v("direct_verdicts", direct), v("verdicts", fused)])
    verdicts = dict(zip([*plan.readers, *plan.fused], entries(judged, VERDICT), strict=True))
    offers, unfit = (ca.vertsplit(v(key, len(task.sensors))) for key in ("offers", "unfit"))
    progress, after = health.progress_of(v), {}
    for name, offer, is_unfit in zip(task.sensors, offers, unfit, strict=True):
        after[name] = _following(v, name, history.age(v, name), verdicts[name], offer > 0, is_unfit > 0)

    n.got_a_fix = some(0, *(verdicts[name].accepted for name in roles.fixing))
    n.fixes = sum((after[name].support for name in roles.fixing), ca.SX(0))
    for name in roles.fixing:
        after[name].misses = ca.if_else(n.got_a_fix, 0, after[name].misses)
    variances = ca.diag(v.covariance("next_covariance"))
    n.unsound = no(every(ca.mmin(variances) >= 0, ca.dot(variances, 1 / plan.prior[plan.coupled]) < _MOST_GROWTH))
    n.restarts = some(n.unsound, *(_refutes(plan, name, after[name], n.fixes) for name in plan.fused))

    n.ready = every(no(n.restarts), *(after[name].support > 0 for name in roles.basic))
    n.fixed = every(n.ready, health.is_fixed(plan, after))
    supports = [*(after[name].support for name in roles.basic), *([n.fixes] if roles.fixing else [])]
    n.support = ca.mmin(column([*supports, _CONFIRMED]))
    unchecked = [name for name in (*roles.basic, *roles.fixing) if name in roles.starters and name not in plan.locators]
    may_be_wild = any(task.sensors[name].outliers.chance for name in unchecked)
    n.located = every(n.fixed, some(n.support >= 2, every(not may_be_wild, progress.restarted <= 0)))

    steady = [name for name in after if plan.habits[name].steady]
    silent = [after[name].silence > plan.habits[name].most_silence for name in steady or after]
    alarms = [_alarm(plan, name, after[name]) for name in plan.fused if name not in roles.fixing]
    for record in after.values():
        record.support, record.misses = (ca.if_else(n.restarts, 0, each) for each in (record.support, record.misses))
    outputs = {
        "located": n.located,
        "confirmed": every(n.fixed, n.support >= _CONFIRMED),
        "ages": [record.age * task.period for record in after.values()],
        "suspect": some(*(record.set_aside for record in after.values())),
        "signal_lost": some(*silent) if steady else every(*silent),
        "next_running": no(n.restarts),
        "next_health": [getattr(record, entry) for record in after.values() for entry in RECORD],
        "next_progress": [
            ca.if_else(n.ready, at_most(progress.remembered + 1, NEVER), 0),
            some(progress.restarted > 0, every(n.restarts, n.support >= 2)),
            every(n.support >= _CONFIRMED, no(n.unsound)),
            ca.mmax(column([0, *alarms])),
        ],
        "next_previous": ca.if_else(v("present", len(task.readings)), v.reading, v("previous", len(task.readings))),
    }
    return v.formula(outputs, vars(n))


def _refutes(plan: Plan, name: str, record: SimpleNamespace, fixes: Symbol) -> Symbol:
    """An estimate that rests on few readings is given up after few refusals."""
    habits = plan.habits[name]
    if name in plan.roles.fixing:
        return record.misses >= at_most(ca.fmax(fixes, 1) + 1, habits.most_misses)
    longest = max(habits.most_misses, 2 * habits.most_silence / habits.interval)  # its signal is lost first
    return record.misses >= at_most(ca.fmax(record.support, 1) + 1, longest) if habits.steady else 0


def _alarm(plan: Plan, name: str, record: SimpleNamespace) -> Symbol:
    unexplained = record.misses - plan.habits[name].usual_misses
    return ca.if_else(every(record.missed, unexplained <= _LOUDEST_ALARM), unexplained, 0)


def _following(
    v: Vectors, name: str, age: Symbol, verdict: SimpleNamespace, offered: Symbol, unfit: Symbol
) -> SimpleNamespace:
    """A sensor's next record."""
    plan, record, news, habits = v.plan, health.records(v)[name], health.news_of(v, name), v.plan.habits[name]
    accepted, new = verdict.accepted > 0, every(news.here, no(news.repeated))
    refused = every(offered, no(accepted))
    waits = every(news.here, no(offered), no(unfit))  # for the filter, which is no fault of the sensor's
    noisy = every(news.jumpy, some(no(offered), verdict.distance > health.LIKE_NOISE**2))
    briefly_repeated = every(habits.interval == 1, record.repeats > 0, record.repeats <= habits.most_silence)
    liveliness = first_of(
        (no(new), record.liveliness),
        (briefly_repeated, health.SOMETIMES_REPEATS),
        (some(noisy, record.liveliness < 0), at_most(record.liveliness + 1, 2 * health.LIVELY)),
        otherwise=ca.fmax(record.liveliness - 2, 0),
    )
    missed = every(refused, some(new, record.misses <= 0, record.support < _CONFIRMED))
    # A driver that has not started may give zeros, which must not confirm that the vehicle is at the goal.
    supports = every(accepted, some(no(news.zeros), record.support <= 0)) if plan.tells_the_goal(name) else accepted
    return SimpleNamespace(
        age=at_most(ca.if_else(accepted, at_most(age, record.age + 1), record.age + 1), NEVER),
        silence=ca.if_else(some(accepted, waits), 0, at_most(record.silence + 1, NEVER)),
        misses=ca.if_else(accepted, 0, at_most(record.misses + missed, NEVER)),
        support=at_most(record.support + supports, NEVER),
        liveliness=liveliness,
        repeats=ca.if_else(new, 0, at_most(record.repeats + news.here, NEVER)),
        missed=missed,
        set_aside=some(unfit, refused),
    )
