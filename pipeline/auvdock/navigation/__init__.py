"""A navigation filter for any task with sensors: an extended Kalman filter, derived from the task, in stages."""

from collections.abc import Sequence

import casadi as ca

from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula
from auvdock.core.signal import names
from auvdock.core.stages import Block, Stage, with_parameters
from auvdock.core.task import Task
from auvdock.navigation.bookkeeping import bookkeeping
from auvdock.navigation.correction import updates
from auvdock.navigation.direct import direct_update
from auvdock.navigation.health import NEVER, RECORD, habits
from auvdock.navigation.history import History
from auvdock.navigation.layouts import laid_out_like, layouts_of, ports, state_of
from auvdock.navigation.motion import Motion
from auvdock.navigation.plan import Plan, plan_of
from auvdock.navigation.prediction import prediction
from auvdock.navigation.results import keeping, report
from auvdock.navigation.screening import screening
from auvdock.navigation.thresholds import extra_silence, thresholds

__all__ = ["navigation"]

_RESULTS = ("estimate", "uncertainty", "located", "confirmed", "ages", "suspect", "disputed", "signal_lost")


def navigation(task: Task, wanted: Sequence[str]) -> Block:
    """Reads `reading`, `present` and `last`. docs/navigation.md says what each of its results is."""
    require_known("observation", wanted, names(task.observations))
    if not task.sensors:
        raise BadInput(f"{task.name} has no sensors for a filter to read")
    plan = plan_of(task)
    motion, history = Motion(plan), History(plan)
    stages: dict[str, Stage] = {
        **screening(plan, history),
        "preparation": _preparation(plan, motion, history),
        "updates": updates(plan, history),
        "keeping": keeping(plan, history),
        "allowance": extra_silence(plan),
        "bookkeeping": bookkeeping(plan),
        "report": report(plan, wanted),
    }
    signals = [task.observations[names(task.observations).index(name)] for name in wanted]
    state = state_of(plan, history) | ports(signals)
    unheard = [NEVER * (entry == "age") for _ in task.sensors for entry in RECORD]
    block = Block(
        stages=stages,
        results=(*_RESULTS, "extra_silence"),
        state=state,
        parameters={"habits": habits(plan)},
        reset=Formula.trace({"last": ca.SX.sym("last", len(task.commands))}, {"health": unheard}),
        layouts=layouts_of(plan, history, state),
    )
    return with_parameters(block, "filter_thresholds", thresholds(plan), "navigation")


def _preparation(plan: Plan, motion: Motion, history: History) -> Block:
    """All that comes before the updates, in a block whose other vectors have left the stack by then."""
    direct = direct_update(plan)
    stages: dict[str, Stage] = {
        "actuators": motion.actuators(),
        "integration": motion.integration(),
        "prediction": prediction(plan, motion, history),
        "direct_update": direct,
    }
    results = ("predicted", "predicted_covariance", *["trend"] * bool(history.trend_labels), *direct.outputs)
    like = {"integrated": "mean", "predicted_variances": "variances", "predicted_sensitivity": "sensitivity"}
    return Block(stages=stages, results=results, layouts=laid_out_like(like, state_of(plan, history)))
