"""What the filter concludes from the readings that it took and those that it refused.

A few refusals in a row make it doubt its model. More mean that the estimate is wrong, and then it starts again.
"""

from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Block, Layout, Scan, Stage
from auvdock.core.symbols import at_least, at_most, entries, every, first_of, no, some, within
from auvdock.navigation import health
from auvdock.navigation.health import NEVER, NEWS, RECORD, VERDICT, row_of, rows_of
from auvdock.navigation.plan import Plan
from auvdock.navigation.thresholds import thresholds_of
from auvdock.navigation.vectors import Vectors

_FINDINGS = ("set_aside", "lost", "refutes", "alarm")
_DISPUTED = 2  # refusals in a row
_LOUDEST_ALARM = 10  # after which it is more likely the sensor that is wrong
_MOST_GROWTH = 1e12  # of a variance over its prior, well short of overflow


def bookkeeping(plan: Plan) -> Block:
    sliced = ("news", "health", "habits", "offers", "unfit", "judged")
    stages: dict[str, Stage] = {
        "verdicts": _verdicts(plan),
        "records": Scan(turns=len(plan.order), body={"record": _record(plan)}, sliced=sliced),
        "conclusions": (conclusions := _conclusions(plan)),
    }
    by_sensor = {"judged": VERDICT, "recorded": RECORD, "findings": _FINDINGS}
    layouts = {name: Layout(rows=tuple(plan.order), entries=each) for name, each in by_sensor.items()}
    return Block(stages=stages, results=tuple(conclusions.outputs), layouts=layouts)


def _verdicts(plan: Plan) -> Formula:
    """All in one vector, and what the sensors that give fixes have in common."""
    v = Vectors(plan)
    direct, fused = (len(VERDICT) * len(sensors) for sensors in (plan.readers, plan.fused))
    judged = column([v("direct_verdicts", direct), v("verdicts", fused)])
    verdicts = dict(zip(plan.order, entries(judged, VERDICT), strict=True))
    new = sum(verdicts[name].accepted for name in plan.roles.fixing)
    earlier = sum(health.records(v)[name].support for name in plan.roles.fixing)
    return v.formula({"judged": judged, "new_fixes": new, "earlier_fixes": earlier})


def _record(plan: Plan) -> Formula:
    """One sensor's next record, and the findings on it."""
    v, n = Vectors(plan), SimpleNamespace()  # the C has the names in `n` too
    news, record, verdict = row_of(v, "news", NEWS), row_of(v, "health", RECORD), row_of(v, "judged", VERDICT)
    habit, offered, unfit = row_of(v, "habits", health.habits(plan).entries), v("offers") > 0, v("unfit") > 0
    n.most_silence = habit.most_silence + v("extra_silence")
    n.accepted, n.fresh = verdict.accepted > 0, every(news.here, no(news.repeated))
    n.refused = every(offered, no(n.accepted))
    n.waits = every(news.here, no(offered), no(unfit))  # for the filter, which is no fault of the sensor's
    n.noisy = every(news.jumpy, some(no(offered), verdict.surprise > health.LIKE_NOISE**2))
    n.repeated_briefly = every(habit.interval <= 1, record.repeats > 0, record.repeats <= n.most_silence)
    n.liveliness = first_of(
        (no(n.fresh), record.liveliness),
        (n.repeated_briefly, health.SOMETIMES_REPEATS),
        (some(n.noisy, record.liveliness < 0), at_most(record.liveliness + 1, health.LIVELIEST)),
        otherwise=at_least(record.liveliness - 2, 0),
    )
    n.missed = every(n.refused, some(n.fresh, record.misses <= 0, record.support < thresholds_of(v).confirm_after))
    n.vindicated = some(n.accepted, every(habit.fixing, v("new_fixes") > 0))
    n.misses = ca.if_else(n.vindicated, 0, at_most(record.misses + n.missed, NEVER - 1))
    # A driver that has not started may give zeros, which must not confirm that the vehicle is at the goal.
    n.supports = every(n.accepted, no(every(habit.tells_the_goal, news.zeros, record.support > 0)))
    n.silence = ca.if_else(some(n.accepted, n.waits), 0, at_most(record.silence + 1, NEVER))
    n.age = at_most(record.age + 1, ca.if_else(n.accepted, news.age, NEVER))
    repeats = ca.if_else(n.fresh, 0, at_most(record.repeats + news.here, NEVER))
    following = [n.age, n.silence, n.misses, at_most(record.support + n.supports, NEVER), n.liveliness, repeats]

    # An estimate that rests on few readings is given up after few refusals.
    n.backing = ca.if_else(habit.fixing, v("earlier_fixes"), record.support)
    n.most_misses = habit.most_misses + habit.misses_a_period * at_least(v("extra_silence"), 0)
    n.refutes = every(habit.most_misses < NEVER, n.misses >= within(n.backing + 1, habit.fewest_misses, n.most_misses))
    n.unexplained = n.misses - habit.usual_misses
    n.alarm = ca.if_else(every(n.missed, n.unexplained > 0, n.unexplained <= _LOUDEST_ALARM), n.unexplained, 0)
    findings = [some(unfit, n.refused), n.silence > n.most_silence, n.refutes, n.alarm]
    return v.formula({"recorded": following, "findings": findings}, vars(n))


