"""What the monitor, the supervisor and the guard do with single readings, in the reference and in the C."""

import math
from functools import cache

import casadi as ca
import numpy as np
import pytest

from auvdock import Actuator, Controller, Formula, Goal, Plant, Scenario, Signal, Task, evaluate
from auvdock.bundle import load, save
from auvdock.core.guard import Status
from auvdock.core.signal import ranges
from auvdock.targets.reference import ReferencePilot
from cart import cart, controller
from support import CHECKED_IN, GENERATED

NOISY = {"noisy": Scenario(start={"position": (-3, -2), "speed": (0, 1)}, noise={"position": 0.005, "speed": 0.005})}
RIDE_THROUGH = 10  # periods of the cart


@cache
def checked_in(name):
    return load(GENERATED / name)


def pilot_of(bundle, kind):
    return bundle.pilot() if kind == "c" else ReferencePilot(bundle.controller)


@pytest.fixture(scope="module")
def telltale(tmp_path_factory):
    """A user's own plant. Its force is so small that the cart just coasts, and tells the position that the law got."""
    task = cart(NOISY, safe=[-1.5], hold=lambda obs: [1.25], stop=lambda obs: [-obs["position"] / 4])
    return save(controller(lambda position, speed: position / 1000, task), tmp_path_factory.mktemp("cart"))


@pytest.fixture(params=["c", "reference"])
def play(request, telltale):
    def answers(obs):
        pilot = pilot_of(telltale, request.param)
        pilot.reset(np.array([[0.5]]))
        cmd, status = zip(*(pilot.step(np.array([row])) for row in obs), strict=True)
        return np.ravel(cmd), np.ravel(status)

    return answers


def coasting(steps, start=-3.5, speed=0.5):
    truth = np.c_[start + speed * 0.1 * np.arange(steps), np.full(steps, speed)]
    return truth + np.random.default_rng(0).normal(0, 0.005, truth.shape)


def test_sound_readings_reach_the_law_as_they_are(play):
    obs = coasting(40)
    cmd, status = play(obs)
    assert 1000 * cmd == pytest.approx(obs[:, 0], abs=1e-5) and not status.any()


@pytest.mark.parametrize(
    ("spoil", "flag"),
    [
        (lambda obs: [np.nan, obs[1]], Status.NOT_FINITE),
        (lambda obs: [np.inf, -np.inf], Status.NOT_FINITE),
        (lambda obs: [obs[0] + 1, obs[1]], Status.SUSPECT),
        (lambda obs: [1e30, obs[1]], Status.SUSPECT | Status.OUT_OF_RANGE),
        (lambda obs: [0, 0], Status.SUSPECT),
    ],
)
def test_a_few_bad_readings_are_bridged(play, spoil, flag):
    obs = coasting(30)
    spoilt = obs.copy()
    spoilt[10:13] = [spoil(row) for row in obs[10:13]]
    cmd, status = play(spoilt)
    assert 1000 * cmd == pytest.approx(obs[:, 0], abs=0.02)
    assert status.tolist() == [0] * 10 + [flag] * 3 + [0] * 17


def test_a_lost_speed_leaves_the_position_in_use(play):
    obs = coasting(15)
    obs[8:, 1] = np.nan
    assert 1000 * play(obs)[0] == pytest.approx(obs[:, 0], abs=1e-5)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_lasting_outage_ends_in_the_safe_command_until_the_signal_returns(play, frozen):
    obs = coasting(40)
    obs[10:30] = obs[9] if frozen else np.nan
    cmd, status = play(obs)
    flag = Status.SUSPECT if frozen else Status.NOT_FINITE
    assert status.tolist() == [0] * 10 + [flag] * RIDE_THROUGH + [flag | Status.SIGNAL_LOST] * 10 + [0] * 10
    assert (cmd[20:30] == -1.5).all() and 1000 * cmd[30:] == pytest.approx(obs[30:, 0], abs=1e-5)


def test_the_hand_over_is_held_until_every_channel_has_been_read(play):
    obs = coasting(6)
    obs[:3, 1] = np.nan
    assert play(obs)[0] == pytest.approx([0.5] * 3 + list(obs[3:, 0] / 1000))


def test_a_sensor_that_gives_only_noise_is_lost(play):
    obs = coasting(60)
    obs[10:, 0] = np.resize([3, 1, 2, 1.5], 50) + obs[10:, 0] / 100
    assert (play(obs)[1][40:] & Status.SIGNAL_LOST).all()


def test_a_coarse_sensor_at_rest_is_not_frozen(play):
    obs = np.round(coasting(200, speed=0.02) / 0.02) * 0.02
    cmd, status = play(obs)
    assert 1000 * cmd == pytest.approx(obs[:, 0], abs=0.03) and not (status & Status.SIGNAL_LOST).any()


def test_a_lasting_jump_wins_but_is_no_arrival_for_a_while(play):
    obs = coasting(50, speed=0)
    obs[10:, 0] += 3.5  # the middle of the goal
    cmd, status = play(obs)
    assert 1000 * cmd[[9, 10, 11, 12, 15, 16]] == pytest.approx([-3.5] * 4 + [0] * 2, abs=0.02)
    assert not (status[:33] & Status.ARRIVED).any() and status[-1] == Status.ARRIVED


def test_arrival_holds_until_a_reset_and_a_lost_signal_still_gives_the_safe_command(play):
    obs = np.vstack([coasting(120, start=-0.52), np.full((RIDE_THROUGH + 1, 2), np.nan)])  # on, and out of bounds
    cmd, status = play(obs)
    first = (status & Status.ARRIVED).argmax()
    assert -0.1 < obs[first, 0] < 0.05 and (status[first:] & Status.ARRIVED).all()
    assert (cmd[first:-1] == 1.25).all() and cmd[-1] == -1.5 and not (status & Status.ABORTED).any()


