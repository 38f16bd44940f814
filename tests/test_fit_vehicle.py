"""Fitting a vehicle from its hull: to our own model, whose truth is known, and to a simulator of another form."""

from functools import cache
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

import auvdock
from auvdock import BadInput
from other_vehicles import COLUMNS, Heavy, project_of, sea_trial, write_trial
from own_trials import HULL, OwnVehicle
from support import GENERATED


@cache
def heavy_trial():
    return np.array(sea_trial(Heavy(), Heavy.top, seed=5, seconds=300))


def test_two_logs_with_gaps_and_outliers_give_the_truth_and_each_its_current():
    vehicle, rng, currents = OwnVehicle(seed=1), np.random.default_rng(0), [(0.25, -0.1), (-0.05, 0.3)]
    logs = []
    for seed, current in enumerate(currents):
        rows = np.array(sea_trial(vehicle, 160, seed, seconds=200, current=current))
        rows[rng.random(len(rows)) < 0.03, 8:11] += 2  # the DVL is wild, and loses lock
        rows[400:450, 8:11] = np.nan
        logs.append(write_trial(Path(f"{seed}.csv"), np.delete(rows, np.r_[600:650], axis=0)))
    Path("mine.toml").write_text(HULL)
    result = auvdock.fit("mine.toml", logs, "fitted.toml")

    own = [one for one in result.estimates if one.log is None]
    assert np.mean([one.interval[0] <= vehicle.truth.get(one.name, 0) <= one.interval[1] for one in own]) >= 0.9
    for name in ("fins.lag", "tau_n"):
        assert result[name].value == pytest.approx(vehicle.truth[name], abs=0.02)
    level = [one.value for one in result.estimates if one.name in ("current_x", "current_y")]
    assert level == pytest.approx(np.transpose(currents).ravel(), abs=0.01)
    assert {"ds_stall", "X_vv", "M_q"} <= set(result.left_out)
    assert "m" in result.given
    assert "force over inertia" in result["X_udot"].advice

    task = auvdock.load_project("fitted.toml").problem.task
    assert {one.name: one.value for one in task.plant.parameters}["T_nn"] == pytest.approx(result["T_nn"].value, 1e-4)
    assert 0.9 < task.scenario("rough").scale["T_nn"][0] < 1
    assert task.scenario("rough").offset["W_minus_B"] == (-1, 1)
    assert np.subtract(result["W_minus_B"].spread, result["W_minus_B"].value) == pytest.approx([-1, 1], abs=1e-3)
    assert "# as weighed" in Path("fitted.toml").read_text()


def test_a_drag_that_fades_is_found_and_a_current_beyond_the_missions_is_named():
    vehicle = OwnVehicle(HULL + "[vehicle]\nX_u = -3\nX_u_fade = 4", spread=0)
    log = write_trial(Path("trial.csv"), sea_trial(vehicle, 160, 0, seconds=120, current=(0.1, 0.45)))
    Path("mine.toml").write_text(HULL.replace("auv3d", "auv_sea").replace("160", "120"))
    result = auvdock.fit("mine.toml", log)
    for name in ("X_u", "X_u_fade"):
        assert result[name].interval[0] < vehicle.truth[name] < result[name].interval[1]
    assert "sea draws 0.3 m/s at most" in " ".join(result.notes)
    assert "keep to the project's limits, -120 to 120" in " ".join(result.notes)


def test_a_log_of_speeds_is_not_taken_for_torques():
    with pytest.raises(BadInput, match='set command = "speed"'):
        auvdock.fit("auv3d", write_trial(Path("heavy.csv"), heavy_trial()[:100]))


def test_a_hull_and_a_log_give_a_controller_that_docks_in_another_simulator():
    Path("heavy.toml").write_text(project_of(Heavy))
    result = auvdock.fit("heavy.toml", write_trial(Path("heavy.csv"), heavy_trial()))
    assert result["ds_stalled"].interval[1] < 0.7
    bundle = auvdock.train("apg", "apg", result.project, settings={"steps": 60_000, "refinements": 250})
    assert auvdock.evaluate(bundle, runs=40, simulator=Heavy).soft.value >= 0.9


@pytest.mark.parametrize(
    ("names", "change", "cause"),
    [
        ("delta_r", np.negative, "delta_r has the opposite sign"),
        ("delta_r", np.zeros_like, "delta_r hardly moves"),
        ("delta_s", np.degrees, "delta_s"),
        ("n_c", lambda speed: 9.549 * speed, "n_c"),
        ("n", lambda speed: 9.549 * speed, "n is 9.5"),
        ("depth", np.negative, "depth changes by -.* wrong sign"),
        ("r", np.negative, "psi changes by -.* wrong sign"),
        ("dvl_u dvl_v dvl_w", lambda speed: 1.944 * speed, "depth changes by 0.5.* wrong unit"),
        ("n_c delta_s delta_r", lambda commands: np.roll(commands, -15, axis=0), r"out of step.* 3(\.\d)? s after"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_column_is_refused_by_name(names, change, cause):
    rows, columns = heavy_trial().copy(), [COLUMNS.index(name) for name in names.split()]
    rows[:, columns] = change(rows[:, columns])
    Path("heavy.toml").write_text(project_of(Heavy))
    with pytest.raises(BadInput, match=cause):
        auvdock.fit("heavy.toml", write_trial(Path("heavy.csv"), rows[:600]))


def test_an_rov_shows_its_weak_thruster():
    plant, rng = auvdock.load_project("rov").problem.task.plant, np.random.default_rng(0)
    weak, (x, u, _) = plant.inputs[2].name, plant.symbols()
    truth = plant.with_values({f"{weak}_gain": 0.6}, {}).nominal
    fly = ca.Function("step", [x, u], [plant.rk4(x, u, truth, 0.02)]).mapaccum(6000)
    commands = np.repeat(rng.uniform(-1, 1, (8, 120)) * np.repeat([[10], [4]], 4, axis=0), 50, axis=1)
    states = np.hstack([np.zeros((12, 1)), fly(np.zeros(12), commands).full()])[2:, :-1:5]
    rows = np.vstack([np.arange(1200) / 10, commands[:, ::5], states + rng.normal(0, 0.01, states.shape)])
    columns = ["time", *(command.name for command in plant.inputs), *COLUMNS[4:-1]]
    result = auvdock.fit("rov", write_trial(Path("rov.csv"), rows.T, columns), "fitted.toml")
    gains = {command.name: result[f"{command.name}_gain"].value for command in plant.inputs[:4]}
    assert gains[weak] / np.median(list(gains.values())) == pytest.approx(0.6, abs=0.03)
    assert max(command.lag for command in auvdock.load_project("fitted.toml").problem.task.commands) < 0.03


def test_the_papers_planar_vehicle_is_fitted_to_the_logs_that_evaluate_writes():
    auvdock.evaluate(GENERATED / "auv/ddpg", scenario="wide", runs=8, logs="logs")
    Path("mine.toml").write_text("[vehicle]\nX_uu = -4\nM_uuds = -4.5\n")
    result = auvdock.fit("mine.toml", sorted(Path("logs").glob("*.csv")), keep=["T_nn"])
    truth = {one.name: one.value for one in auvdock.load_project("auv").problem.task.plant.parameters}
    assert result["M_uuds"].value == pytest.approx(truth["M_uuds"], rel=0.1)
