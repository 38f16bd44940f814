"""Dropouts, hand-over, slew limits and arrival, for every kind of controller, in the reference and in the C."""

from functools import cache

import numpy as np
import pytest

from auvdock.bundle import load, save
from auvdock.core.guard import Status
from auvdock.core.signal import names, ranges
from auvdock.targets.reference import ReferencePilot
from support import CHECKED_IN, GENERATED

RUNS = 50


@cache
def checked_in(name):
    return load(GENERATED / name)


def pilot_of(bundle, kind):
    return bundle.pilot() if kind == "c" else ReferencePilot(bundle.controller)


@pytest.fixture(params=CHECKED_IN)
def bundle(request):
    return checked_in(request.param)


@pytest.fixture(params=["c", "reference"])
def pilot(request, bundle):
    return pilot_of(bundle, request.param)


def actuators(task):
    return np.random.default_rng(0).uniform(*ranges(task.commands), (RUNS, len(task.commands))).astype(np.float32)


def on_the_way(task, steps):
    """Observations anywhere in the range, but away from the goal."""
    low, high = ranges(task.observations)
    obs = np.random.default_rng(1).uniform(low, high, (steps, RUNS, len(low)))
    approach, span = next(iter(task.goal.spans.items()))
    at = names(task.observations).index(approach)
    obs[..., at] = (max(low[at], high[at], key=lambda end: abs(end - np.mean(span))) + np.mean(span)) / 2
    return obs


def in_the_goal(task):
    return np.tile([np.mean(task.goal.spans.get(name, 0.0)) for name in names(task.observations)], (RUNS, 1))


def spoilt(obs):
    obs = obs.copy()
    obs[np.arange(RUNS), np.arange(RUNS) % obs.shape[1]] = np.resize([np.nan, np.inf, -np.inf], RUNS)
    return obs


def test_a_brief_dropout_holds_the_command_and_leaves_no_trace(bundle, pilot):
    task, obs = bundle.task, on_the_way(bundle.task, 4)
    pilot.reset(actuators(task))
    undisturbed = [pilot.step(now)[0] for now in obs]
    pilot.reset(actuators(task))
    for now, expected in zip(obs, undisturbed, strict=True):
        np.testing.assert_array_equal(pilot.step(now)[0], expected)
        for _ in range(round(task.ride_through / task.period)):
            np.testing.assert_equal(pilot.step(spoilt(now)), (expected, Status.NOT_FINITE))


def test_a_lasting_dropout_ends_in_the_safe_command_until_the_signal_returns(bundle, pilot):
    task, [obs] = bundle.task, on_the_way(bundle.task, 1)
    pilot.reset(actuators(task))
    for _ in range(round(task.ride_through / task.period)):
        np.testing.assert_array_equal(pilot.step(spoilt(obs))[0], actuators(task))  # held from the hand-over
    cmd, status = pilot.step(spoilt(obs))
    assert (cmd == np.float32(task.safe)).all()
    assert (status == Status.NOT_FINITE | Status.SIGNAL_LOST).all()
    cmd, status = pilot.step(obs)
    assert (cmd != np.float32(task.safe)).any()
    assert not status.any()


def test_arrival_is_reported_and_holds_until_a_reset(bundle, pilot):
    task, [away] = bundle.task, on_the_way(bundle.task, 1)
    pilot.reset(actuators(task))
    for _ in range(4):
        pilot.step(in_the_goal(task))
    for obs in (in_the_goal(task), away):
        cmd, status = pilot.step(obs)
        assert (status == Status.ARRIVED).all()
        expected = np.clip(task.hold.evaluate({"obs": obs})["cmd"], *ranges(task.commands))
        np.testing.assert_allclose(cmd, expected, rtol=1e-4, atol=1e-4)
    pilot.reset(actuators(task))
    assert not pilot.step(away)[1].any()


@pytest.mark.parametrize("kind", ["c", "reference"])
@pytest.mark.parametrize("name", [name for name in CHECKED_IN if name.startswith("auv/")])
def test_slew_limits_hold_from_the_first_step_through_loss_and_arrival(name, kind):
    controller = checked_in(name).controller
    low, high = ranges(controller.commands)
    most = (high - low) / 100
    task = controller.task
    slow = [command.but(slew=step / task.period) for command, step in zip(task.commands, most, strict=True)]
    task = task.but(plant=task.plant.but(inputs=slow))
    pilot = pilot_of(save(controller.but(task=task, commands=slow), "slow"), kind)

    obs = on_the_way(task, 5)
    pilot.reset(actuators(task))
    commands = [pilot.step(now)[0] for now in (*obs, *[spoilt(obs[0])] * 10, *[in_the_goal(task)] * 110)]
    changes = np.abs(np.diff([actuators(task), *commands], axis=0)) / most
    assert changes.max() < 1.0001
    assert changes[0].max() > 0.9999
    np.testing.assert_allclose(commands[-1], task.hold.evaluate({"obs": in_the_goal(task)})["cmd"], atol=1e-5)


def test_the_integrator_of_a_saturated_plane_does_not_wind_up():
    pilot = checked_in("auv/pid").pilot()
    pitching_away, on_course = np.array([[20, 8, -1.5, 0, 0, 1, 0]]), np.array([[20, 0, 0, 1.5, 0, 0, 80]])
    most = checked_in("auv/pid").task.commands[1].high
    recoveries = []
    for periods in (1, 3000):
        pilot.reset(np.zeros((1, 2)))
        planes = [abs(pilot.step(pitching_away)[0][0, 1]) for _ in range(periods)]
        assert planes == pytest.approx([most] * periods)
        recoveries.append(pilot.step(on_course)[0][0, 1])
    assert abs(recoveries[0]) < most / 2
    assert recoveries[1] == pytest.approx(recoveries[0], abs=most / 100)
