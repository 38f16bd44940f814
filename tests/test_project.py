import math
import re
import resource
import runpy
import subprocess
import sys
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from auvdock import (
    Actuator,
    BadInput,
    Goal,
    Loop,
    PidLoops,
    Plant,
    Problem,
    Project,
    Scenario,
    Signal,
    Task,
    init,
    load_project,
    train,
)
from auvdock.simulation.loop import Simulator
from support import ROOT, assert_refused, auvdock


def project(text):
    Path("my.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_project("my.toml")


def soft_share(bundle, scenario):
    return Simulator(bundle.task).fly(bundle.pilot(), scenario, range(1000)).soft.mean()


@pytest.mark.parametrize("problem", ["auv", "auv3d"])
def test_a_fresh_file_is_the_built_in_problem_with_or_without_its_commented_lines(problem):
    text, built_in = init(problem).read_text(), load_project(problem)
    fresh = project(text)
    assert fresh.problem.task.model_dump() == built_in.problem.task.model_dump()
    assert fresh.controllers == built_in.controllers

    every_line = project(re.sub(r"^# (?=\[|[\w.]+ = )", "", text, flags=re.MULTILINE))
    assert every_line.problem.task.scenarios["rough"].offset == built_in.problem.task.scenarios["rough"].offset
    assert (every_line.budget.clock, every_line.targets) == (168e6, ("host", "cortex-m4f"))
    assert list(every_line.problem.task.scenarios) == ["paper", "wide", "harbour", "rough"]


def test_mpc_is_made_under_a_budget_only_if_it_is_asked_for():
    assert "mpc" in project("seed = 1").controllers and "mpc" not in project("budget.ram = 4096").controllers
    assert "mpc" in project('budget.ram = 65536\ncontrollers = "mpc"').controllers


def test_init_never_overwrites():
    assert auvdock("init", "sub/my.toml", "--problem", "auv3d").returncode == 0
    assert load_project("sub/my.toml").problem.task.name == "auv3d"
    Path("auv.toml").write_text("mine")
    assert_refused(auvdock("init"), "auv.toml already exists")
    assert Path("auv.toml").read_text() == "mine"


def test_every_setting_reaches_the_task():
    loaded = project(
        """name = '<b>&"'
        period = 0.125
        seed = 7
        ride_through = 2.5
        controllers = ["cells", "pid"]
        train_on = "harbour"
        vehicle.X_uu = -1.62
        motor = {command = "speed", low = 0, high = 150, lag = 0.4}
        fins = {limit = 0.3, slew = 0.5}
        dock = {distance = 40, speed_limit = 0.6}
        required.rough = 0.9
        budget.flash = 30_000
        [scenarios.rough]
        offset.current_x = [-0.2, 0]
        [scenarios.harbour]
        based_on = "rough"
        delay = 3"""
    )
    task = loaded.problem.task
    assert (loaded.title, task.name, loaded.seed, loaded.budget.flash) == ('<b>&"', "auv", 7, 30_000)
    assert list(loaded.controllers) == ["cells", "pid"]
    assert task.ride_through == 2.5
    motor, fin = task.commands
    assert (motor.name, motor.low, motor.high, motor.lag, fin.high, fin.slew) == ("n_c", 0, 150, 0.4, 0.3, 0.5)
    assert (task.period, task.soft[0].most, task.required, task.hardest) == (0.125, 0.6, {"rough": 0.9}, "harbour")
    assert task.start[3] == pytest.approx(60 * math.sqrt(0.9 * 6.279e-4 / 1.62))  # thrust equals drag at 60 rad/s
    harbour = task.scenarios["harbour"]
    assert (harbour.delay, harbour.offset["current_x"], harbour.offset["W_minus_B"]) == (3, (-0.2, 0), (-1, 1))


@pytest.mark.parametrize(
    ("text", "required"),
    [
        ("seed = 1", {"rough": 0.99}),
        ('train_on = "wide"', {"wide": 0.99}),
        ('train_on = "wide"\nrequired.paper = 0.5', {"paper": 0.5}),
        ('problem = "dc_motor"\ntrain_on = "late"\nscenarios.late = {based_on = "wide", delay = 1}', {"late": 0.8}),
    ],
)
def test_ready_is_judged_on_the_scenario_trained_on_unless_the_file_says_otherwise(text, required):
    assert project(text).problem.task.required == required


def test_a_change_to_a_scenario_reaches_those_based_on_it_in_any_order():
    scenarios = project(
        """[scenarios]
        harbour = {based_on = "rough", start.x = 1}
        rough.start.theta = 0
        wide = {start.z = [-3, 3], start.theta = 0.1, dropout = 0.1, noise.x_r = 0.01}
        paper.start.x = 2"""
    ).problem.task.scenarios
    assert scenarios["rough"].start == {"x": (0, 5), "z": (-3, 3), "theta": (0, 0)}
    assert scenarios["harbour"].start == {"x": (1, 1), "z": (-3, 3), "theta": (0, 0)}
    assert (scenarios["rough"].dropout, scenarios["rough"].noise["x_r"], scenarios["rough"].delay) == (0.1, 0.03, 1)


def test_a_requirement_that_leaves_out_the_scenario_trained_on_is_pointed_out():
    assert "designed for rough" in project("required.wide = 0.99").notes[0]
    assert project("required = {wide = 0.99, rough = 0.9}").notes == []


def test_an_init_that_fails_leaves_no_file():
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    init("warm.toml").unlink()  # so that the templates are in the cache
    result = subprocess.run(
        [sys.executable, "-m", "auvdock", "init"], capture_output=True, text=True, preexec_fn=fill_the_disk
    )
    assert_refused(result, "too large")
    assert list(Path().iterdir()) == []


def test_a_file_as_windows_saves_it():
    loaded = project('\ufeff\r\nname = "Übung"\r\n\r\n[dock]\r\ndistance = 30\r\n')
    assert (loaded.title, loaded.problem.task.observations[0].high) == ("Übung", 32)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("perod = 0.1", "unknown key 'perod'; did you mean 'period'"),
        ("[motor]\nlwo = 0", "motor: unknown key 'lwo'; did you mean 'low'"),
        ("[vehicle]\nx_uu = -3", "'x_uu'; did you mean 'X_uu'"),
        ("[vehicle]\nI_zz = 3", 'needs problem = "auv3d"'),
        ("[scenarios.ruogh]\ndelay = 2", "did you mean 'rough'"),
        ("[scenarios.rough]\noffset.curent_x = 1", "did you mean 'current_x'"),
        ('scenarios = {a.based_on = "b", b.based_on = "a"}', "circle: a to b to a"),
        ("[controllers.pdi]", "did you mean 'pid'"),
        ("[controllers.pid]\ngains.zd = 1", "controllers.pid: unknown gain 'zd'; did you mean 'z_d'"),
        ("[controllers.ddpg]\nstesp = 1", "controllers.ddpg: unknown key 'stesp'; did you mean 'steps'"),
        ('problem = "auv3d"\ncontrollers = "parametric"', "no curves"),
        ('problem = "dc_motor"\ndock.distance = 3', "'dock' is a setting of auv"),
        ('targets = ["cortex-m4"]', "did you mean 'cortex-m4f'"),
        ("[vehicle]\nm = -3", "m must be positive"),
        ("[vehicle]\nX_udot = 30.48", "mass matrix is singular"),
        ("[vehicle]\nM_qq = 188", "M_qq is a drag"),
        ("[vehicle]\nX_uu = -1e-320", "settles at no speed"),
        ("[vehicle]\nZ_w = 9", "Z_w is a drag"),
        ("[vehicle]\nX_udot = 1.2", "X_udot cannot be positive, as 1.2 is; added masses are negative here"),
        ("[vehicle]\nm = 90\nZ_wdot = 60", "Z_wdot cannot be positive"),
        ('problem = "auv3d"\nvehicle.K_pdot = 0.05', "K_pdot cannot be positive"),
        ("[vehicle]\nX_wq = 30", "X_wq = 30 has the wrong sign"),
        ("[vehicle]\nM_uuds = 7", "a positive sternplane dives here"),
        ("[vehicle]\nZ_uuds = 0", "there is no sternplane"),
        ('problem = "auv3d"\nvehicle.N_uudr = 0', "there is no rudder"),
        ("[vehicle]\nz_g = -0.02", "z points down"),
        ("[vehicle]\nm = 80\nW = 299", "W = 299 N is not the weight in air of m = 80 kg"),
        ('motor = {command = "speed", high = 1200}', "1200 rpm is 125.7 rad/s"),
        ('motor = {command = "speed", low = -900, high = 120}', "not rpm"),
        ("motor.high = 1200", "in N m, not rpm"),
        ("motor.high = 9000", "in N m, not rpm"),
        ("motor = {low = 1000, high = 2000, safe = 1500}", "pulse widths"),
        ("motor.low = 5", "set motor.safe = 5"),
        ("motor = {low = 10, high = 170, safe = 90}", "no neutral but zero"),
        ("fins.limit = 20", "for 20 degrees write 0.349"),
        ("fins.slew = 30", "for 30 degrees write 0.524"),
        ("[motor]\nlow = 50\nhigh = 20", "wrong way round"),
        ("[scenarios.wide]\nstart.z = [2, 1]", "wrong way round"),
        ("[scenarios.wide]\nstart.theta = [-10, 10]", "scenario wide can start with theta_r at 9 rad"),
        ("[scenarios.rough]\nscale.m = [-0.2, 0.2]", "negative factor"),
        ("[scenarios.rough]\noffset.m = [-40, 0]", "scenario rough: m must be positive, not -9.52"),
        ("[scenarios.wide]\nscale.J_m = [0, 1]", "scenario wide: J_m must be positive"),
        ("[scenarios.wide]\noffset.X_uu = [-5, 5]", "X_uu is a drag"),
        ("[scenarios.wide]\noffset.m = [-20, 0]\noffset.X_udot = [0, 20]", "mass matrix"),
        ("motor.low = false", "motor.low: a number is needed, not false"),
        ("[scenarios.rough]\ndelay = true", "scenarios.rough.delay: a number is needed, not true"),
        ("[scenarios.rough]\noffset.current_x = true", "offset.current_x: a number is needed"),
        ("[controllers.pid]\ngains.z_d = true", "controllers.pid: gains.z_d: a number is needed"),
        ("[controllers.ddpg]\nhidden = [8, true]", "hidden.1: a number is needed"),
        ("step = 0.05", "too long for this plant"),
        ("period = 200", "shorter than the time-out"),
        ("[vehicle]\nm = 30,5", "line 2"),
        ("seed = 1\nperiod =\u00a00.1", r"(at line 2, column 9): 'period =\xa00.1'"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        ("\n", "empty"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 100_001, "100,000 bytes", id="large"),
    ],
)
def test_a_mistake_gets_the_file_and_its_cause(text, cause):
    with pytest.raises(BadInput, match=f"^my.toml: .*{re.escape(cause)}"):
        project(text)


