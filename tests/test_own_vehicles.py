"""Vehicles that are not the REMUS, from a project file or from a user's own equations."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, docking, load_project, train
from auvdock.core.signal import names
from auvdock.design import design
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot
from support import ROOT

HULL = 'problem = "auv3d"\nhull = {mass = 52, length = 1.9, diameter = 0.22}\n'
BARE = 'estimates = "none"\n[vehicle]\nm = 30\nI_yy = 3\nX_uu = -4\nT_nn = 0.002\ntau_n = 1\nM_uuds = -5\n'
X_TAIL = "\n".join(
    f"surfaces.fin{at} = {{position = [-0.8, {0.1 * y}, {0.1 * z}], lift = [0, {z}, {-y}], area = 0.01, stall = 0.3,"
    f" deflection = {{delta_s = {0.7 * y}, delta_r = {0.7 * z}}}}}"
    for at, (y, z) in enumerate([(1, 1), (1, -1), (-1, 1), (-1, -1)])
)
EXAMPLE = runpy.run_path(ROOT / "examples/own_vehicle.py")


def project(text):
    Path("my.toml").write_text(text)
    return load_project("my.toml")


def coefficients(problem):
    return {parameter.name: parameter.value for parameter in problem.task.plant.parameters}


def own(problem="auv3d", plant=EXAMPLE["plant"], **changes):
    return docking(plant, problem, **{key: EXAMPLE[key] for key in ("names", "uncertain")} | changes)


def test_a_hull_takes_nothing_from_the_remus_and_lists_every_estimate():
    loaded, remus = project(HULL + "vehicle.X_uu = -5"), coefficients(built_in("auv3d"))
    c = {name: value for name, value in coefficients(loaded.problem).items() if value}
    assert [name for name in c if c[name] == remus.get(name)] == []
    assert [name for name in c if f" {name} = " not in loaded.notes[0]] == ["m", "X_uu", "length"]
    assert "motor's limit is a guess" in loaded.notes[-1]


@pytest.mark.parametrize("text", [HULL, BARE + "X_u = -3\nX_u_fade = 1\nT_un = -0.05", "vehicle.X_u = -2.5"])
def test_a_run_starts_in_steady_flight(text):
    task = project(text).problem.task
    rates = task.plant.rates.function(task.start, task.handover, task.plant.nominal).full()[:, 0]
    assert rates[0] > 0.2
    assert rates[1:] == pytest.approx(0, abs=1e-10)


def test_linear_damping_adds_to_the_remus_and_can_be_scaled():
    task = project("vehicle.X_u = -2.5").problem.task
    u, n = (task.start[names(task.plant.states).index(name)] for name in "un")
    assert 2.5 * u + 2.972 * u * u == pytest.approx(0.9 * 6.279e-4 * n * n)
    assert task.scenario("rough").scale["X_u"] == (0.8, 1.2)


def test_given_figures_replace_the_estimates_that_they_overlap():
    c = coefficients(project(HULL + "vehicle = {Y_vv = -200, M_uuds = -8}").problem)
    assert ("Y_strip" in c, "N_rr" in c, "Z_strip" in c) == (False, True, True)
    assert c["Z_uuds"] == pytest.approx(8 / c["x_fins"])
    assert {"Z_uuds", "N_uudr"}.isdisjoint(coefficients(project(HULL + X_TAIL).problem))


def test_the_header_says_which_way_a_fin_turns():
    rudders = [project(f"{HULL}vehicle.N_uudr = {moment}").problem.task.commands[2] for moment in (-9, 9)]
    assert [rudder.meaning.split()[-1] for rudder in rudders] == ["port", "starboard"]


def test_further_fins_and_thrusters_are_further_commands_which_rest():
    bow = "surfaces.bow = {position = [0.6, 0, 0], lift = [0, 0, 1], area = 0.01, deflection.delta_b = 1}\n"
    tunnel = "thrusters.tunnel = {position = [0.5, 0, 0], direction = [0, 1, 0], table = [[1100, -9], [1900, 9]]}"
    problem = project(HULL + bow + tunnel).problem
    assert names(problem.task.commands) == ["n_c", "delta_s", "delta_r", "delta_b", "tunnel"]
    pilot = ReferencePilot(design(problem, "pid", changes={"rounds": 0}))
    pilot.reset(np.array([problem.task.handover]))
    assert pilot.step(np.ones((1, 13)))[0][0, 3:] == pytest.approx([0, 1500])
    assert problem.task.safe[3:] == (0, 1500)


@pytest.mark.parametrize(
    "problem",
    [
        lambda: project(HULL + "dock.speed_limit = 0.4\n" + X_TAIL).problem,
        lambda: project(HULL.replace("3d", "") + "vehicle.M_uuds = 9").problem,
        lambda: EXAMPLE["problem"],
    ],
    ids=["an X tail", "a sternplane that climbs", "equations of one's own"],
)
def test_a_pid_docks_it_untuned(problem):
    bundle = train("pid", "pid", problem(), preset="quick")
    assert Simulator(bundle.task).fly(bundle.pilot(), "wide", range(300)).soft.mean() >= 0.95


def test_the_remus_as_a_plant_of_ones_own_gets_the_built_in_task():
    ours = built_in("auv3d").task
    for name in ("auv", "auv3d"):
        task, usual = docking(ours.plant, name, uncertain=["X_uu"]).task, built_in(name).task
        assert (task.observations, task.goal, task.soft, task.commands) == (
            (usual.observations, usual.goal, usual.soft, usual.commands)
        )
        assert task.start == pytest.approx(usual.start)
        assert task.scenario("rough").offset == usual.scenario("rough").offset


def test_a_plant_with_no_current_gets_one_and_the_missions_sensors_see_it():
    task = own("auv_sea", sensors={"camera": False}).task
    assert names(task.commands) == ["throttle", "delta_s", "delta_r"]
    assert list(task.sensors) == ["usbl", "dvl", "attitude", "gyro", "depth"]
    param = [0.2 if parameter.name == "current_y" else parameter.value for parameter in task.plant.parameters]
    reading, _ = task.sensors["dvl"].measure.function(task.start, param, [])
    assert reading.full()[:, 0] == pytest.approx([(0.4 * 25 / 7) ** 0.5, 0.2, 0])


def with_inputs(**changes):
    return EXAMPLE["plant"].but(inputs=[command.but(**changes) for command in EXAMPLE["plant"].inputs])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"names": {"delta_s": "elevator", "delta_r": "rudder"}}, "needs the states x, y, z"),
        ({"names": {}}, "needs a sternplane called delta_s"),
        ({"names": EXAMPLE["names"] | {"x": "east", "y": "north"}}, "the rate of x does not follow"),
        ({"names": EXAMPLE["names"] | {"delta_s": "rudder", "delta_r": "elevator"}}, "delta_s turns nothing"),
        ({"uncertain": ["darg"]}, "did you mean 'drag'"),
        ({"motor": {"high": 2}}, "unknown setting for a plant of your own: 'motor'"),
        ({"cruise": 3}, "outside its limits"),
        ({"plant": with_inputs(low=1100, high=1900)}, "take a pulse width's neutral off it"),
    ],
)
def test_a_plant_that_does_not_fit_is_refused_with_the_cause(changes, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        own(**changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hull = {mass = 31, length = 1600, diameter = 190}", "are in metres"),
        ("hull = {mass = 31, length = 0.19, diameter = 1.6}", "no torpedo's"),
        (HULL + "vehicle.m = 40", "hull.mass is 52 but m is 40"),
        (HULL + "motor.high = 1500", "1500 rpm is 157.1 rad/s"),
        (HULL + 'motor.command = "torque"', "needs J_m and K_n"),
        (HULL + "vehicle.X_wq = -30", 'set coriolis = "listed"'),
        (HULL + "vehicle.Z_wu = -30", "are the same term"),
        (HULL + "vehicle.Y_v_fade = 3", "Y_v_fade needs Y_v"),
        (HULL + "vehicle.ds_stall = 15", "for 15 degrees write 0.262"),
        (HULL + X_TAIL.replace("0.3", "15"), "for 15 degrees write 0.262"),
        (HULL + X_TAIL + "\nvehicle.fin0_lift = -3", "fin0_lift cannot be negative"),
        (HULL + "thrusters.a = {position = [500, 0, 0], direction = [0, 1, 0], high = 9}", "in metres"),
        (
            HULL + "thrusters.a = {position = [0, 0, 0], direction = [0, 1, 0], table = [[2, 1], [1, 0]]}",
            "commands rise",
        ),
        (BARE.replace("I_yy", "#"), "needs I_yy"),
        (BARE.replace("tau_n", "#"), "needs tau_n"),
        (BARE.replace("M_uuds", "#"), "there is no sternplane"),
    ],
)
def test_a_mistake_in_a_vehicle_gets_its_cause(text, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        project(text)
