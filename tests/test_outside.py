"""Evaluation in a user's own simulator, on a cart whose motion can be worked out by hand."""

import json
import math
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, Goal, Outside, Scenario, evaluate, load_project, replay, run, save
from cart import cart, coasting, controller, damped
from known_designs import in_this_process, project
from shuttle import pilot_of
from support import GENERATED, ROOT, assert_refused, auvdock

ROUGH = Scenario(start={"position": -2, "speed": (0, 1)}, offset={"drift": (0, 0.3)}, noise={"speed": 0.2}, delay=2)


class Cart:
    """The exact solution, for a mass that may not be the model's."""

    def __init__(self, dt=0.05, mass=1.0, spoil=lambda report: report):
        self.dt, self.mass, self.spoil, self.forces = dt, mass, spoil, []

    def reset(self, start, parameters):
        self.position, self.speed, self.drift = start["position"], start["speed"], parameters["drift"]
        return self.report()

    def step(self, cmd):
        self.forces.append(cmd["force"])
        gain = cmd["force"] / self.mass * self.dt
        self.position += (self.speed + self.drift + gain / 2) * self.dt
        self.speed += gain
        return self.report()

    def report(self):
        return self.spoil({"position": self.position, "speed": self.speed})


def bundle(law=damped, scenario=ROUGH, **fields):
    return save(controller(law, cart({"only": scenario}, **fields)), "bundle")


def stiff(position, speed):
    return -2.8 * position - 3 * speed


@pytest.mark.parametrize("dt", [0.05, 0.01])
def test_a_simulator_of_the_same_plant_gives_the_same_runs_with_their_noise_and_delay(dt):
    saved = bundle(stiff)
    inside, outside = evaluate(saved, runs=60), evaluate(saved, runs=60, simulator=Cart(dt))
    assert 5 < inside.soft.count < 55
    for figure in ("soft", "failures", "time", "contact", "travel"):
        assert getattr(outside, figure) == getattr(inside, figure)
    assert (outside.simulator, outside.notes, outside.required, outside.arrivals.missed) == ("Cart", (), None, None)


def test_contact_between_two_steps_is_found_and_the_simulator_is_not_stepped_after_it():
    saved = bundle(coasting, Scenario(start={"position": -2, "speed": 2.9}), period=0.5)
    simulator = Cart(0.5)  # it is at -0.55, and next at 0.9
    result = evaluate(saved, simulator=simulator)
    assert (result.runs, result.docked.count, result.soft.count, result.time.median) == (1, 1, 0, 0.7)
    assert len(simulator.forces) == 2


def test_an_angle_that_the_simulator_wraps_does_not_sweep_through_the_goal():
    task = cart(
        {"only": Scenario(start={"position": 2, "speed": 1})}, goal=Goal(spans={"position": (-1, 1)}), timeout=2
    )
    turning = task.but(observations=(task.observations[0].but(angle=True), task.observations[1]))
    wrapped = Cart(0.1, spoil=lambda report: report | {"position": math.remainder(report["position"], math.tau)})
    result = evaluate(save(controller(coasting, turning), "bundle"), simulator=wrapped)
    assert [failure.cause for failure in result.failures] == ["timed out"]


def test_the_lags_are_the_simulators_own():
    simulator = Cart()
    evaluate(bundle(lambda *_: 1, Scenario(start={"position": -2}, lag={"force": 1}, delay=1)), simulator=simulator)
    assert simulator.forces[:4] == [0, 0, 1, 1]


def test_observations_may_stand_for_the_states():
    class Approach:
        def reset(self):
            self.distance = 1.0
            return self.step({})

        def step(self, cmd):
            self.distance -= 0.03
            return dict.fromkeys(("z_r", "theta_r", "z_dot", "theta_dot", "n"), 0) | {
                "x_r": self.distance,
                "x_dot": 0.15,
            }

    result = evaluate(GENERATED / "auv/pid", runs=2, simulator=Approach)
    assert result.soft.count == 2 and result.contact[0].spread.most == 0.15
    assert result.time.median == pytest.approx((0.97 - 0.316) / 0.15, abs=0.011)
    assert result.notes == ("The starts are the simulator's own.",)


def test_a_missions_sensors_are_ours_unless_the_simulator_gives_readings():
    saved = save(pilot_of(), "bundle")
    assert evaluate(saved, runs=5, simulator=Cart()).time == evaluate(saved, runs=5).time

    def sense(report):
        fix = {"fix": report["position"]} if len(simulator.forces) % 10 == 1 else {}  # in the middle of a period
        return report | {"readings": {"odometer": report["speed"]} | fix}

    simulator = Cart(spoil=sense)
    result = evaluate(saved, runs=1, simulator=simulator, logs="logs")
    fixes = np.genfromtxt(result.logs[0], delimiter=",", names=True)["fix"]
    assert result.soft.count == 1 and np.flatnonzero(np.isfinite(fixes))[:3].tolist() == [1, 6, 11]
    assert replay(saved, result.logs[0], tolerance=0).passed


def test_a_simulator_that_blows_up_fails_the_run():
    simulator = Cart(spoil=lambda report: report | ({"speed": math.nan} if report["position"] > -1 else {}))
    assert [(at.cause, at.count) for at in evaluate(bundle(), runs=3, simulator=simulator).failures] == [
        ("diverged", 3)
    ]