@pytest.mark.parametrize(
    ("name", "cause"), [("auv3", "did you mean 'auv3d'"), ("no.toml", "not exist"), (".", "folder")]
)
def test_what_is_no_project_is_refused(name, cause):
    with pytest.raises(BadInput, match=cause):
        load_project(name)


def one_state(rate, step):
    plant = Plant.define(
        [Signal(name="x", low=-5, high=5)],
        [Actuator(name="u", low=-1, high=1)],
        lambda x, u, p: [rate(x["x"], u["u"])],
        step=step,
    )
    scenarios = {"any": Scenario(start={"x": (1, 2)})}
    return Task.define("own", plant, period=0.1, timeout=5, goal=Goal(spans={"x": (-0.1, 0.1)}), scenarios=scenarios)


@pytest.mark.parametrize("pole", np.random.default_rng(0).uniform(29, 900, 5))
def test_a_step_outside_the_stable_range_of_rk4_is_refused_and_the_advice_works(pole):
    with pytest.raises(BadInput, match="too long") as refusal:
        load_project(one_state(lambda x, u: pole * (u - x), step=0.1))  # stable up to 2.79 / pole
    advice = float(str(refusal.value).rpartition("= ")[2])
    assert 0.4 < advice * pole <= 1
    load_project(one_state(lambda x, u: pole * (u - x), advice))


