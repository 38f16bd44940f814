import math

import numpy as np
import pytest

from auvdock import BadInput, load, load_project, train
from auvdock.design import design
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot
from support import GENERATED, assert_refused, auvdock

UNSEEN = range(500_000, 501_000)
AT_TRIM = np.array([[18, 0, 0, 1.10513, 0, 0, 80.144]])


@pytest.fixture(scope="module")
def auv():
    return built_in("auv")


def printed(problem, **gains):
    return design(problem, "pid", preset="paper", changes={"gains": gains})


def started(controller, cmd=(40, 0)):
    pilot = ReferencePilot(controller)
    pilot.reset(np.array([cmd]))
    return pilot


@pytest.mark.parametrize("problem", ["auv", "auv3d"])
def test_the_checked_in_c_docks_softly(problem):
    bundle = load(GENERATED / problem / "pid")
    simulator = Simulator(bundle.task)
    assert simulator.fly(bundle.pilot(), "paper", range(1)).soft.all()
    assert simulator.fly(bundle.pilot(), "wide", UNSEEN).soft.mean() >= 0.99


def test_the_motors_pid_is_near_the_ceiling_and_the_best_time():
    bundle = load(GENERATED / "dc_motor/pid")
    flights = Simulator(bundle.task).fly(bundle.pilot(), "wide", range(500_000, 504_000))
    assert flights.soft.mean() > 0.815  # 83.5% of the box can reach the goal at all, in 1.105 s on average
    assert flights.time[flights.soft].mean() < 1.15 * 1.105


def test_table_1_docks_only_once_x_d_is_shortened():
    short = train("pid", "short", preset="paper", settings={"gains": {"x_d": 4}})
    simulator = Simulator(short.task)
    flight = simulator.fly(short.pilot(), "paper", range(1))
    assert flight.soft[0]
    assert flight.time[0] == pytest.approx(26.9, abs=0.15)
    assert flight.final[0, 3] == pytest.approx(0.11, abs=0.01)

    flight = simulator.fly(ReferencePilot(printed(built_in("auv"))), "paper", range(1))
    assert not flight.docked[0]
    assert 20 - flight.final[0, 0] == pytest.approx(14, abs=0.3)


def test_the_printed_law_is_the_papers_equations(auv):
    controller, random = printed(auv, kd_speed=0), np.random.default_rng(1)
    for _ in range(30):
        x_r, u = random.uniform(7, 13), random.uniform(0.2, 1)
        z_r, theta, q = random.uniform(-1e-3, 1e-3, 3)
        cmd, _ = started(controller).step(
            np.array([[x_r, z_r, -theta, u * math.cos(theta), -u * math.sin(theta), q, 50]])
        )
        torque = 100 * (0.5 * 1.10513 * (1 + math.tanh(x_r - 10)) - u)
        sternplane = -(100 * (-math.atan(z_r / 2) - theta) - 4 * q)
        assert cmd[0] == pytest.approx([np.clip(torque, -100, 100), sternplane], abs=1e-4)


def test_an_integral_grows_with_its_error_but_not_while_saturated(auv):
    controller = printed(auv, kd_speed=0)
    for speed, integral in ((1.00513, 50 * 2 * 0.1 * 0.2), (-0.5, 0)):  # asks for 10 N m, or for 160
        pilot, slow = started(controller), AT_TRIM.copy()
        slow[0, 3] = speed
        for _ in range(50):
            pilot.step(slow)
        assert pilot.step(AT_TRIM)[0][0, 0] == pytest.approx(integral, abs=1e-3)


def test_an_integral_waits_for_a_slew_limit(tmp_path):
    (tmp_path / "slow.toml").write_text("[motor]\nslew = 1")
    pilot, slow = started(printed(load_project("slow.toml").problem)), AT_TRIM.copy()
    slow[0, 3] = 0.3  # asks for 80 N m: inside the limits, but 200 periods away
    for _ in range(50):
        cmd, _ = pilot.step(slow)
    assert (cmd[0, 0], pilot.state["law", "memory"][0, 0]) == pytest.approx((50, 0))


def test_hand_over_is_bumpless_and_then_forgotten(auv):
    pilot = started(printed(auv, k_trim=1), cmd=(25, 0.1))
    assert pilot.step(AT_TRIM)[0][0] == pytest.approx([25, 0.1], abs=0.01)
    for _ in range(80):
        cmd, _ = pilot.step(AT_TRIM)
    assert cmd[0] == pytest.approx([40, 0], abs=0.01)
    assert not pilot.state["law", "memory"][0, 1::2].any()


def test_gains_follow_from_a_changed_vehicle_and_those_given_are_kept(tmp_path):
    (tmp_path / "weak.toml").write_text("[vehicle]\nT_nn = 3.14e-4\n[controllers.pid]\ngains.z_d = 2.5")
    first, again = (train("pid", out, "weak.toml", preset="quick", settings={"gains": {"z_lead": 0}}) for out in "ab")
    gains = first.controller.origin["gains"]
    assert (gains["z_d"], gains["z_lead"], first.fingerprint) == (2.5, 0, again.fingerprint)
    assert Simulator(first.task).fly(first.pilot(), "wide", UNSEEN).soft.mean() >= 0.99


@pytest.mark.parametrize(
    ("problem", "preset", "gains", "cause"),
    [
        ("auv", "default", {"kp_ptich": 1}, "did you mean 'kp_pitch'"),
        ("auv", "paper", {"z_d": 0}, "z_d must be positive"),
        ("auv", "paper", {"x_d": math.nan}, "finite"),
        ("dc_motor", "paper", {}, "no paper prints"),
        ("car_on_hill", "default", {}, "no PID loops"),
    ],
)
def test_what_cannot_be_designed_is_refused(problem, preset, gains, cause):
    with pytest.raises(BadInput, match=cause):
        design(built_in(problem), "pid", preset=preset, changes={"gains": gains})


def test_the_train_command_takes_settings():
    result = auvdock(
        "train", "pid", "--preset", "paper", "--set", "gains.x_d=4", "--set", "gains.z_d = 3", "--out", "b"
    )
    assert result.returncode == 0, result.stderr
    assert load("b").controller.origin["settings"]["gains"] == {"x_d": 4, "z_d": 3}
    assert_refused(auvdock("train", "pid", "--set", "rounds", "--out", "c"), "KEY=VALUE")


def test_a_folder_of_the_users_is_refused_before_any_training(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("mine")
    monkeypatch.setattr("auvdock.workflows.training.design_for", lambda *_: pytest.fail("it began to train"))
    with pytest.raises(BadInput, match="not a bundle"):
        train("ddpg", tmp_path)
