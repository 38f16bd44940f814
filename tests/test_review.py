"""Margins, sensitivity, the envelope and energy, against answers that are worked out by hand."""

import json
import math

import casadi as ca
import numpy as np
import pytest
from scipy.linalg import expm

from auvdock import (
    Actuator,
    BadInput,
    Controller,
    Formula,
    Goal,
    Limit,
    Parameter,
    Plant,
    Scenario,
    Signal,
    Task,
    energy,
    envelope,
    load,
    margins,
    save,
    sensitivity,
)
from auvdock.assess.campaign import simulator
from auvdock.core.scenario import Polar
from auvdock.problems.marine.fittings import wrench
from auvdock.problems.rov import bluerov2
from auvdock.report.review import margins_table
from auvdock.simulation.perturbation import Perturbation
from cart import cart, coasting, controller
from support import GENERATED, assert_refused, auvdock

STATES = [Signal(name="position", low=-9, high=9), Signal(name="speed", low=-9, high=9)]
FORCE = Actuator(name="force", low=-500, high=500)
START = {"position": -2.1}  # 2 from the goal, so a steady force of 1 arrives after 2 s, at a speed of 2


def sled(timeout=9.0, limit=9.0, **scenario):
    """Its mass is 1 in two parts. `colour` does nothing."""
    parameters = [Parameter(name=name, value=value) for name, value in {"hull": 0.8, "load": 0.2, "colour": 3}.items()]
    plant = Plant.define(
        STATES, [FORCE], lambda x, u, p: [x["speed"], u["force"] / (p["hull"] + p["load"])], parameters
    )
    task = Task.define(
        "sled",
        plant,
        period=0.1,
        timeout=timeout,
        goal=Goal(spans={"position": (-0.1, 0.1)}),
        soft=[Limit(name="speed", observations=["speed"], most=limit)],
        scenarios={"only": Scenario(start=START, **scenario)},
    )
    return save(controller(lambda position, speed: 1, task), "sled")


def bracket(margin):
    return margin.holds, margin.lost


def test_margins_bracket_those_of_a_steady_push():
    """With gain g and delay d it arrives after d + 2 / sqrt(g), at 2 sqrt(g): so g is from 0.59 to 1.69."""
    found = margins(sled(timeout=2.7, limit=2.6, delay=1))
    (gain,) = found.gains
    assert (bracket(gain.lower), bracket(gain.upper)) == ((0.65, 0.5), (1.5, 2))
    assert margins(sled(timeout=2.55, limit=2.6, delay=1)).delay.holds == 0.4
    assert margins(sled(timeout=2.13, limit=2.6)).delay.holds == 0.1
    assert found.nominal.runs == 1 and found.required == 0.99


def test_margins_of_a_linear_loop_bracket_its_limits_of_stability():
    """An inverted pendulum under PD control, which reaches a small goal only if the sampled loop is stable."""
    period, kp, kd = 0.1, 2.4, 4.5
    hold = expm(period * np.array([[0, 1, 0], [1, 0, 1], [0, 0, 0]]))[:2]

    def is_stable(gain=1, seconds=0):
        """Its commands wait two periods, and the `seconds` more."""
        whole, part = divmod(2 + round(seconds / period, 6), 1)
        size = 2 + int(whole) + 1
        loop = np.eye(size, k=-1)
        loop[:3] = 0
        loop[:2, :2], loop[2, :2] = hold[:, :2], (-kp, -kd)
        loop[:2, -2:] = gain * np.outer(hold[:, 2], (1 - part, part))
        return np.abs(np.linalg.eigvals(loop)).max() < 1

    plant = Plant.define(STATES, [FORCE], lambda x, u, p: [x["speed"], x["position"] + u["force"]])
    goal, late = (
        Goal(spans=dict.fromkeys(("position", "speed"), (-0.01, 0.01))),
        Scenario(start={"position": 1}, delay=2),
    )
    task = Task.define("pendulum", plant, period=period, timeout=300, goal=goal, scenarios={"late": late})
    found = margins(save(controller(lambda position, speed: -kp * position - kd * speed, task), "pendulum"))
    (gain,) = found.gains
    for margin in (gain.lower, gain.upper):
        assert is_stable(gain=margin.holds) and not is_stable(gain=margin.lost)
    assert is_stable(seconds=found.delay.holds) and not is_stable(seconds=found.delay.lost)
    assert (gain.lower.lost, gain.upper.lost) == (0.35, 1.5)


