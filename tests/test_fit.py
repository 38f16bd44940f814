"""Fitting any plant: its estimates, their honesty, the project that is written, and what is refused."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import cont2discrete, dlsim

import auvdock
import support
from auvdock import BadInput
from auvdock.core.tables import merged
from auvdock.fitting.commands import Command
from auvdock.fitting.editing import Editor
from other_vehicles import write_trial
from own_trials import WINCH_COLUMNS, WINCH_TRUTH, winch, winch_trial

WINCH = winch()


def fit(*trials, task=WINCH, **options):
    logs = [write_trial(Path(f"trial{at}.csv"), rows, WINCH_COLUMNS) for at, rows in enumerate(trials)]
    return auvdock.fit(task, logs, **options)


def assert_true(result, within=0.03):
    assert {name: result[name].value for name in ("mass", "drag")} == pytest.approx({"mass": 130, "drag": 70}, within)
    assert result["lags.force"].value == pytest.approx(0.15, abs=0.04)


def width(span):
    return span[1] - span[0]


def test_a_lag_has_its_exact_means():
    command, edges = Command.of(np.array([0.0, 1, 1.5, 2]), np.array([0.0, 1, 1, -1])), np.array([0.5, 1.25, 3])
    times = np.arange(0.5, 3, 1e-5) + 5e-6
    response = sum(size * (1 - np.exp(-np.maximum(times - at, 0) / 0.3)) for at, size in ((1, 1), (2, -2)))
    assert command.means(edges, 0.3) == pytest.approx([response[:75_000].mean(), response[75_000:].mean()], abs=1e-6)


def test_the_fitted_project_has_the_parameters_and_the_lag():
    result = fit(winch_trial(0))
    assert_true(result)
    task = result.project.problem.task
    assert task.plant.nominal[:2] == pytest.approx([130, 70], rel=0.03)
    assert task.commands[0].lag == pytest.approx(0.15, abs=0.04)
    assert {"mass", "drag"} <= task.scenario("any").scale.keys()
    assert [reading.noise for reading in result.readings] == pytest.approx([0.01, 0.01], rel=0.1)


def test_a_log_without_noise_gives_the_truth():
    assert_true(fit(winch_trial(0, noise=0)), within=0.002)


def test_gaps_outliers_and_a_slow_sensor_change_little():
    rows, rng = winch_trial(1, seconds=200), np.random.default_rng(0)
    rows[rng.random(len(rows)) < 0.05, 3] += 5
    rows[rng.random(len(rows)) < 0.01, 2] = 90
    rows[:, 2] = np.repeat(rows[::5, 2], 5)  # held between its readings
    rows[300:400, 3] = np.nan
    result = fit(np.delete(rows, np.r_[700:900, 1200:1207], axis=0))
    assert_true(result)
    assert 160 < result.seconds < 180
    assert result.readings[1].outliers > 50


def test_readings_between_the_commands_times_count_at_their_own():
    rows = winch_trial(2, noise=0.002)
    between = np.column_stack([rows[:-1, 0] + 0.04, np.full((len(rows) - 1, 2), np.nan), np.zeros(len(rows) - 1)])
    between[:, 3], rows[:, 3] = 0.6 * rows[:-1, 3] + 0.4 * rows[1:, 3], np.nan
    mixed = np.vstack([rows, between])
    result = fit(mixed[np.argsort(mixed[:, 0])])
    assert_true(result)
    assert abs(result["command_delay"].value) < 0.02


def test_a_state_that_is_not_logged_is_inferred():
    assert_true(fit(winch_trial(3), mapping={"speed": False}), within=0.06)


@pytest.mark.parametrize("gusts", [0, 6])
def test_the_intervals_hold_the_truth_even_if_errors_are_correlated(gusts):
    results = [fit(winch_trial(seed, seconds=60, gusts=gusts)) for seed in range(10, 22)]
    scores = [(r[name].value - true) / width(r[name].interval) for r in results for name, true in WINCH_TRUTH.items()]
    assert np.mean(np.abs(scores) <= 0.5) >= 0.85
    assert np.std(scores) > 0.12  # and they are not needlessly wide: 0.25 is exact


def test_the_spread_grows_with_the_held_out_error_and_keeps_the_users_own():
    calm, gusty = fit(winch_trial(4)), fit(winch_trial(4, gusts=8), task=winch({"drag": (0.3, 2)}))
    assert gusty.readings[1].held_out > 2 * calm.readings[1].held_out
    assert width(gusty["mass"].spread) > 2 * width(calm["mass"].spread)
    assert gusty.project.problem.task.scenario("any").scale["drag"] == (0.3, 2)


def test_a_term_that_never_acts_is_named_with_a_manoeuvre_that_would_show_it():
    result = fit(winch_trial(5, most=60))
    assert [one.name for one in result.estimates if not one.determined] == ["brake"]
    assert result["brake"].value == pytest.approx(50)
    assert "step force to 200 for 2 s" in result["brake"].advice
    assert any("only from" in note for note in result.notes)


def test_late_commands_become_the_scenarios_delay():
    result = fit(winch_trial(6, late=2))
    assert_true(result)
    assert result.project.problem.task.scenario("any").delay == 2


def test_what_is_kept_is_not_fitted():
    result = fit(winch_trial(0), task=WINCH.but(plant=WINCH.plant.with_values({"mass": 130}, {})), keep=["mass"])
    assert result.given == ["mass"]
    assert result["drag"].value == pytest.approx(70, rel=0.03)
    with pytest.raises(BadInput, match="did you mean 'mass'"):
        fit(winch_trial(0), keep=["masss"])


def changed(column, change, **options):
    rows = winch_trial(7, **options)
    rows[:, column] = change(rows[:, column])
    return rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (winch_trial(7, seconds=15), "too short"),
        (winch_trial(7, seconds=1), "too short"),
        (winch_trial(7, most=2), "force hardly moves"),
        (winch_trial(7, seconds=30, most=20, noise=0.6), "does not show what force does"),
        (winch_trial(7, late=40), r"out of step.* 4(\.\d)? s after"),
        (winch_trial(7, late=-15), r"out of step.* 1\.\d s before"),
        (changed(1, lambda force: 50 * force), "far beyond its limits"),
        (changed(1, np.negative), "signs"),
        (changed(1, np.flip), "no model of this form"),
        (changed(2, lambda height: 3.28 * height), "no model of this form"),
        (changed(3, np.negative), "no model of this form"),
        (changed(0, lambda time: 1000 * time), "apart"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_log_that_cannot_support_a_model_is_refused(rows, cause):
    Path("out.toml").write_text("earlier")
    with pytest.raises(BadInput, match=cause):
        fit(rows, out="out.toml")
    assert {path.name: path.read_text() for path in Path().glob("out*")} == {"out.toml": "earlier"}


def motor_trial():
    """k = 0.5 and tau = 0.3."""
    volts = np.repeat(np.random.default_rng(0).uniform(-10, 10, 100), 15)
    motor = np.array([[0, 1], [0, -1 / 0.3]]), np.array([[0], [0.5 / 0.3]]), np.eye(2), np.zeros((2, 1))
    times, readings, _ = dlsim(cont2discrete(motor, 0.02), volts)
    rows = np.column_stack([times, volts, readings[:, 1] + np.random.default_rng(1).normal(0, 0.02, len(times))])
    return write_trial(Path("motor.csv"), rows, ["time", "U", "angular_velocity"])


def test_the_command_writes_a_project_and_a_picture_and_keeps_what_was_there():
    earlier = '# Bench 3\nproblem = "dc_motor"\nscenarios.wide = {delay = 1, scale = {k = [0.5, 1.5]}}  # any supply\n'
    Path("motor.toml").write_text(earlier)
    result = support.auvdock("fit", "motor.toml", motor_trial(), "--out", "motor.toml", "--map", "voltage=U", "--json")
    assert result.returncode == 0, result.stderr
    found = {one["name"]: one["value"] for one in json.loads(result.stdout)["estimates"]}
    assert [found["k"], found["tau"]] == pytest.approx([0.5, 0.3], rel=0.01)
    task = auvdock.load_project("motor.toml").problem.task
    assert task.plant.nominal == pytest.approx([0.5, 0.3], rel=0.01)
    assert (task.scenario("wide").delay, task.scenario("wide").scale["k"]) == (1, (0.5, 1.5))
    assert "# Bench 3" in Path("motor.toml").read_text()
    assert Path("motor.toml.bak").read_text() == earlier
    assert Path("motor.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "text",
    [
        "motor.high = 3 # mine\nmotor.low = -1\nscenarios.rough.delay = 1\nscenarios.rough.scale.A = [0, 1]",
        "[motor]\r\n# mine\r\nhigh = 3\r\n[scenarios.rough]\r\nscale.Z = 1\r\nnoise.p = 1\r\nscale.A = 1\r\n[dock]",
        "# mine\nmotor = {high = 3}\nscenarios = {rough = {scale = {A = 1}, exact_sensors = true}}",
        "[scenarios.rough.scale]\nZ = 1 # mine\n[motor]\nlow = 1\n[scenarios.rough.noise]\np = 1",
        "[scenarios]\nrough.scale.Z = 1\nwide.delay = 1 # mine\n[fins]\nlimit = 1",
    ],
    ids=["dotted", "dotted within", "inline", "split", "dotted below"],
)
def test_a_file_in_any_style_takes_the_changes_and_keeps_its_comments(text):
    rough = {"scale": {"A": [1, 2], "B": 1}, "offset": {"C": [0, 1]}, "delay": 2}
    changes, editor = {"estimates": "none", "motor": {"lag": 0.1}, "scenarios": {"rough": rough}}, Editor(text)
    editor.lay_over(changes, "fitted")
    assert tomllib.loads(editor.text) == merged(tomllib.loads(text), changes)
    assert (editor.text.count("# mine"), editor.text.count("# fitted")) == (1, 6)


def test_a_second_fit_replaces_the_ranges_of_the_first():
    Path("sim.py").touch()
    Path("a.toml").write_text(
        'problem = "dc_motor"\nsimulator.object = "sim.py:Motor"\nlog.voltage = "U"\n'
        "[scenarios.wide.scale]\ntau = [0.1, 1.9] # fitted\n"
    )
    result = auvdock.fit("a.toml", motor_trial(), "fits/b.toml")
    written = tomllib.loads(Path("fits/b.toml").read_text())
    assert width(written["scenarios"]["wide"]["scale"]["tau"]) < 0.2
    assert (written["simulator"]["object"], written["log"]) == ("../sim.py:Motor", {"voltage": "U"})
    assert auvdock.load_project("fits/b.toml").problem.task == result.project.problem.task


@pytest.mark.parametrize(
    ("logs", "out", "cause"),
    [(["a.csv"], "a.csv", "ends in .toml"), (["a.csv", "./a.csv"], "b.toml", "twice"), (["c.csv"], "b.toml", "no log")],
)
def test_wrong_paths_are_refused(logs, out, cause):
    Path("a.csv").touch()
    with pytest.raises(BadInput, match=cause):
        auvdock.fit("dc_motor", logs, out)
