"""A navigation filter for any task with sensors: an extended Kalman filter, derived from the task, in stages."""

from collections.abc import Sequence

import casadi as ca

from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula
from auvdock.core.signal import Signal, names
from auvdock.core.stages import Block, Layout, Port, Stage, State
from auvdock.core.task import Task
from auvdock.navigation.bookkeeping import bookkeeping
from auvdock.navigation.correction import updates
from auvdock.navigation.direct import direct_update
from auvdock.navigation.health import NEVER, NEWS, PROGRESS, RECORD, habits
from auvdock.navigation.history import History
from auvdock.navigation.motion import Motion
from auvdock.navigation.plan import Plan, plan_of
from auvdock.navigation.prediction import prediction
from auvdock.navigation.results import keeping, keeps_time, report
from auvdock.navigation.screening import screening
from auvdock.navigation.vectors import triangle

__all__ = ["navigation"]

_RESULTS = ("estimate", "uncertainty", "located", "confirmed", "ages", "suspect", "signal_lost")


def navigation(task: Task, wanted: Sequence[str]) -> Block:
    """Reads `reading`, `present` and `last`. docs/navigation.md says what each of its results is."""
    require_known("observation", wanted, names(task.observations))
    if not task.sensors:
        raise BadInput(f"{task.name} has no sensors for a filter to read")
    plan = plan_of(task)
    motion, history = Motion(plan), History(plan)
    stages: dict[str, Stage] = {
        **screening(plan, history),
        "actuators": motion.actuators(),
        "integration": motion.integration(),
        "prediction": prediction(plan, motion, history),
        "direct_update": direct_update(plan),
        "updates": updates(plan, history),
        "keeping": keeping(plan, history),
        "bookkeeping": bookkeeping(plan),
        "report": report(plan, wanted),
    }
    signals = [task.observations[names(task.observations).index(name)] for name in wanted]
    state = _state(plan, history) | _ports(signals)
    unheard = [NEVER * (entry == "age") for _ in task.sensors for entry in RECORD]
    return Block(
        stages=stages,
        results=_RESULTS,
        state=state,
        parameters={"habits": habits(plan)},
        reset=Formula.trace({"last": ca.SX.sym("last", len(task.commands))}, {"health": unheard}),
        layouts=_layouts(plan, history, state),
    )


def _state(plan: Plan, history: History) -> dict[str, State]:
    kept, coupled = plan.labels(plan.kept), plan.labels(plan.coupled)
    pairs = tuple(f"{coupled[row]} {coupled[col]}" for row, col in triangle(len(coupled)))
    vectors = {
        "mean": (None, kept),
        "covariance": (None, pairs),
        "variances": (None, plan.labels(plan.direct)),
        "sensitivity": (plan.labels(plan.considered), tuple(kept[at] for at in plan.sensitive)),
        "history": (history.ages, history.entries),
        "health": (tuple(plan.order), RECORD),
        "previous": (None, tuple(names(plan.task.readings))),
        "progress": (None, PROGRESS),
        "running": (None, ("since last period",)),
        "clock": (None, ("periods",) * keeps_time(plan)),
    }
    return {
        name: State(rows=rows or (), entries=entries, next=f"next_{name}")
        for name, (rows, entries) in vectors.items()
        if entries and rows != ()
    }


def _ports(signals: Sequence[Signal]) -> dict[str, State]:
    doubts = [Signal(name=at.name, unit=at.unit, low=0, meaning=at.meaning) for at in signals]
    ports = (
        Port(name="estimate", meaning="the navigation filter's estimate", signals=tuple(signals)),
        Port(name="uncertainty", meaning="one standard deviation of the estimate's error", signals=tuple(doubts)),
    )
    return {f"latest_{at.name}": State(entries=tuple(names(signals)), next=at.name, port=at) for at in ports}


def _layouts(plan: Plan, history: History, state: dict[str, State]) -> dict[str, Layout]:
    """So that the C names the entries of the vectors between the stages too."""
    like = dict.fromkeys(("integrated", "predicted", "so_far", "corrected"), "mean")
    like |= {f"predicted_{name}": name for name in ("covariance", "variances", "sensitivity")}
    like["so_far_sensitivity"] = "sensitivity"
    layouts = {name: Layout(rows=state[of].rows, entries=state[of].entries) for name, of in like.items() if of in state}
    layouts["news"] = Layout(rows=tuple(plan.order), entries=NEWS)
    layouts |= {"offers": Layout(entries=tuple(plan.order)), "ages": Layout(entries=tuple(plan.task.sensors))}
    return layouts | ({"trend": Layout(entries=history.trend_labels)} if history.trend_labels else {})
