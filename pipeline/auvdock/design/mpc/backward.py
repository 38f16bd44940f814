"""The sweep from the end of the plan to its start, which linearises each interval and finds its best policy."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Block, Layout, Scan, Stage
from auvdock.design.mpc.midpoint import linearised
from auvdock.design.mpc.plan import Plan, interval_of
from auvdock.design.mpc.problem import gauss_newton, loss, named
from auvdock.design.mpc.riccati import riccati_stages
from auvdock.design.mpc.vectors import by_rows, diagonal

POLICY = ("a", "bt", "defect", "feedback", "feedforward")  # what it leaves for each interval


def backward_stages(plan: Plan) -> dict[str, Stage]:
    linearise, padded = _linearise(plan), plan.padded
    layouts = dict.fromkeys(("defect", "lx"), Layout(entries=padded))
    layouts |= dict.fromkeys(("a", "lxx"), Layout(rows=padded, entries=padded))
    layouts |= {"bt": Layout(rows=plan.commands, entries=padded), "node": Layout(entries=plan.ocp.node)}
    carried = {"following": "node", "hessian": "earlier_hessian", "gradient": "earlier_gradient"}
    interval = Block(
        stages={"linearise": linearise, **riccati_stages(len(padded), plan.m, "lux" in linearise.outputs)},
        results=(*POLICY, *carried.values()),
        layouts=layouts,
    )
    turns = len(plan.ocp.grid)
    sweep = Scan(turns=turns, body={"back": interval}, sliced=("plan", "grid"), carried=carried, reverse=True)
    return {"terminal": _terminal(plan), "backward": sweep}


def _terminal(plan: Plan) -> Formula:
    ocp, v = plan.ocp, plan.inputs("end", "aim", "estimate", "weights")
    node, w = v["end"][: plan.n], named(v["weights"])
    gradient, hessian = gauss_newton(ocp.terminal(node, v["aim"], ocp.model.parts(v["estimate"])[1], w), node)
    gradient += ca.gradient(ocp.time(node, v["aim"], w), node)
    hessian += diagonal(ocp.span(ocp.grid[-1], node) / ocp.horizon * ocp.damping(w))
    return Formula.trace(
        v, {"following": node, "hessian": plan.stored(hessian, True), "gradient": plan.stored(gradient.T)}
    )


def _linearise(plan: Plan) -> Formula:
    v = plan.inputs("plan", "grid", "estimate", "weights", following=plan.n)
    return Formula.trace(v, {"node": plan.parts(v["plan"])[0]} | _motion(plan, v) | _cost(plan, v))


def _motion(plan: Plan, v: dict[str, Symbol]) -> dict[str, Symbol]:
    ocp, (node, u, _), interval = plan.ocp, plan.parts(v["plan"]), interval_of(v)
    x, following, (_, disturbance, lateness) = ocp.state_of(node), v["following"], ocp.model.parts(v["estimate"])
    seconds = ocp.lasts(interval, node, lateness)
    defect, by_x, by_u, _, by_seconds = linearised(ocp.model, x, ocp.state_of(following), u, disturbance, seconds)
    passed_on = column([*(u[at] for at in ocp.slewed), node[-1]])
    by_node = ca.horzcat(by_x, ca.SX(x.numel(), len(ocp.slewed)), by_seconds * interval.share)
    return {
        "a": plan.stored(ca.vertcat(by_node, ca.jacobian(passed_on, node)), True),
        "bt": plan.stored(interval.free * ca.vertcat(by_u, ca.jacobian(passed_on, u)).T),
        "defect": plan.stored(ca.vertcat(defect, passed_on - following[x.numel() :]).T),
    }


def _cost(plan: Plan, v: dict[str, Symbol]) -> dict[str, Symbol]:
    """The barrier and the damping count for the interval's share of the horizon, as the cost does."""
    ocp, (node, u, _), interval, w, n = plan.ocp, plan.parts(v["plan"]), interval_of(v), named(v["weights"]), plan.n
    unknowns, share = ca.vertcat(node, u), ocp.span(interval, node) * (1 / ocp.horizon)
    residuals = ocp.running(node, u, ocp.model.parts(v["estimate"])[1], w)
    gradient, hessian = gauss_newton(residuals, unknowns)
    hessian += diagonal(ca.vertcat(ocp.damping(w), w.command_damping * plan.half_ranges**-2))
    for _, limit in plan.ranges(v["plan"], v):
        slope, curvature = limit.quadratic(unknowns)
        gradient, hessian = gradient + interval.free * slope, hessian + interval.free * curvature
    gradient, hessian = share * gradient + loss(residuals) * ca.gradient(share, unknowns), ca.sparsify(share * hessian)
    crossed = {"lux": plan.stored(hessian[n:, :n])} if hessian[n:, :n].nnz() else {}
    squares = {"lxx": plan.stored(hessian[:n, :n], True), "luu": by_rows(hessian[n:, n:])}
    return squares | crossed | {"lx": plan.stored(gradient[:n].T), "lu": gradient[n:]}
