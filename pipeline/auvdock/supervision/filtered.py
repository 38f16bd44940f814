"""The monitor and the supervisor of a task with its own sensors: a navigation filter, and decisions on its estimate."""

import math
from types import SimpleNamespace

import casadi as ca

from auvdock.core.controller import SUPERVISOR
from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.signal import by_name, names
from auvdock.core.stages import Block, Layout, State, with_parameters
from auvdock.core.symbols import at_most, entries, every, no, some, symbols, within
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.navigation import navigation
from auvdock.navigation.health import NEVER
from auvdock.navigation.plan import plan_of
from auvdock.supervision.ending import ON_THE_RIM, SURENESS, Mode, beyond_bounds, ending, mode_port

_RESTS_FOR = 10  # periods, or if that is longer
_RESTS_FOR_SHARE, _LONGEST_REST = 0.05, 2.0  # this share of the time-out, up to these seconds
_MEANINGS = {
    Mode.LAW: "the law flies",
    Mode.WAIT: "for a fix, or for a signal that was lost",
    Mode.HOLD: "after arrival",
    Mode.STOP: "after giving up",
}


def filtering_monitor(task: Task) -> Block:
    """Writes what `monitor` does."""
    observed, lost = tuple(names(task.observations)), ca.SX.sym("signal_lost")
    filtering = navigation(task, observed)
    sensing = Block(
        stages={"navigation": filtering, "silence": Formula.trace({"signal_lost": lost}, {"silent": lost})},
        results=(*(name for name in filtering.results if name != "signal_lost"), "silent"),
    )
    deciding = _supervisor(task)
    return Block(
        stages={"sensing": sensing, SUPERVISOR: deciding},
        results=(*deciding.results, "suspect"),
        layouts=dict.fromkeys(("estimate", "uncertainty", "unlimited"), Layout(entries=observed)),
    )


def _supervisor(task: Task) -> Block:
    goal, count, thresholds = task.goal, len(task.observations), _thresholds(task)
    kept = ("arrived", "aborted", "periods", "periods_deep", "periods_still")
    sizes = {"estimate": count, "uncertainty": count, "ages": len(task.sensors), "phase": len(kept)}
    sizes |= dict.fromkeys(("located", "confirmed", "silent", "extra_silence"), 1)
    sizes |= {"resting_place": len(goal.spans), "thresholds": len(thresholds)}
    inputs = symbols(**sizes)
    obs, doubt = (by_name(task.observations, inputs[name]) for name in ("estimate", "uncertainty"))
    [phase], n = entries(inputs["phase"], kept), SimpleNamespace()  # the C has the names in `n` too
    [k] = entries(inputs["thresholds"], list(thresholds))
    offsets = column(goal.offsets(obs))
    doubts = column([doubt[name] * (2 / (high - low)) for name, (low, high) in goal.spans.items()])

    n.vague = ca.mmax(doubts) > 1
    overdue = _fix_is_overdue(task, inputs["ages"], phase.periods, inputs["extra_silence"])
    n.blind = every(some(n.vague, inputs["located"] <= 0), overdue)
    n.lost = some(inputs["silent"] > 0, n.blind)
    n.settled = every(inputs["confirmed"] > 0, no(n.lost))
    n.deep = every(n.settled, goal.squared_norm(ca.vertsplit(ca.fabs(offsets) + k.arrival_sigmas * doubts)) <= 1)
    n.periods_deep = ca.if_else(n.deep, at_most(phase.periods_deep + 1, k.arrival_periods), 0)

    # The dock may hold a vehicle at first contact, and the sensors may be too poor for any place to be surely inside.
    n.touches = goal.squared_norm(ca.vertsplit(ca.fmax(ca.fabs(offsets) - doubts, 0))) <= ON_THE_RIM
    n.moved = ca.mmax(ca.fabs(offsets - inputs["resting_place"]) - k.rest_sigmas * doubts) > 0
    n.still = every(n.settled, no(n.vague), n.touches, no(n.moved))
    n.periods_still = ca.if_else(n.still, at_most(phase.periods_still + 1, k.rest_periods), 0)

    bounded = [signal for signal in task.observations if signal.name in task.bounds]
    n.strayed = n.settled * sum(beyond_bounds(at, obs[at.name], doubt[at.name] ** 2, k.abort_sigmas) for at in bounded)
    waiting = some(inputs["located"] <= 0, n.lost)
    outputs = ending(n, phase, waiting, some(n.periods_deep >= k.arrival_periods, n.periods_still >= k.rest_periods))
    limited = column([within(obs[signal.name], signal.low, signal.high) for signal in task.observations])
    outputs |= {
        "obs": limited,
        "unlimited": inputs["estimate"],
        "signal_lost": n.lost,
        "out_of_range": every(no(waiting), ca.norm_1(limited - inputs["estimate"]) > 0),
    }
    following = [n.has_arrived, n.has_aborted, at_most(phase.periods + 1, NEVER), n.periods_deep, n.periods_still]
    place = ca.if_else(n.still, inputs["resting_place"], offsets)
    block = Block(
        stages={"ending": Formula.trace(inputs, outputs | {"next_phase": following, "next_place": place}, vars(n))},
        results=tuple(outputs),
        state={
            "phase": State(entries=kept, next="next_phase"),
            "resting_place": State(entries=tuple(goal.spans), next="next_place"),
            "latest_mode": State(entries=("mode",), next="mode", port=mode_port(_MEANINGS)),
        },
    )
    return with_parameters(block, "thresholds", thresholds, SUPERVISOR)


def _thresholds(task: Task) -> dict[str, Tunable]:
    rest = max(_RESTS_FOR, math.ceil(min(_RESTS_FOR_SHARE * task.timeout, _LONGEST_REST) / task.period))
    return SURENESS | {
        "rest_sigmas": Tunable.between(2, 0.5, 5, "", "standard deviations within which an estimate at rest stays"),
        "rest_periods": Tunable.between(rest, rest / 2, 10 * rest, "periods", "at rest at the goal, for an arrival"),
    }


def _fix_is_overdue(task: Task, ages: Symbol, periods: Symbol, extra_silence: Symbol) -> Symbol:
    """Whether every sensor that gives a fix has been silent for longer than its own figures explain."""
    plan = plan_of(task)
    overdue = [
        ca.fmin(ages[at] * (1 / task.period), periods) - extra_silence
        > plan.habits[name].most_silence + plan.habits[name].latest + 0.5
        for at, name in enumerate(task.sensors)
        if name in plan.roles.fixing
    ]
    return every(*overdue) if overdue else 0