def test_a_long_run_with_a_quick_swing_is_not_taken_for_a_mistake():
    def swing(_):
        phase = 4 * math.pi * simulator.dt * len(simulator.forces)
        return {"position": 0.1 * math.sin(phase) - 2, "speed": 0.4 * math.pi * math.cos(phase)}

    simulator = Cart(spoil=swing)
    assert not evaluate(bundle(scenario=Scenario(start={"position": -2}), timeout=99), simulator=simulator).docked.count


def after_the_start(change):
    return lambda report: report if report["position"] == -2 else change(report)


def own(**attributes):
    return type("Own", (Cart,), attributes)


@pytest.mark.parametrize(
    ("simulator", "cause"),
    [
        (object(), "has no reset"),
        (own(reset=lambda self, state: None), "may take start, parameters, seed, by those names, but not state"),
        (Cart(0.03), r"dt is 0\.03; the controller's period, 0\.1 s"),
        (Cart(spoil=lambda report: list(report.values())), "reset must give a dict of numbers by name, not list"),
        (Cart(spoil=after_the_start(lambda report: None)), "step must give a dict"),
        (Cart(spoil=lambda report: {"position": 0}), "gave no speed"),
        (Cart(spoil=after_the_start(lambda report: {"speed": 0})), "step gave no position"),
        (Cart(spoil=lambda report: report | {"drfit": 0}), "did you mean 'drift'"),
        (Cart(spoil=lambda report: report | {"speed": "fast"}), "'fast' for speed"),
        (Cart(spoil=lambda report: report | {"speed": math.nan}), "reset gave no finite speed"),
        (Cart(spoil=lambda report: report | {"readings": {"sonar": 1}}), "a reading 'sonar'"),
        (Cart(mass=0), r"step, at 0 s with seed 0: ZeroDivisionError: .* \(test_outside.py, line \d+\)"),
        (own(reset=lambda self: sys.exit("no licence")), "reset, with seed 0: SystemExit: no licence"),
        (Cart(spoil=lambda report: report | {"position": report["position"] * 100}), "position out of bounds"),
        (Cart(spoil=lambda report: report | {"speed": report["speed"] / 2}), "position changed by .* imply"),
        (Cart(spoil=lambda report: report | {"drift": -0.3}), "return the current that the simulator really has"),
        (own(step=lambda self, cmd: self.report()), "ever changes"),
        ("sim.py", "given as FILE.py:NAME"),
        ("sim.py:Cart", "there is no simulator at sim.py"),
        ("test_outside:Kart", "has no Kart; it has Cart"),
    ],
)
def test_a_simulator_that_misbehaves_is_refused_with_the_cause(simulator, cause):
    with pytest.raises(BadInput, match=cause):
        evaluate(bundle(), runs=20, simulator=simulator)


def test_the_command_flies_a_projects_simulator_and_opening_the_project_runs_nothing():
    folder = Path(shutil.copytree(ROOT / "examples", "elsewhere"))
    (folder / "talker.py").write_text("from simulator import Vehicle\nopen('ran', 'w').close()\nprint('hello')")
    (folder / "own.toml").write_text('[simulator]\nobject = "talker.py:Vehicle"\nrequired = 0.5\nruns = 8')
    load_project(folder / "own.toml")
    assert not Path("ran").exists()
    result = json.loads(auvdock("evaluate", GENERATED / "auv/pid", "--simulator", folder / "own.toml", "--json").stdout)
    assert (result["simulator"], result["soft"]["count"], result["verdict"]) == ("talker.py:Vehicle", 8, "met")
    (folder / "talker.py").write_text("import numpy\n\nimport missing")
    refused = auvdock("evaluate", GENERATED / "auv/pid", "--simulator", folder / "talker.py:Vehicle")
    assert_refused(refused, "No module named 'missing'", "talker.py, line 3")


@pytest.fixture
def known_designs(monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setattr("auvdock.report.page.pictures", lambda *_: defaultdict(list))


def test_run_judges_readiness_in_the_simulator_and_reports_that_first(known_designs):
    class Headwind(Cart):
        """The laws come to rest at 1.5 and at 1.125 times the drift, and the goal begins at -0.1."""

        def reset(self, start):
            return super().reset(start, {"drift": -0.075}) | {"drift": -0.075}

        def step(self, cmd):
            return super().step(cmd) | {"drift": -0.075}

    outside = Outside(object=Headwind(0.1), required=0.8, runs=30)
    report = run(project("pid", "ddpg", simulator=outside), "out", quick=True)
    assert all(at.hardest.meets_requirement for at in report.controllers)
    assert [at.ready for at in report.controllers] == [False, True]
    assert report.controllers[0].objections == ("0% soft on pushed in Headwind, and the project asks for 80%",)
    assert report.best.outside.verdict == "met" and "in Headwind" in report.best.evidence[0]
    page = Path("out/report.html").read_text()
    assert page.index("In your simulator") < page.index("Which controller to fly")
    assert page.index("soft in Headwind") < page.index("soft on pushed<")


@pytest.mark.parametrize(
    ("outside", "cause"),
    [(Outside(object=Cart(mass=0)), "ZeroDivisionError"), (Outside(object=Cart, required=0.99, runs=50), "too few")],
)
def test_run_tries_the_simulator_before_it_trains(outside, cause, monkeypatch):
    in_this_process(monkeypatch, design=lambda *_: pytest.fail("it trained"))
    with pytest.raises(BadInput, match=cause):
        run(project("pid", simulator=outside), "out", quick=True)


def test_only_a_file_is_taken_from_the_projects_folder():
    found = [Outside(object=name).within(Path("mine")).object for name in ("sim.py:Rov", "sims.pybullet:Rov")]
    assert found == ["mine/sim.py:Rov", "sims.pybullet:Rov"]
