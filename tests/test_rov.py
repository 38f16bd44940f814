"""The ROV comes to its station, and its C then holds it there."""

import re
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from auvdock import BadInput, evaluate, init, load, load_project, train
from auvdock.assess.statistics import Share
from auvdock.design.allocation import allocation_of
from auvdock.problems import built_in
from auvdock.problems.rov.bluerov2 import THRUSTERS
from auvdock.simulation.loop import Simulator
from support import CHECKED_IN, GENERATED

ROV = built_in("rov")


def project(text):
    Path("my.toml").write_text(text)
    return load_project("my.toml")


def accelerations(commands, velocity=(0,) * 6):
    plant = ROV.task.plant
    return plant.rates.function([0] * 6 + [*velocity], commands, plant.nominal).full()[6:, 0]


def test_the_model_has_the_published_figures():
    ahead = accelerations([30] * 4 + [0] * 4, [0.5, 0, 0, 0, 0, 0])
    thrust = 4 * 30 / 2**0.5
    assert ahead == pytest.approx(
        [(thrust - 13.7 / 2 - 141 / 4) / 19.86, 0, 0.98 / 32.18, 0, thrust * 0.085 / 0.365, 0]
    )


@pytest.mark.parametrize("size", [1, 50])
def test_allocation_gives_the_moments_and_the_direction_of_the_force_within_the_limits(size):
    masses = np.array([19.86, 20.62, 32.18, 0.449, 0.365, 0.592])
    for wanted in np.random.default_rng(0).uniform(-1, 1, (20, 6)) * [*[10 * size] * 3, 2, 2, 2]:
        commands = ca.evalf(allocation_of(ROV).commands(ca.SX(wanted))).full()[:, 0]
        got = (accelerations(commands) - accelerations([0] * 8)) * masses
        share = got[0] / wanted[0]
        assert got == pytest.approx([*share * wanted[:3], *wanted[3:]], abs=1e-5)
        assert np.abs(commands).max() == pytest.approx(30) if size > 1 else share == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in CHECKED_IN if name.startswith("rov/")])
def test_the_checked_in_c_arrives_softly_and_holds_its_station(name):
    flights = Simulator(ROV.task).fly(load(GENERATED / name).pilot(), "rough", range(600), hold=True)
    assert Share.of(int(flights.soft.sum()), 600).interval[1] >= 0.995
    assert 0.3 < np.nanmedian(flights.off_station) < 0.85
    assert not flights.missed_arrival.any()


def test_a_keeper_that_ignores_the_load_is_swept_off_station_and_evaluate_says_so():
    station = ROV.task.station
    law = station.keeper.stages["station"]
    unloaded = law.but(nodes=["const 0.0" if node.startswith("input next_load") else node for node in law.nodes])
    keeper = station.keeper.but(stages=station.keeper.stages | {"station": unloaded})
    problem = replace(ROV, task=ROV.task.but(station=station.but(keeper=keeper, seconds=10)))
    found = evaluate(train("pid", "pid", problem), runs=100)
    assert "drifted off station" in [failure.cause for failure in found.failures]
    assert found.soft.value < 0.7


def test_a_fresh_file_is_the_built_in_problem_with_or_without_its_commented_lines():
    text = init("rov").read_text()
    for variant in (text, re.sub(r"^# (?=\[|[\w.]+ = )", "", text, flags=re.MULTILINE)):
        loaded = project(variant)
        assert (loaded.problem.task.plant, loaded.problem.task.station) == (ROV.task.plant, ROV.task.station)
        assert (loaded.problem.task.scenarios, loaded.notes) == (ROV.task.scenarios, [])


def test_six_thrusters_that_take_pulse_widths_hold_a_station_too():
    table = {"high": None, "table": [[1100, -28], [1470, 0], [1530, 0], [1900, 36]]}
    level = {name: place | table for name, place in THRUSTERS.items() if name.startswith("level")}
    level = {name: place | {"position": (*place["position"][:2], 0)} for name, place in level.items()}
    upright = {f"up{y}": {"position": (0, 0.22 * y - 0.11, 0), "direction": (0, 0, -1)} | table for y in (0, 1)}
    problem = built_in("rov", thrusters=level | upright, vehicle={"z_b": -0.08}, station={"seconds": 10})
    assert [effort.name for effort in allocation_of(problem).efforts] == ["surge", "sway", "heave", "roll", "yaw"]
    assert problem.task.safe == pytest.approx([1500] * 6)
    assert evaluate(train("pid", "pid", problem), runs=200).soft.value >= 0.95


def test_what_stays_the_bluerov2s_is_listed():
    left, thrusters = project('problem = "rov"\nvehicle.m = 15').notes
    assert ("X_uu = -141" in left, " m = " in left, thrusters) == (
        True,
        False,
        "The thrusters are the BlueROV2 Heavy's.",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("thrusters.a = {position = [0, 0, 0], direction = [1, 0, 0], high = 9}", "cannot drive sway"),
        ("thrusters.a = {position = [0, 0, 0], direction = [1, 0, 0], high = 9, low = 0}", "push both ways"),
        ("thrusters.a = {position = [0, 0, 0], direction = [1, 0, 0]}", "needs `high`"),
        ("vehicle.W_minus_B = 132", "too little for W_minus_B = 132"),
        ("vehicle.X_udot = 6.36", "added masses are negative here"),
        ("vehicle.Y_vv = 217", "Y_vv is a drag"),
        ("station.radius = 0.15", "the tolerance must be above that"),
        ('estimates = "none"', "[thrusters.NAME]"),
    ],
)
def test_a_mistake_gets_its_cause(text, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        project(f'problem = "rov"\n{text}')