def test_a_margin_beyond_the_range_tried_is_said_to_be_so_and_a_failing_controller_has_none():
    found = margins(sled())
    assert bracket(found.gains[0].upper) == (4, None) and bracket(found.delay) == (1.6, None)
    assert margins_table(found)[1][0] == [
        "gain of force",
        "0.25x",
        "beyond the range tried",
        "4x",
        "beyond the range tried",
    ]
    failing = margins(sled(timeout=1))
    assert (failing.gains, failing.delay, failing.nominal.count) == ((), None, 0)


def test_a_gain_acts_after_the_limits_and_only_on_its_own_actuator():
    inputs = FORCE.but(low=-1, high=1), Actuator(name="horn", low=0, high=1)
    plant = Plant.define(STATES, inputs, lambda x, u, p: [x["speed"], u["force"]])
    soft = [Limit(name="speed", observations=["speed"], most=2.6)]
    goal, scenarios = Goal(spans={"position": (-0.1, 0.1)}), {"only": Scenario(start=START)}
    task = Task.define("sled", plant, period=0.1, timeout=9, goal=goal, soft=soft, scenarios=scenarios)
    law = Formula.trace({"obs": ca.SX.sym("obs", 2)}, {"cmd": [5, 1]})
    found = margins(save(Controller.for_task(task, "pid", {"law": law}), "horned"))
    assert {gain.actuators: gain.upper.lost for gain in found.gains} == {
        ("force",): 2,
        ("horn",): None,
        ("force", "horn"): 2,
    }


@pytest.mark.parametrize("name", ["auv/pid", "rov/pid"])
def test_a_run_that_is_not_perturbed_flies_as_it_does_alone(name):
    bundle = load(GENERATED / name)
    task, command = bundle.task, bundle.task.commands[0].name
    alone = simulator(task).fly(bundle.pilot(), "rough", range(8))
    later = simulator(task).fly(bundle.pilot(), task.scenario("rough").but(delay=2), range(8))
    cases = [Perturbation(), Perturbation(delay=1), Perturbation(lag={command: 0.3})]
    together = (
        simulator(task).fly(bundle.pilot(), "rough", [*range(8)] * 3, perturbations=cases).final.reshape(3, 8, -1)
    )
    assert together[0] == pytest.approx(alone.final, abs=1e-3) and together[1] == pytest.approx(later.final, abs=1e-3)
    assert together[2] != pytest.approx(alone.final, abs=1e-3)


def test_sensitivity_finds_the_losses_that_follow_from_the_mass_and_the_lag():
    """It is late with a mass above (2.11 / 2)^2, or a lag above about 0.113 s, and too fast below (2 / 2.2)^2."""
    found = sensitivity(sled(timeout=2.11, limit=2.2), runs=1000)

    def share(factor):
        """Of the runs, beyond this factor."""
        return max(0, (1 - abs(math.log2(factor))) / 2)

    heavy, light = (2.11 / 2) ** 2, (2 / 2.2) ** 2
    effects = {effect.name: effect for effect in found.effects}
    for name, loss in {
        "hull": share((heavy - 0.2) / 0.8) + share((light - 0.2) / 0.8),
        "lag of force": 1 - 0.113 / 0.2,
        "load": share((heavy - 0.8) / 0.2),
    }.items():
        assert effects[name].interval[0] < loss < effects[name].interval[1] < effects[name].interval[0] + 0.09
    assert [(effect.name, effect.rank) for effect in found.effects] == [
        ("hull", 1), ("lag of force", 2), ("load", 3), ("colour", None)
    ]  # fmt: skip
    assert effects["hull"].too_low == pytest.approx(share((light - 0.2) / 0.8), abs=0.04)
    assert (effects["load"].too_low, effects["colour"].loss) == (0, 0)


def test_luck_is_not_ranked():
    """Each parameter only deals the outcome anew, so many runs change, as often for the better as for the worse."""
    dice = [Parameter(name=f"die{at}", value=1 + at) for at in range(20)]
    plant = Plant.define(
        STATES, [FORCE], lambda x, u, p: [x["speed"], 1 + 0.5 * ca.sin(1000 * sum(p.values())) + 0 * u["force"]], dice
    )
    goal, scenario = Goal(spans={"position": (-0.1, 0.1)}), Scenario(start=START, scale={"die0": (0.5, 2)})
    task = Task.define("dice", plant, period=0.1, timeout=2, goal=goal, scenarios={"only": scenario})
    found = sensitivity(save(controller(coasting, task), "dice"), runs=200)
    assert 0.4 < found.nominal.value < 0.6 and found.effects[0].loss > 0 and found.ranked == []


