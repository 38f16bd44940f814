"""The plan that the solver starts from: the last one, a period on, or else one that stays where the plant is."""

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.signal import ranges
from auvdock.core.stages import Scan, Stage
from auvdock.core.symbols import at_most, within
from auvdock.design.mpc.plan import Plan, interval_of
from auvdock.design.mpc.problem import named

COLD_DURATION, _COLD_MARGIN = 0.9, 0.1  # of the horizon, and of each command's range


def warm_start_stages(plan: Plan) -> dict[str, Stage]:
    """They write the `plan` with its `end`, and the `aim`."""
    sliced, turns = ("kept_plan", "grid", "given"), len(plan.ocp.grid)
    sweep = Scan(turns=turns, body={"shift": _shift(plan)}, sliced=sliced, carried={"after": "this"}, reverse=True)
    return {"present": _present(plan), "warm_start": sweep}


def _present(plan: Plan) -> Formula:
    ocp, model, n = plan.ocp, plan.ocp.model, plan.n
    sizes = {"sent": plan.m * (model.delay + 1), "kept_plan": len(plan.row) * len(ocp.grid), "kept_end": len(plan.end)}
    v = plan.inputs("estimate", "weights", started=1, **sizes)
    x, sent = model.parts(v["estimate"])[0], ca.vertsplit(v["sent"], plan.m)
    duration = ca.if_else(v["started"], v["kept_end"][n - 1], COLD_DURATION * ocp.horizon)
    now = column([_within_reach(plan, x), *(sent[-1][at] for at in ocp.slewed), duration])
    end = ca.if_else(v["started"], v["kept_end"], ca.vertcat(now, 1, 1))
    outputs = {
        "aim": ocp.aim(v["estimate"], end[:n], named(v["weights"])),
        "now": now,
        "end": end,
        "after": [v["kept_end"][:n], v["kept_plan"][n - len(plan.row) :]],
        "given": sent[1:] + [sent[-1]] * ocp.settings.intervals,
    }
    return Formula.trace(v, outputs)


def _within_reach(plan: Plan, x: Symbol) -> Symbol:
    """What lies beyond would die out within a fraction of an interval, and only a wild reading puts it there."""
    reach = plan.ocp.model.reach(plan.ocp.horizon / plan.ocp.settings.intervals)
    return column([within(x[at], -most, most) if most < np.inf else x[at] for at, most in enumerate(reach)])


def _shift(plan: Plan) -> Formula:
    ocp, width, (low, high) = plan.ocp, len(plan.row), ranges(plan.ocp.task.commands)
    v = plan.inputs("grid", started=1, kept_plan=width, after=width, given=plan.m, now=plan.n)
    interval, started = interval_of(v), v["started"]
    share = at_most(interval.slip * ocp.task.period / ocp.span(interval, v["now"]), 1)
    node, u, multipliers = plan.parts(v["kept_plan"] + share * (v["after"] - v["kept_plan"]))
    cold = within(v["given"], low + _COLD_MARGIN * (high - low), high - _COLD_MARGIN * (high - low))
    row = [
        ca.if_else(started > interval.first, node[:-1], v["now"][:-1]),
        v["now"][-1],
        ca.if_else(interval.free, ca.if_else(started, u, cold), v["given"]),
        ca.if_else(started, multipliers, 1),
    ]
    return Formula.trace(v, {"plan": row, "this": v["kept_plan"]})
