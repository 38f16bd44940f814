"""The sweep from the start of the plan to its end, which takes Newton's step."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Block, Scan, Stage
from auvdock.core.stages.leaves import product
from auvdock.core.symbols import within
from auvdock.design.mpc.backward import POLICY
from auvdock.design.mpc.barrier import Range
from auvdock.design.mpc.plan import Plan, interval_of
from auvdock.design.mpc.problem import named
from auvdock.design.mpc.vectors import matrix_of

_MOST_STRETCH = 0.25  # of the duration, in one step


def forward_stages(plan: Plan) -> dict[str, Stage]:
    """They write the `improved` plan, and its `improved_end`."""
    n, m, turns = len(plan.padded), plan.m, len(plan.ocp.grid)
    stages: dict[str, Stage] = {
        "shorten": _shorten(plan),
        **product("newton", "feedback", "step", (m, n, 1), plus="feedforward"),
        "advance": _advance(plan),
        **product("unforced", "a", "step", (n, n, 1), plus="defect"),
        **product("later_change", "command_change", "bt", (1, m, n), plus="unforced"),
    }
    body: dict[str, Stage] = {"forth": Block(stages=stages, results=("improved", "later_change"))}
    sweep = Scan(turns=turns, body=body, sliced=("plan", "grid", *POLICY), carried={"change": "later_change"})
    return {"duration": _duration(plan), "forward": sweep, "finish": _finish(plan)}


def _duration(plan: Plan) -> Formula:
    """Of the first node, only the duration is free."""
    ocp, last, size = plan.ocp, plan.n - 1, len(plan.padded)
    v = plan.inputs("end", "weights", earlier_hessian=size**2, earlier_gradient=size)
    w, duration = named(v["weights"]), v["end"][last]
    before = Range(duration, ocp.shortest, ocp.horizon, ocp.horizon, v["end"][plan.n :], w.barrier)
    slope, curvature = before.quadratic(duration)
    curvature += matrix_of(v["earlier_hessian"], size)[last, last] + w.duration_damping / (ocp.horizon * duration)
    wanted = duration - (v["earlier_gradient"][last] + slope) / curvature
    after = Range(wanted, before.low, before.high, before.size, before.multipliers, w.barrier)
    change = within(before.inside(after, wanted) - duration, -_MOST_STRETCH * duration, _MOST_STRETCH * duration)
    change = ca.horzcat(ca.SX(1, last), change)
    return Formula.trace(v, {"change": plan.stored(change), "duration_multipliers": before.multipliers_at(after)})


def _shorten(plan: Plan) -> Formula:
    v = plan.inputs(change=len(plan.padded))
    return Formula.trace(v, {"step": _shortened(plan, v["change"])})


def _advance(plan: Plan) -> Formula:
    """Later intervals make up for whatever the limits cut off a command's step."""
    v = plan.inputs("plan", "grid", "weights", step=len(plan.padded), newton=plan.m)
    node, u, multipliers = plan.parts(v["plan"])
    moved, wanted, stepped = node + v["step"][: plan.n], u + v["newton"], []
    afters = plan.ranges(ca.vertcat(moved, wanted, multipliers), v)
    for (at, before), (_, after) in zip(plan.ranges(v["plan"], v), afters, strict=True):
        wanted[at] = before.inside(after, wanted[at])
        stepped.append(before.multipliers_at(after))
    wanted = ca.if_else(interval_of(v).free, wanted, u)
    return Formula.trace(v, {"improved": [moved, wanted, *stepped], "command_change": wanted - u})


def _finish(plan: Plan) -> Formula:
    v = plan.inputs("end", later_change=len(plan.padded), duration_multipliers=2)
    moved = v["end"][: plan.n] + _shortened(plan, v["later_change"])[: plan.n]
    return Formula.trace(v, {"improved_end": [moved, v["duration_multipliers"]]})


def _shortened(plan: Plan, change: Symbol) -> Symbol:
    """No state moves further than its scale, beyond which the linearisation means nothing, and may run away."""
    model, steps = plan.ocp.model, ca.vertsplit(change)
    for at in model.is_nonlinear.nonzero()[0]:
        steps[at] = within(steps[at], -model.scale[at], model.scale[at])
    return column(steps)
