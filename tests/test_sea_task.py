"""The mission's sensors, scenarios and endings, against their definitions worked out again in NumPy."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from auvdock import BadInput, Fault, Scenario, init, load_project
from auvdock.core.signal import names
from auvdock.problems import built_in
from auvdock.simulation import draws
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import outcome_names

TASK = built_in("auv_sea").task
READINGS, STATES = names(TASK.readings), names(TASK.plant.states)
DEGREE = np.pi / 180


class Steady:
    def reset(self, cmd):
        self.cmd = cmd

    def step(self, obs, runs):
        return self.cmd[runs], np.zeros(len(runs), int)


def frozen(task, seconds):
    """The same task with a plant that never moves, so that every reading of a run measures the same thing."""
    simulator = Simulator(task.but(timeout=seconds), lambda x, u, param: lambda: None)
    return lambda scenario, runs: simulator.fly(Steady(), scenario, range(runs), record=True).history


def readings(history, *wanted):
    return np.moveaxis(history.obs[..., [READINGS.index(name) for name in wanted]], -1, 0).squeeze()


def sight(state):
    """Range, azimuth and elevation of the mouth from the nose."""
    body = Rotation.from_euler("ZYX", state[:, [5, 4, 3]])
    ahead, starboard, down = body.inv().apply(-state[:, :3] - body.apply([0.6, 0, 0])).T
    return (
        np.sqrt(ahead**2 + starboard**2 + down**2),
        np.arctan2(starboard, ahead),
        np.arctan2(-down, np.hypot(ahead, starboard)),
    )


@pytest.fixture(scope="module")
def fly():
    return frozen(TASK, 120)


NEAR = {"x": (-4.2, -3.8), "y": (-0.5, 0.5), "z": (-0.5, 0.5), "phi": (-1, 1), "theta": (-0.1, 0.1), "psi": (-0.1, 0.1)}
AT_SEA = TASK.scenario("sea").but(start=NEAR, polar={})


def test_the_readings_are_in_the_stated_order():
    sighted = ["range", "azimuth", "elevation"]
    assert [
        *(f"usbl_{word}" for word in [*sighted, "age"]),
        *(f"camera_{word}" for word in sighted),
        *("dvl_u", "dvl_v", "dvl_w", "phi", "theta", "psi", "p", "q", "r", "depth", "n"),
    ] == READINGS


def test_calm_sensors_are_exact_but_keep_their_timing(fly):
    scenario = TASK.scenario("calm").but(start=NEAR | {"v": (-0.2, 0.2)}, polar={}, offset={"current_y": (0.3, 0.3)})
    history = fly(scenario, 20)
    state, age = history.state[0], readings(history, "usbl_age")
    for sensor in ("usbl", "camera"):
        got = readings(history, *(f"{sensor}_{word}" for word in ("range", "azimuth", "elevation")))
        assert np.nanmax(np.abs(got - np.array(sight(state))[:, None])) < 1e-5
    drift = Rotation.from_euler("ZYX", state[:, [5, 4, 3]]).inv().apply([0, 0.3, 0])
    assert pytest.approx(state[:, 6:9] + drift, abs=1e-6) == readings(history, "dvl_u", "dvl_v", "dvl_w")[:, 0].T

    periods, _ = np.nonzero(np.isfinite(age))
    late = np.round(age[np.isfinite(age)] / 0.2).astype(int)
    assert len(late) == 60 * 20
    assert set(periods - late) == set(range(0, 600, 10))
    assert np.bincount(late)[3:] / len(late) == pytest.approx([0.2] * 5, abs=0.04)
    assert np.isfinite(readings(history, "camera_range")).all(axis=1).tolist() == [False] + [True] * 599


def test_a_late_reading_is_of_the_time_when_it_was_made():
    history = Simulator(TASK.but(timeout=20)).fly(Steady(), "calm", range(8), record=True).history
    distance, age = readings(history, "usbl_range", "usbl_age")
    periods, runs = np.nonzero(np.isfinite(age))
    made = periods - np.round(age[periods, runs] / 0.2).astype(int)
    assert distance[periods, runs] == pytest.approx(sight(history.state[made, runs])[0], abs=1e-4)


def test_the_errors_at_sea_are_the_stated_ones(fly):
    history = fly(AT_SEA, 400)
    state, (distance, azimuth, _) = history.state[0], sight(history.state[0])

    error = readings(history, "usbl_range") - distance
    wild, heard = error > 1, np.isfinite(error)
    assert wild.sum() / heard.sum() == pytest.approx(0.05, abs=0.005)
    assert (error[wild].min(), error[wild].max()) == pytest.approx((2, 30), abs=0.4)
    assert heard.sum() / (60 * 400) == pytest.approx(
        0.9 * (1 - 0.058), abs=0.015
    )  # silent for 20 s in 320, less at first
    error = np.where(wild, np.nan, readings(history, "usbl_azimuth") - azimuth)
    assert np.nanstd(error - np.nanmean(error, axis=0)) == pytest.approx(1.5 * DEGREE, rel=0.03)
    assert np.nanmean(error, axis=0).std() == pytest.approx(np.hypot(3**-0.5, 1.5 / 7) * DEGREE, rel=0.1)

    seen = np.isfinite(readings(history, "camera_range"))
    assert seen.any(axis=0).mean() == pytest.approx(0.8, abs=0.05)
    assert seen[:, seen.any(axis=0)].mean() == pytest.approx(0.9, abs=0.01)
    assert np.nanstd(readings(history, "camera_range") / distance) == pytest.approx(0.05, rel=0.02)
    error = np.abs(readings(history, "camera_azimuth") - azimuth)[seen]
    assert (error > 3 * DEGREE).mean() == pytest.approx(0.02 * 0.9, abs=0.002)

    assert np.isfinite(readings(history, "dvl_u")).mean() == pytest.approx(0.95 * 200 / 206, abs=0.01)
    for name, truth, bias, noise in (("psi", state[:, 5], 3 * DEGREE, 0.005), ("depth", state[:, 2], 0.3, 0.02)):
        error = readings(history, name) - truth
        assert np.abs(error.mean(axis=0)).max() == pytest.approx(bias, rel=0.03)
        assert error.std(axis=0).mean() == pytest.approx(noise, rel=0.02)


@pytest.mark.parametrize(
    ("start", "usbl", "camera"),
    [
        ({"x": -4}, True, True),
        ({"x": -2.5}, False, True),
        ({"x": -1}, False, False),
        ({"x": -11}, True, False),
        ({"x": -4, "psi": 0.55}, True, False),
        ({"x": -1.7, "y": -3.7, "psi": 1.1}, True, False),  # in view, but too far round the dock
        ({"x": 4, "psi": 3.14}, True, False),
    ],
)
def test_a_sensor_reads_only_what_it_can_see(fly, start, usbl, camera):
    history = fly(Scenario.parse({"start": start, "exact_sensors": True}), 1)
    assert np.isfinite(readings(history, "usbl_range", "camera_range")).any(axis=1).tolist() == [usbl, camera]


def test_a_blackout_strikes_once_when_the_vehicle_is_lined_up(fly):
    blackout = TASK.scenario("blackout").but(polar={}, exact_sensors=True)
    heard = {}
    for name, start in {"in": {"x": -20, "psi": 0.7}, "far": {"x": -26}, "across": {"x": -20, "psi": 0.9}}.items():
        history = fly(blackout.but(start=start), 1)
        heard[name] = np.flatnonzero(np.isfinite(readings(history, "usbl_range"))) * 0.2
    assert (heard["in"][0], len(heard["in"])) == (pytest.approx(61, abs=0.5), 30)
    assert len(heard["far"]) == len(heard["across"]) == 60
    assert np.isnan(readings(fly(blackout.but(start={"x": -4}), 1), "camera_range")).all()


def test_faults_strike_a_sensor_only_when_it_reads(fly):
    calm = Scenario(start={"x": (-50, -50)}, exact_sensors=True)
    outlier = Fault(kind="outlier", observations=("usbl_range",), at=(10.0, 10.0), size=(5, 5))
    distance = readings(fly(calm.but(faults={"echo": outlier}), 1), "usbl_range")
    assert np.flatnonzero(distance[np.isfinite(distance)] > 50).tolist() == [5]


def test_starts_and_currents_come_from_every_side():
    x, param = draws.starts(TASK, TASK.scenario("sea"), np.arange(4000))
    current = param[[names(TASK.plant.parameters).index(f"current_{axis}") for axis in "xy"]]
    quarters = [0, 0.25, 0.5, 0.75, 1]
    for (along, across), (least, most) in ((x[:2], (40, 150)), (current, (0, 0.3))):
        assert np.quantile(np.hypot(along, across), quarters) == pytest.approx(
            np.linspace(least, most, 5), abs=most / 40
        )
        assert np.quantile(np.arctan2(across, along), quarters) == pytest.approx(
            np.linspace(-np.pi, np.pi, 5), abs=0.15
        )


@pytest.mark.parametrize(
    ("start", "outcome"),
    [
        ({}, "soft"),
        ({"y": 0.27, "z": 0.27}, "soft"),
        ({"y": 0.3, "z": 0.3}, "struck"),
        ({"y": 0.69, "z": -0.69}, "struck"),
        ({"y": 0.73, "z": -0.73}, "timed out"),
        ({"u": 1.05}, "speed too high or low at contact"),
        ({"u": 0.25, "n": 18}, "speed too high or low at contact"),
        ({"psi": 0.42, "y": -0.25}, "soft"),
        ({"psi": 0.33, "theta": 0.33, "y": -0.2, "z": 0.2}, "angle too high at contact"),
        ({"x": 3.15, "psi": np.pi}, "struck"),  # from behind
        ({"x": 0.3, "y": -1.65, "psi": np.pi / 2}, "struck"),  # from the side
        ({"x": -9, "z": 2.85, "theta": -0.2}, "grounded"),
        ({"x": -9, "z": 3.01, "theta": 0.2}, "grounded"),
        ({"x": -300.5, "psi": np.pi}, "lost"),
        ({"z": -20.1}, "lost"),
        ({"x": -9, "theta": 0.8}, "lost"),
    ],
)
def test_how_a_mission_ends(start, outcome):
    start = {"x": -0.62, "u": 0.8, "n": 58} | start
    flights = Simulator(TASK.but(timeout=0.6)).fly(Steady(), Scenario.parse({"start": start}), range(1))
    assert outcome_names(TASK)[flights.outcome[0]] == outcome


def project(tmp_path, text):
    (path := tmp_path / "sea.toml").write_text(f'problem = "auv_sea"\n{text}')
    return load_project(path).problem.task


def test_a_fresh_file_is_the_built_in_problem_and_its_commented_lines_load(tmp_path):
    text = init("fresh.toml", "auv_sea").read_text().replace('problem = "auv_sea"', "")
    assert project(tmp_path, text).model_dump() == TASK.model_dump()
    every_line = project(tmp_path, re.sub(r"^# (?=\[|[\w.]+ = )", "", text, flags=re.MULTILINE))
    assert list(every_line.sensors) == [*TASK.sensors, "spare"]
    stronger = project(tmp_path, "scenarios.sea.polar.current.length = [0, 0.35]")
    assert stronger.scenario("blackout").polar["current"] == TASK.scenario("sea").polar["current"].but(length=(0, 0.35))


def test_a_project_changes_removes_and_adds_sensors(tmp_path):
    task = project(
        tmp_path,
        """
        [sensors]
        camera = false
        usbl = {rate = 1, noise.usbl_range = 0.5, mount = [0, 0, -0.2], target = [1, 0, -1]}
        south = {type = "beacon", target = [-30, 10, 2]}
        """,
    )
    assert names(task.readings) == [*READINGS[:4], *READINGS[7:], "south_range", "south_age"]
    assert task.sensors["usbl"].noise == TASK.sensors["usbl"].noise | {"usbl_range": 0.5}
    obs = frozen(task, 10)(Scenario(start={"x": (-50, -50)}, exact_sensors=True), 1).obs[:, 0]
    assert np.isfinite(obs[:, 0]).sum() >= 9
    assert np.nanmax(obs[:, [0, -2]], axis=0) == pytest.approx([np.hypot(51, 0.8), np.linalg.norm([19.4, 10, 2])])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sensors.camra = false", "there is no sensor 'camra'"),
        ("sensors.usbl = 3", "sensors.usbl: it must be a table"),
        ("sensors.usbl.rat = 3", "did you mean 'rate'"),
        ("sensors.usbl.noise.range = 1", "unknown reading 'range'"),
        ("sensors.usbl.latency = [1, 60]", "more than 50 periods"),
        ("sensors.dvl.scale = [-0.01, 0.01]", "a scale is a factor"),
        ("sensors.dvl.lost = 5", "sensors.dvl: lost"),
        ("sensors.sonar.type = 'sonar'", "unknown type 'sonar'"),
        ("sensors.spare.type = 'gyro'", "two readings are called 'p'"),
        ("scenarios.sea.latency.depth = 1", "each sensor has its own"),
        ("sensors.usbl.noise.usbl_azimuth = 1.5", "for 1.5 degrees write 0.0262"),
        ("sensors.camera.constants.view = 30", "in radians"),
        ("sensors.camera.constants.visibilty = 3", "did you mean 'visibility'"),
        ("sensors.depth.target = [0, 0, 1]", "sights no target"),
        ("scenarios.sea.polar.tide.length = 1", "polar.tide.of: Field required"),
        ("dock.entry_angle = 25", "write 0.436"),
        ("dock.zone_speed = 1", "needs both"),
        ("dock.distance = 30", "unknown key 'distance'"),
    ],
)
def test_a_mistake_in_a_project_is_named(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        project(tmp_path, text)