@pytest.mark.parametrize(
    "rate",
    [lambda x, u: u - 2 * ca.sign(x), lambda x, u: u - 2 * ca.sqrt(ca.fmax(x, 0)), lambda x, u: u + x * x],
    ids=["dry friction", "a draining tank", "escapes its bounds"],
)
def test_an_awkward_plant_is_not_taken_for_a_stiff_one(rate):
    assert load_project(one_state(rate, step=0.02)).title == "own"


def test_a_project_made_in_python_is_checked_too():
    loops = PidLoops(lambda obs, _: [Loop("x", -obs["x"])], {"kp_x": 1})
    problem = Problem(one_state(lambda x, u: u, step=0.1), hints=(loops,))
    with pytest.raises(BadInput, match=r"controllers\.pid: unknown gain 'kp'"):
        load_project(Project("mine", problem, {"cells": {}, "pid": {"gains": {"kp": 1}}}))
    assert soft_share(train("pid", "pid", problem, preset="quick"), "any") == 1


def test_an_operation_that_cannot_be_emitted_is_named():
    with pytest.raises(BadInput, match="erfinv"):
        one_state(lambda x, u: ca.erfinv(u), step=0.1)


@pytest.mark.parametrize("example", ["buoyant", "towed"])
def test_the_example_vehicles_dock_untuned(example):
    bundle = train("pid", "pid", ROOT / f"examples/{example}.toml")
    assert soft_share(bundle, "rough") >= bundle.task.required["rough"]