def test_leaving_the_bounds_gives_the_stop_command_until_a_reset(play):
    out = coasting(30, start=-3.52, speed=-0.5)
    back = coasting(120, start=out[-1, 0])[1:]  # through the goal
    cmd, status = play(np.vstack([out, back]))
    first = (status & Status.ABORTED).argmax()
    assert -4.1 < out[first, 0] < -4 and (status[first:] & Status.ABORTED).all()
    assert cmd[first:30] == pytest.approx(-out[first:, 0] / 4) and not (status & Status.ARRIVED).any()


@pytest.mark.parametrize("stated", [True, False])
def test_an_angle_may_go_round_and_round(stated):
    """Its author either says that it is an angle, or wraps it in `observe`."""
    rate = Signal(name="rate", low=-8, high=8)
    plant = Plant.define(
        [Signal(name="angle"), rate],
        [Actuator(name="torque", low=-4, high=4)],
        lambda x, u, p: [x["rate"], u["torque"]],
    )
    task = Task.define(
        "wheel",
        plant,
        period=0.1,
        timeout=10,
        observations=[Signal(name="angle", low=-3.2, high=3.2, angle=stated), rate],
        observe=lambda x, p, t: [ca.atan2(ca.sin(x["angle"]), ca.cos(x["angle"])), x["rate"]],
        goal=Goal(spans={"rate": (7, 8)}),
        scenarios={"any": Scenario(start={"angle": (-3, 3)})},
    )
    pilot = save(controller(lambda angle, rate: angle / 1000, task), "wheel").pilot()
    pilot.reset(np.zeros((1, 1)))
    for angle in 0.3 * np.arange(100):
        cmd, status = pilot.step(np.array([[angle, 3]]))
        assert (1000 * cmd[0, 0], status[0]) == pytest.approx((math.remainder(angle, math.tau), 0), abs=1e-5)


@pytest.mark.parametrize("kind", ["c", "reference"])
@pytest.mark.parametrize("name", [name for name in CHECKED_IN if name.startswith("auv/")])
def test_slew_limits_hold_from_the_first_step_through_loss_and_arrival(name, kind):
    saved = checked_in(name).controller
    low, high = ranges(saved.commands)
    most, task, rng = (high - low) / 100, saved.task, np.random.default_rng(0)
    slow = [command.but(slew=step / task.period) for command, step in zip(task.commands, most, strict=True)]
    task = task.but(plant=task.plant.but(inputs=slow))
    pilot = pilot_of(save(saved.but(task=task, commands=slow), "slow"), kind)

    handover, docked = rng.uniform(low, high, (50, 2)).astype(np.float32), np.tile([0.1, 0, 0, 0, 0, 0, -9], (50, 1))
    pilot.reset(handover)
    anywhere = rng.uniform(*ranges(task.observations), (5, 50, 7))
    commands = [pilot.step(now)[0] for now in (*anywhere, *[docked * np.nan] * 10, *[docked] * 130)]
    changes = np.abs(np.diff([handover, *commands], axis=0)) / most
    assert changes.max() < 1.0001
    assert changes[0].max() > 0.9999
    np.testing.assert_allclose(commands[-1], task.hold.evaluate({"obs": docked})["cmd"], atol=1e-5)


def test_the_integrator_of_a_saturated_plane_does_not_wind_up():
    saved = checked_in("auv/pid").controller
    pilot = ReferencePilot(saved.but(stages={"law": saved.stages["modes"].cases["law"]}))
    pitching_away, on_course = np.array([[20, 8, -1.5, 0, 0, 1, 0]]), np.array([[20, 0, 0, 1.5, 0, 0, 80]])
    most = checked_in("auv/pid").task.commands[1].high
    recoveries = []
    for periods in (1, 300):
        pilot.reset(np.zeros((1, 2)))
        planes = [abs(pilot.step(pitching_away)[0][0, 1]) for _ in range(periods)]
        assert planes == pytest.approx([most] * periods)
        recoveries.append(pilot.step(on_course)[0][0, 1])
    assert abs(recoveries[0]) < most / 2
    assert recoveries[1] == pytest.approx(recoveries[0], abs=most / 100)


def tank(noise):
    """Nothing but the command says how its one observation should move."""
    level, flow = Signal(name="level", low=-2, high=2), Actuator(name="flow", low=-1, high=1)
    plant = Plant.define([level], [flow], lambda x, u, p: [u["flow"]], step=0.05)
    scenarios = {"any": Scenario(start={"level": (-1.5, 1.5)}, noise={"level": noise})}
    task = Task.define(
        "tank", plant, period=0.1, timeout=8, goal=Goal(spans={"level": (0.4, 0.6)}), scenarios=scenarios
    )
    obs = ca.SX.sym("obs")
    return save(Controller.for_task(task, "pid", {"law": Formula.trace({"obs": obs}, {"cmd": 0.5 - obs})}), "tank")


def test_a_reading_that_ignores_the_command_is_lost():
    pilot = tank(noise=0).pilot()
    pilot.reset(np.zeros((1, 1)))
    statuses = [pilot.step(np.array([[-1.0]]))[1][0] for _ in range(60)]
    assert statuses[2] == Status.SUSPECT and set(statuses[20:]) == {Status.SUSPECT | Status.SIGNAL_LOST}


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_plant_that_creeps_into_its_goal_is_not_stopped_short(noise):
    result = evaluate(tank(noise), runs=1000)
    assert result.soft.value >= 0.99 and (noise or not result.arrivals.missed.count)
