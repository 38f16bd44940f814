import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from auvdock import Actuator, BadInput, CheckFailed, Goal, Plant, Scenario, Signal, Task, load, load_project
from auvdock.design import design
from auvdock.design import minimum_time as module
from auvdock.design.minimum_time import minimum_time
from auvdock.design.parametric.residuals import Residuals
from auvdock.design.parametric.schedule import Schedule
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from support import GENERATED


@pytest.fixture(scope="module")
def auv():
    return built_in("auv")


def fly_exactly(task, times, commands):
    """The last state from the paper's start, by SciPy's adaptive integrator."""
    x = np.array(task.start) + np.eye(8)[1]
    for span, cmd in zip(np.diff(times), commands, strict=True):

        def rates(_, state, cmd=cmd):
            return task.plant.rates.function(state, cmd, task.plant.nominal).full().ravel()

        x = solve_ivp(rates, (0, span), x, "LSODA", rtol=1e-8, atol=1e-9).y[:, -1]
    return x


def equation_21(task, p):
    def torque(t):
        return p[0] * (1 - np.tanh(t - p[1])) + p[2] * np.exp(-(((t - p[3]) / p[4]) ** 2))

    t = 0.2 * np.arange(151)
    u = np.column_stack([torque(t), sum(p[4 + i] * np.sin(i * np.pi * t / 30) for i in range(1, 5))])[:-1]
    miss = fly_exactly(task, t, u)[:6] - [20, 0, 0, 0.1, 0, 0]
    ends = 500 * (torque(0) - 40) ** 2 + 500 * torque(30) ** 2
    return 0.5 * (miss**2 @ [1000, 1000, 100, 10000, 100, 100] + 0.2 * (u**2 @ [0.001, 0.1]).sum() + ends)


def test_the_checked_in_parametric_c_docks_at_the_cost_that_it_states():
    bundle = load(GENERATED / "auv/parametric")
    origin = bundle.controller.origin
    assert origin["open_loop"] is True
    assert equation_21(bundle.task, list(origin["parameters"].values())) == pytest.approx(origin["J"], abs=1e-3)
    assert origin["J"] <= 7.9
    flight = Simulator(bundle.task).fly(bundle.pilot(), "paper", range(1))
    assert flight.soft[0]
    assert flight.time[0] == pytest.approx(27.5, abs=0.2)


def test_the_solver_reaches_the_optimum_from_other_guesses(auv):
    assert design(auv, "parametric", seed=77).origin["J"] <= 7.9


def test_derivatives_are_exact_through_lags_and_slew_limits(tmp_path):
    (tmp_path / "lagging.toml").write_text("[motor]\nlag = 0.3\nslew = 12\n[fins]\nlag = 0.2")
    problem = load_project("lagging.toml").problem
    p = np.array([20, 6, -50, 25, 2, -0.1, 0.01, 0.05, -0.02])
    residuals = Residuals(problem.task, *problem.hints_of(Schedule))
    differences = [(residuals(p + step)[0] - residuals(p - step)[0]) / 2e-6 for step in 1e-6 * np.eye(9)]
    assert pytest.approx(np.array(differences), rel=1e-4, abs=1e-4) == residuals(p)[1].T


def test_a_problem_without_curves_is_refused():
    with pytest.raises(BadInput, match="auv3d has no curves"):
        design(built_in("auv3d"), "parametric")


def test_the_minimum_times_of_the_vehicle(auv):
    assert minimum_time(auv.task).time == pytest.approx(12.49, abs=0.01)
    assert minimum_time(auv.task, soft=False).time == pytest.approx(9.76, abs=0.01)
    assert minimum_time(built_in("auv3d").task).time == pytest.approx(12.49, abs=0.1)


def test_the_fastest_commands_really_dock_softly(auv):
    fastest = minimum_time(auv.task)
    x = fly_exactly(auv.task, fastest.times, fastest.cmd)
    x_r, z_r, theta_r, x_dot, z_dot, _, n = auv.task.observe.function(x, auv.task.plant.nominal, 0).full().ravel()
    assert x_r**2 + z_r**2 + theta_r**2 == pytest.approx(0.1, abs=2e-3)
    assert (math.hypot(x_dot, z_dot), abs(n)) == pytest.approx((0.2, 60), rel=0.01)
    assert (np.abs(fastest.cmd) <= np.array([100, math.radians(15)]) + 1e-5).all()


def slider(force, distance, timeout=30, **actuator):
    states = [Signal(name="x", low=-20, high=20), Signal(name="v", low=-20, high=20)]
    plant = Plant.define(
        states, [Actuator(name="f", low=-force, high=force, **actuator)], lambda x, u, p: [x["v"], u["f"]]
    )
    goal, scenarios = Goal(spans={"x": (0, 1e-4), "v": (0, 1e-4)}), {"paper": Scenario(start={"x": -distance})}
    return Task.define("slider", plant, period=0.01, timeout=timeout, goal=goal, scenarios=scenarios)


@pytest.mark.parametrize("seed", range(4))
def test_a_double_integrator_takes_its_textbook_time(seed):
    force, distance = np.random.default_rng(seed).uniform(0.5, 9, 2)
    assert minimum_time(slider(force, distance)).time == pytest.approx(2 * math.sqrt(distance / force), rel=1e-3)


def test_slow_actuators_take_longer():
    assert minimum_time(slider(1, 1, lag=0.3)).time > 2.2
    # At a limited jerk, the force rises for one unit of time and falls for s, which ends at rest.
    s = 1 + math.sqrt(2)
    unit = (4 * (1 + 3 * s + 3 * s**2 - s**3) / 6) ** (-1 / 3)
    assert minimum_time(slider(9, 1, slew=4)).time == pytest.approx((1 + s) * unit, rel=5e-3)


def test_a_goal_out_of_reach_is_an_error():
    with pytest.raises(CheckFailed, match="within 1 s"):
        minimum_time(slider(1, 1, timeout=1))


def test_a_solved_task_is_not_solved_again(auv, monkeypatch):
    first = minimum_time(auv.task)
    monkeypatch.setattr(module, "_solve", lambda *_: pytest.fail("solved twice"))
    assert minimum_time(auv.task) == first
