"""Nonlinear model predictive control: a filter, and a Newton step each period on a plan that lasts until contact."""

from typing import Any

import casadi as ca

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.stages import Block, Layout, Parameters, Scan, State, with_parameters
from auvdock.design.mpc.backward import backward_stages
from auvdock.design.mpc.estimator import Estimator
from auvdock.design.mpc.forward import forward_stages
from auvdock.design.mpc.limits import check_limits
from auvdock.design.mpc.plan import Plan
from auvdock.design.mpc.problem import SHORTEST_PERIODS, Interval, OptimalControl
from auvdock.design.mpc.settings import Settings
from auvdock.design.mpc.warm_start import warm_start_stages
from auvdock.design.mpc.weights import tunable_weights

PRESETS: dict[str, dict[str, Any]] = {}
_ABSURD = 1e3  # scales of a state, between now and the end of a plan


def check(problem: Problem, settings: Settings) -> None:
    check_limits(problem.task, settings.limits)
    if settings.horizon and settings.horizon < (least := 2 * SHORTEST_PERIODS * problem.task.period):
        raise BadInput(f"the horizon is in seconds, and must be {least:g} at least, not {settings.horizon:g}")


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    check(problem, settings)
    ocp = OptimalControl(problem, settings)
    origin = {"horizon": ocp.horizon, "disturbances": ocp.model.disturbances}
    return Controller.for_task(problem.task, "mpc", {"mpc": law(ocp)}, origin=origin)


def law(ocp: OptimalControl) -> Block:
    plan = Plan(ocp)
    rows = (*(f"sent {age}" for age in range(ocp.model.delay, 0, -1)), *map(str, range(ocp.settings.intervals)))
    iteration = Block(stages=backward_stages(plan) | forward_stages(plan), results=("improved", "improved_end"))
    iterations = ocp.settings.iterations or (2 if ocp.slewed else 1)  # limits on rates take longer to settle
    carried = {"plan": "improved", "end": "improved_end"}
    stages = {
        "estimator": Estimator(ocp.model, ocp.settings.wander).block(),
        **warm_start_stages(plan),
        "solver": Scan(turns=iterations, body={"iteration": iteration}, carried=carried),
        "command": _command(plan),
    }
    state = {
        "started": State(entries=("started",), next="solved"),
        "kept_plan": State(rows=rows, entries=plan.row, next="improved", carries_rounding=True),
        "kept_end": State(entries=plan.end, next="improved_end"),
    }
    parameters = {"grid": Parameters(rows=rows, entries=Interval._fields, values=sum(ocp.grid, ()))}
    layouts = {"plan": Layout(rows=rows, entries=plan.row), "end": Layout(entries=plan.end)}
    layouts |= {"now": Layout(entries=ocp.node), "aim": Layout(entries=ocp.aimed)}
    block = Block(stages=stages, results=("cmd",), state=state, parameters=parameters, layouts=layouts)
    return with_parameters(block, "weights", tunable_weights(ocp.settings.weights), "weights")


def _command(plan: Plan) -> Formula:
    """A solve has failed if its plan is absurd or not finite. Then the command is not finite either, so the guard gives
    the safe one and reports a fault; and the next step starts afresh.
    """
    ocp, width = plan.ocp, len(plan.row)
    v = plan.inputs(improved=width * len(ocp.grid), improved_end=len(plan.end), now=plan.n)
    _, u, _ = plan.parts(ca.vertsplit(v["improved"], width)[ocp.model.delay])
    solved = ca.sumsqr(ocp.state_of(v["improved_end"] - ca.vertcat(v["now"], 0, 0)) / ocp.model.scale) < _ABSURD**2
    return Formula.trace(v, {"cmd": u / solved, "solved": solved})
