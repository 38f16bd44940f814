"""The filter of `auv_sea`, as compiled C, against the truth of the simulator."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, load_project
from auvdock.core.guard import Status
from auvdock.core.scenario import Polar
from auvdock.navigation.plan import plan_of
from navigating import AT_SEA, failing, filtering, flown, passes_overhead

SEEDS, PERIODS_A_SECOND = range(100), 5
FALLIBLE = ("usbl", "dvl", "attitude", "depth", "tachometer")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    task = load_project("auv_sea").problem.task
    return filtering(task, passes_overhead, tmp_path_factory.mktemp("sea") / "filter", AT_SEA)


@pytest.fixture
def sea(bundle):
    """With every fault that a test may bring forward, so that they all share one compiled simulator."""
    scenario = failing(bundle.task.scenario("sea"), "usbl_range", "outlier", at=1e6, size=0)
    for sensor, kind in [*product(FALLIBLE, ("freeze", "zero")), *product(("usbl", "camera", "dvl"), ["dropout"])]:
        scenario = failing(scenario, sensor, kind, at=1e6)
    return scenario


def between(start, end=None):
    return slice(round(start * PERIODS_A_SECOND), end and round(end * PERIODS_A_SECOND))


def project(sensors):
    Path("sea.toml").write_text(f'problem = "auv_sea"\n[sensors]\n{sensors}\n')
    return load_project("sea.toml")


def test_it_estimates_what_readings_reveal_and_only_that(bundle):
    plan = plan_of(bundle.task)
    coupled = set(plan.labels(plan.coupled))
    assert {"x", "y", "z", "current_x", "current_y", "depth_bias", "usbl_azimuth_bias", "dvl_scale"} <= coupled
    assert len(coupled) <= 16
    assert plan.labels(plan.considered) == ("usbl_scale", "psi_bias")


def test_a_fix_in_the_docks_axes_reveals_the_compass_bias():
    task = project('usbl = false\ncamera = false\nlbl = {type = "position"}').problem.task
    run = flown(filtering(task, passes_overhead, "filter", AT_SEA), "sea", 100, SEEDS)
    assert run.rms("psi_r", between(80)) < 0.01  # a third of the bias
    assert min(run.within(name) for name in AT_SEA) > 0.98


@pytest.mark.parametrize(("scenario", "absent"), [("sea", None), ("blackout", None), ("sea", "dvl"), ("sea", "camera")])
def test_its_uncertainty_is_honest_and_no_larger_than_need_be(bundle, sea, scenario, absent):
    conditions = sea if scenario == "sea" else bundle.task.scenario(scenario)
    run = flown(bundle, failing(conditions, absent) if absent else conditions, 120, SEEDS)
    assert run.located[between(10)].mean() > 0.98
    assert min(run.within(name) for name in AT_SEA) > 0.98
    for name in ("abeam", "z_r"):
        assert np.median(np.abs(run.error[name] / run.sigma[name])[run.located]) > 0.45  # 0.67 if it were exact
    assert not (run.status & (Status.SIGNAL_LOST | Status.FAULT)).any()


def test_the_compass_bias_stays_in_the_heading_and_out_of_abeam(bundle, sea):
    attitude = bundle.task.sensors["attitude"].but(bias={"psi": (0.2, 0.2)})
    run = flown(bundle, sea, 200, SEEDS, sensors=bundle.task.sensors | {"attitude": attitude})
    np.testing.assert_allclose(run.error["psi_r"][-1], -0.2, atol=0.02)
    np.testing.assert_allclose(run.sigma["psi_r"][-1], np.radians(3) / np.sqrt(3), rtol=0.05)
    assert run.within("abeam") > 0.98 > 0.5 > run.within("y_r")


def test_it_recovers_from_a_wild_first_fix(bundle, sea):
    wild = failing(sea, "usbl_range", "outlier", lasts=0, size=(20, 30))
    run = flown(bundle, wild, 60, SEEDS)
    first = run.located.argmax(axis=0), np.arange(len(SEEDS))
    assert np.median(np.hypot(run.error["x_r"], run.error["y_r"])[first]) > 15
    assert run.located[between(20)].mean() > 0.97
    assert run.within("x_r", between(20)) > 0.98


def test_a_first_fix_may_be_taken_beside_the_dock(bundle, sea):
    near = sea.but(polar=sea.polar | {"start": Polar(of=("x", "y"), length=(1.5, 3), direction=np.pi)})
    run = flown(bundle, near.but(start={"psi": (-0.2, 0.2)}, exact_sensors=True), 6, SEEDS)
    assert (np.diff(run.located.astype(int), axis=0) >= 0).all()
    assert run.rms("abeam") < 0.05


def test_it_reckons_through_a_minute_of_silence(bundle, sea):
    run = flown(bundle, failing(failing(sea, "usbl", at=30, lasts=60), "camera"), 120, SEEDS)
    assert (run.ages[between(89, 90), :, 0] > 58).all()
    assert min(run.within(name, between(30, 90)) for name in ("x_r", "y_r", "abeam")) > 0.98
    assert run.located[between(30)].mean() > 0.99
    assert np.median(run.ages[-1, :, 0]) < 4


@pytest.mark.parametrize("kind", ["freeze", "zero"])
@pytest.mark.parametrize("sensor", FALLIBLE)
def test_a_frozen_or_zeroed_sensor_is_set_aside_until_it_mends(bundle, sea, sensor, kind):
    run = flown(bundle, failing(sea, sensor, kind, at=20, lasts=5), 50, range(40))
    lost = run.status & Status.SIGNAL_LOST > 0
    assert not lost[between(0, 21)].any() and not lost[between(26)].any()
    assert lost[between(22, 25)].mean() > 0.9 if sensor not in ("usbl", "dvl", "tachometer") else not lost.any()
    assert (run.status[between(20, 25)] & Status.SUSPECT > 0).any(axis=0).mean() > 0.8
    assert min(run.within(name, between(20)) for name in ("x_r", "y_r", "z_r", "abeam")) > 0.97
    assert run.located[between(20)].mean() > 0.97


def test_it_stays_located_where_the_model_is_far_worse_than_it_was_told(bundle, sea):
    worse = sea.but(
        scale=dict.fromkeys(sea.scale, (0.6, 1.6)),
        polar=sea.polar | {"current": sea.polar["current"].but(length=0.6)},
        delay=2,
    )
    run = flown(bundle, worse, 120, SEEDS)
    assert run.located[between(10)].mean() > 0.97
    assert min(run.within("abeam"), run.within("z_r")) > 0.95


def test_single_precision_lasts_an_hour(bundle, sea):
    run, last_minutes = flown(bundle, sea, 3600, range(8)), between(3000)
    assert run.located[between(20)].mean() > 0.999
    assert min(run.within(name, last_minutes) for name in AT_SEA) > 0.98
    assert not (run.status & (Status.SIGNAL_LOST | Status.FAULT)).any()


@pytest.mark.parametrize(
    ("sensors", "cause"),
    [
        ("usbl = false\ncamera = false", "none of them measures x and y"),
        ("usbl = false", "camera is out of sight from where runs start"),
        ("attitude = false", "do not tell x, y and psi apart"),
        ('usbl = false\ncamera = false\npinger = {type = "beacon"}', "pinger is too nonlinear to start from a guess"),
    ],
)
def test_sensors_that_cannot_locate_the_dock_are_refused(sensors, cause):
    with pytest.raises(BadInput, match=f"cannot locate the goal in x_r and y_r: .*{cause}"):
        project(sensors)


def test_a_camera_that_sees_far_enough_will_do():
    project("usbl = false\ncamera = {absent = 0, constants = {visibility = 300, view = 4, sector = 3.14}}")