def test_the_envelope_of_a_drifting_puck_is_where_the_current_carries_it_into_the_goal():
    """It goes at 1 along x, to a disc of radius 1 that is 4 away, and has 6 s."""
    states = [Signal(name=name, low=-20, high=20) for name in "xy"]
    currents = [Parameter(name=f"current_{axis}", value=0, unit="m/s") for axis in "yx"]
    plant = Plant.define(states, [FORCE], lambda x, u, p: [u["force"] + p["current_x"], p["current_y"]], currents)
    around = Scenario(start={"x": -4}, polar={"current": Polar(of=("current_x", "current_y"), length=(0, 0.4))})
    goal = Goal(spans=dict.fromkeys("xy", (-1, 1)), shape="ball")
    task = Task.define("puck", plant, period=0.1, timeout=6.3, goal=goal, scenarios={"around": around})
    found = envelope(save(controller(lambda x, y: 1, task), "puck"), runs=2)
    assert found.speeds == pytest.approx(np.linspace(0, 0.8, 9)) and np.hypot(
        *np.transpose(found.design)
    ) == pytest.approx(0.4)
    for ray in found.rays:
        velocities = 1 + np.array(found.speeds) * np.exp(1j * np.radians(ray.direction))
        arrives = np.abs(np.outer(velocities, np.linspace(0, 6.3, 631)) - 4).min(axis=1) <= 1
        assert [share.value for share in ray.soft] == arrives.tolist()
    assert {ray.direction: ray.holds for ray in found.rays[::3]} == {0: 0.8, 90: 0.2, 180: 0.5, 270: 0.2}


def test_a_plant_has_only_the_envelope_and_the_energy_that_mean_something():
    bundle = save(controller(coasting, cart()), "cart")
    found = envelope(bundle, "drifting", runs=5)
    assert [ray.direction for ray in found.rays] == [0, 180] and {x for x, _ in found.design} == {-0.03, 0}
    assert energy(bundle) is None and envelope(sled()) is None
    with pytest.raises(BadInput, match="from 1 to 100,000 runs"):
        margins(bundle, runs=0)


def test_the_energy_of_a_propeller_is_its_thrust_times_its_speed():
    bundle = load(GENERATED / "auv/pid")
    flights = simulator(bundle.task).fly(bundle.pilot(), "paper", [0], record=True)
    surge, n = flights.history.state[:, 0, [3, 6]].T
    thrust, found = 0.9 * 6.279e-4 * n**2, energy(bundle, "paper")
    assert found.work.median == pytest.approx(np.trapezoid(thrust * np.abs(surge), dx=0.2), rel=0.01)
    assert found.impulse.median == pytest.approx(np.trapezoid(thrust, dx=0.2), rel=0.01)
    assert found.power.median == pytest.approx(found.work.median / flights.time[0], rel=1e-3)


def test_the_energy_of_thrusters_follows_from_where_they_are():
    bundle = load(GENERATED / "rov/pid")
    history = simulator(bundle.task).fly(bundle.pilot(), "wide", [0], record=True).history
    places = np.array([wrench(each.position, each.direction) for each in bluerov2.thrusters().values()])
    thrust, work, impulse = np.zeros(8), 0, 0
    for cmd, state in zip(history.cmd[:-1, 0], history.state[1:, 0], strict=True):
        thrust += (1 - math.exp(-1)) * (cmd - thrust)  # the lag is one period
        work, impulse = work + 0.1 * np.abs(thrust * (places @ state[6:])).sum(), impulse + 0.1 * np.abs(thrust).sum()
    found = energy(bundle, "wide", runs=1)
    assert (found.work.median, found.impulse.median) == pytest.approx((work, impulse), rel=0.01)


def test_the_command_gives_the_review_as_tables_and_as_json():
    arguments = "evaluate", GENERATED / "auv/pid", "--scenario", "paper", "--runs", 40, "--review"
    review = json.loads(auvdock(*arguments, "--json").stdout)["review"]
    assert {"X_udot", "lag of delta_s"} <= {effect["name"] for effect in review["sensitivity"]["effects"]}
    text = auvdock(*arguments).stdout
    assert (
        "gain of delta_s" in text and "towards, deg" in text and f"{review['energy']['work']['median']:.3g} J" in text
    )
    assert_refused(auvdock("evaluate", GENERATED / "auv/pid", "--runs", 10**6, "--review"), "100,000 runs")
