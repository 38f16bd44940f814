"""Run to convergence, the solver's stages find what IPOPT does. Its problem is written here from the plant itself."""

from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

from auvdock import Controller, Problem, Scenario, load_project
from auvdock.core.signal import names
from auvdock.design import mpc
from auvdock.design.mpc.problem import OptimalControl
from auvdock.design.mpc.warm_start import COLD_DURATION
from auvdock.targets.reference import ReferencePilot
from small_tasks import crane


def huber(residuals):
    return ca.sum1(ca.if_else(ca.fabs(residuals) < 1, residuals**2 / 2, ca.fabs(residuals) - 0.5))


def converged(ocp, x):
    """One step from a cold start, in double precision: the estimate, and the plan's nodes and commands."""
    task, model = ocp.task, ocp.model
    pilot = ReferencePilot(Controller.for_task(task, "mpc", {"mpc": mpc.law(ocp)}))
    pilot.reset(np.array([task.handover]))
    cmd, status = pilot.step(task.observe.function(x, task.plant.nominal, 0).full().T)
    state = {path[-1]: values[0] for path, values in pilot.state.items()}
    rows, n = state["kept_plan"].reshape(len(ocp.grid), -1), len(ocp.node)
    commands = rows[:, n : n + len(task.commands)]
    assert status == 0 and cmd[0] == pytest.approx(commands[model.delay])
    return state["kept_estimate"], np.vstack([rows[:, :n], state["kept_end"][:n]]), commands


def by_ipopt(ocp, estimate):
    """The states, the commands and the duration, from a first guess that knows nothing of ours."""
    task, model, w = ocp.task, ocp.model, SimpleNamespace(**ocp.settings.weights.model_dump())
    first, disturbance = np.split(estimate[: len(model.states) + len(model.disturbances)], [len(model.states)])
    param = dict(zip(names(task.plant.parameters), task.plant.nominal, strict=True))
    param |= dict(zip(model.disturbances, disturbance, strict=True))
    opti, count, later = ca.Opti(), len(ocp.grid), ocp.settings.intervals - 1
    x, u, duration = opti.variable(len(first), count + 1), opti.variable(len(task.commands), count), opti.variable()
    node, command = ca.SX.sym("node", len(ocp.node)), ca.SX.sym("u", len(task.commands))
    running = ca.Function("running", [node, command], [huber(ocp.running(node, command, disturbance, w))])
    aim = ocp.aim(ca.DM(estimate), ca.vertcat(first, COLD_DURATION * ocp.horizon), w)
    terminal = ca.Function("terminal", [node], [huber(ocp.terminal(node, aim, disturbance, w))])
    unused = ca.DM.zeros(len(ocp.slewed))

    cost = w.time * float(aim[-1]) * duration / ocp.horizon + terminal(ca.vertcat(x[:, -1], unused, duration))
    opti.subject_to([x[:, 0] == first, opti.bounded(ocp.shortest, duration, ocp.horizon)])
    before = task.period
    for k in range(count):
        seconds = task.period if k <= model.delay else (duration - task.period) / later
        middle = dict(zip(model.states, ca.vertsplit((x[:, k] + x[:, k + 1]) / 2), strict=True))
        felt = [middle.get(f"{actuator.name} felt", u[at, k]) for at, actuator in enumerate(task.commands)]
        whole = [middle.get(state.name, 0) for state in task.plant.states]
        rates = task.plant.rates.function(ca.vertcat(*whole), ca.vertcat(*felt), list(param.values()))
        rates = [rates[at] for at, state in enumerate(task.plant.states) if state.name in middle]
        rates += [(u[at, k] - felt[at]) / actuator.lag for at, actuator in enumerate(task.commands) if actuator.lag]
        opti.subject_to(x[:, k + 1] == x[:, k] + seconds * ca.vertcat(*rates))
        cost += seconds / ocp.horizon * running(ca.vertcat(x[:, k], unused, duration), u[:, k])
        for at, actuator in enumerate(task.commands):
            low, high = (task.handover[at],) * 2 if k < model.delay else (actuator.low, actuator.high)
            opti.subject_to(opti.bounded(low, u[at, k], high))
            if actuator.slew < np.inf:
                change = u[at, k] - (u[at, k - 1] if k else task.handover[at])
                most = actuator.slew * (seconds + before) / 2
                opti.subject_to([change <= most, -change <= most])
        before = seconds
    opti.minimize(cost)
    opti.set_initial(x, np.tile(first, (count + 1, 1)).T)
    opti.set_initial(duration, ocp.horizon)
    opti.solver("ipopt", {"print_time": False, "expand": True}, {"print_level": 0, "sb": "yes"})
    solution = opti.solve()
    return solution.value(x).T, np.atleast_2d(solution.value(u)).T, solution.value(duration)


def docking():
    """Braking for the dock from above it, with a limit on pitch that is in the way."""
    problem = load_project("auv").problem
    x = dict(zip(names(problem.task.plant.states), problem.task.start, strict=True)) | {"x": 14, "z": -1, "u": 1.6}
    return problem, list(x.values()), {"pitch": {"of": "theta_r", "most": 0.15}}


def sluggish_crane():
    task = crane()
    slow = task.plant.but(inputs=[task.commands[0].but(slew=1.5, lag=0.2)])
    return Problem(task.but(plant=slow, scenarios={"lifted": Scenario(delay=2)})), [0.8, 0, 0.05, 0], {}


@pytest.mark.parametrize("case", [docking, sluggish_crane])
def test_the_converged_plan_is_ipopts(case):
    problem, start, limits = case()
    weights = {"barrier": 1e-5, "miss": 0, "command_damping": 1}  # damping changes the way, but not where it leads
    settings = mpc.Settings.parse({"iterations": 100, "limits": limits, "weights": weights})
    ocp = OptimalControl(problem, settings)
    estimate, nodes, commands = converged(ocp, start)
    x, u, duration = by_ipopt(ocp, estimate)
    highs = np.array([command.high for command in problem.task.commands])
    assert np.isclose(np.abs(u[ocp.model.delay :]), highs).any()  # limits are met
    assert nodes[0, -1] == pytest.approx(duration, rel=1e-3)
    assert np.abs((commands - u) / highs).max() < 3e-3
    assert np.abs((nodes[:, : x.shape[1]] - x) / ocp.model.scale).max() < 3e-3