@pytest.mark.parametrize(("kind", "preset"), [("cells", "default"), ("apg", "quick")])
def test_the_example_plant_is_solved(kind, preset):
    task = runpy.run_path(ROOT / "examples/hover.py")["task"]
    assert soft_share(train(kind, kind, task, preset=preset), "loaded") >= 0.99


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"safe": [3]}, "safe has u at 3, outside its limits"),
        ({"handover": [-3]}, "handover has u at -3"),
        ({"required": {"any": 99}}, "from 0 to 1, not 99"),
        ({"scenarios": {"any": {"scale": {"mass": (-0.2, 0.2)}}}}, "negative factor"),
        ({"name": "my rov"}, "cannot start a C symbol"),
    ],
)
def test_a_mistake_in_a_task_of_ones_own_is_refused_before_training(changes, cause):
    with pytest.raises(BadInput, match=cause):
        load_project(one_state(lambda x, u: u, 0.01).but(**changes))


def test_pythons_math_in_a_plant_is_named():
    with pytest.raises(BadInput, match="Python's math"):
        one_state(lambda x, u: u + math.sin(x), 0.01)


def test_a_command_that_cannot_be_zero_needs_its_safe_value():
    pulse = Actuator(name="pulse", unit="us", low=1000, high=2000)
    plant = Plant.define([Signal(name="x", low=-5, high=5)], [pulse], lambda x, u, p: [u["pulse"] - 1480])
    task = {"period": 0.1, "timeout": 5, "goal": Goal(spans={"x": (-1, 1)}), "scenarios": {"any": Scenario()}}
    with pytest.raises(BadInput, match="give `safe`"):
        Task.define("own", plant, **task)
    given = Task.define("own", plant, safe=[1480], **task)
    assert [*given.safe, *given.handover, given.hold.function(3), given.stop.function(3)] == [1480] * 4


def test_a_motor_that_never_stops_is_taken_once_the_file_says_so():
    assert project("motor = {low = 5, safe = 5}").problem.task.safe == (5, 0)


@pytest.mark.parametrize(
    "text",
    [
        "vehicle.Z_udot_fade = -3",
        "vehicle.X_uuu = -3",
        "vehicle.x_c = 0.1",
        "vehicle.M_uudq = -3",
        "scenarios.rough.scale.X_u = 2",
        "scenarios.rough.offset.current_y = 0.1",
        "scenarios.rough.noise.y_r = 0.1",
        "scenarios.rough.noise.psi_r = 0.1",
        "scenarios.rough.lag.delta_r = 0.1",
        "controllers.pid.gains.y_d = 1",
        "controllers.pid.gains.kp_yaw = 1",
    ],
)
def test_another_quantity_is_never_offered_as_a_spelling(text):
    with pytest.raises(BadInput, match=r"unknown .*; choose from"):
        project(text)
