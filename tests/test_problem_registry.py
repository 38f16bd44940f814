"""A vehicle added from outside the package, with settings of its own."""

import importlib
from pathlib import Path

import gymnasium
import pytest

import auvdock
from auvdock import Actuator, BadInput, Goal, Loop, Parameter, PidLoops, Plant, Problem, Record, Scenario, Signal, Task
from auvdock.problems import PROBLEMS


class Hull(Record):
    mass: float = 20.0


class Lander(Record):
    hull: Hull = Hull()
    thrust: float = 30.0


def lander(settings):
    plant = Plant.define(
        [Signal(name="depth", unit="m", low=-3, high=3), Signal(name="speed", unit="m/s", low=-2, high=2)],
        [Actuator(name="force", unit="N", low=-settings.thrust, high=settings.thrust)],
        lambda x, u, p: [x["speed"], (u["force"] - 10 * x["speed"]) / p["mass"]],
        [Parameter(name="mass", value=settings.hull.mass)],
        step=0.05,
    )
    calm = Scenario(start={"depth": (-2, 2)})
    task = Task.define(
        "lander",
        plant,
        period=0.1,
        timeout=15,
        goal=Goal(spans={"depth": (-0.1, 0.1), "speed": (-0.2, 0.2)}),
        scenarios={"calm": calm, "laden": calm.but(scale={"mass": (1, 1.2)})},
        required={"laden": 0.9},
    )
    loops = PidLoops(lambda obs, _: [Loop("z", -obs["depth"], -obs["speed"])], {"kp_z": 60, "ki_z": 0.1, "kd_z": 70})
    return Problem(task, ("pid",), (loops,))


def require_mass(parameters):
    if parameters["mass"] <= 0:
        raise BadInput("it has no mass")


@pytest.fixture(autouse=True)
def _registered():
    importlib.import_module("auvdock.environments")
    auvdock.register_problem("lander", lander, Lander, based_on={"laden": "calm"}, check=require_mass)
    yield
    del PROBLEMS["lander"], gymnasium.registry["auvdock/lander-v0"]


def project(text):
    Path("my.toml").write_text(f'problem = "lander"\n{text}')
    return "my.toml"


def test_it_runs_from_a_project_file_to_the_report():
    report = auvdock.run(project('targets = ["host"]\nthrust = 45\nhull.mass = 26'), "out", quick=True)
    task = auvdock.load("out/lander/pid").task
    assert (task.commands[0].high, task.plant.nominal.tolist()) == (45, [26])
    assert report.passed
    assert "lander_pid" in Path("out/report.html").read_text()


def test_it_is_a_project_by_name_a_file_from_init_and_an_environment():
    assert auvdock.load_project("lander").problem.task.commands[0].high == 30
    assert auvdock.load_project(auvdock.init("lander")).problem.task.name == "lander"
    assert gymnasium.make("auvdock/lander-v0").action_space.high == 30
    assert gymnasium.make_vec("auvdock/lander-v0", 2, project=project("thrust = 9")).single_action_space.high == 9


def test_its_scenarios_and_its_share_follow_the_file():
    task = auvdock.load_project(project('train_on = "calm"\nscenarios.calm.start.depth = [0, 1]')).problem.task
    assert task.scenarios["laden"] == Scenario(start={"depth": (0, 1)}, scale={"mass": (1, 1.2)})
    assert task.required == {"calm": 0.9}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("thurst = 3", "did you mean 'thrust'"),
        ("hull.mass = 'heavy'", "hull.mass: Input should be a valid number"),
        ("dock.distance = 3", "'dock' is a setting of auv, auv3d, .*not of lander"),
        ("scenarios.laden.offset.mass = [-30, 0]", "scenario laden: it has no mass"),
    ],
)
def test_a_mistake_in_its_settings_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        auvdock.load_project(project(text))


@pytest.mark.parametrize(
    ("name", "settings", "cause"), [("auv", None, "already"), ("my rov", None, "C symbol"), ("rov2", dict, "Record")]
)
def test_a_registration_that_cannot_work_is_refused(name, settings, cause):
    with pytest.raises(BadInput, match=cause):
        auvdock.register_problem(name, lander, settings)