def _conclusions(plan: Plan) -> Formula:
    v, roles, task, n = Vectors(plan), plan.roles, plan.task, SimpleNamespace()
    after, findings, progress = rows_of(v, "recorded", RECORD), rows_of(v, "findings", _FINDINGS), health.progress_of(v)
    total = {entry: sum(getattr(row, entry) for row in findings.values()) for entry in _FINDINGS}
    variances = ca.diag(v.symmetric("next_covariance", len(plan.coupled)))
    positive = every(*(variance >= 0 for variance in ca.vertsplit(variances)))
    n.unsound = no(every(positive, ca.dot(variances, 1 / plan.prior[plan.coupled]) < _MOST_GROWTH))
    n.restarts = some(n.unsound, total["refutes"] > 0)

    n.ready = every(no(n.restarts), *(after[name].support > 0 for name in roles.essential))
    n.fixed = every(n.ready, *_seen(plan, after))
    supports = [after[name].support for name in roles.essential]
    supports += [sum(after[name].support for name in roles.fixing)] if roles.fixing else []
    enough = 2, thresholds_of(v).confirm_after
    n.seconded, n.confirmed = (every(ca.SX(1), *(each >= least for each in supports)) for least in enough)
    unchecked = [name for name in (*roles.basic, *roles.fixing) if name in roles.starters and name not in plan.locators]
    may_be_wild = any(task.sensors[name].outliers.chance for name in unchecked)

    spare = [name for name in roles.basic if name not in roles.essential]
    steady = [findings[name].lost for name in plan.order if plan.habits[name].steady and name not in spare]
    n.disputed = some(n.restarts, *(record.misses >= _DISPUTED for name, record in after.items() if name not in spare))
    for record in after.values():
        record.support, record.misses = (ca.if_else(n.restarts, 0, each) for each in (record.support, record.misses))
    outputs = {
        "located": every(n.fixed, some(n.seconded, every(not may_be_wild, progress.restarted <= 0))),
        "confirmed": every(n.fixed, n.confirmed),
        "ages": [after[name].age * task.period for name in task.sensors],
        "suspect": total["set_aside"] + sum(findings[name].lost for name in spare) > 0,
        "disputed": n.disputed,
        "signal_lost": sum(steady) > 0 if steady else total["lost"] >= len(plan.order),
        "next_running": no(n.restarts),
        "next_health": [getattr(record, entry) for record in after.values() for entry in RECORD],
        "next_progress": [
            ca.if_else(n.ready, at_most(progress.remembered + 1, NEVER), 0),
            n.fixed,
            some(progress.restarted > 0, every(n.restarts, n.seconded)),
            every(n.confirmed, no(n.unsound)),
            at_most(total["alarm"], _LOUDEST_ALARM),
        ],
    }
    return v.formula(outputs, vars(n))


def _seen(plan: Plan, records: dict[str, SimpleNamespace]) -> list[Symbol]:
    """For each state that needs a fix, whether a sensor that sees it has been believed."""
    model, roles = plan.model, plan.roles
    starters = [name for name in roles.fixing if name in roles.starters]
    seers = ([name for name in starters if at in model.depends(model.readings[name])] for at in roles.position)
    return [sum(records[name].support for name in each) > 0 for each in seers if each]
