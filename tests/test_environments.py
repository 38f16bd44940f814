"""The Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import auvdock.environments  # noqa: F401
from auvdock import BadInput, Scenario, load
from auvdock.problems import PROBLEMS
from auvdock.simulation.loop import Simulator
from cart import cart
from support import GENERATED


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize(
    ("problem", "options"),
    [*((name, {}) for name in PROBLEMS), ("auv", {"discrete": True, "render_mode": None}), ("auv", {"shaped": True})],
)
def test_the_checker_passes(problem, options):
    env = gymnasium.make(f"auvdock/{problem}-v0", **options).unwrapped
    check_env(env)
    assert env.reset(seed=1)[0].tolist() != env.reset(seed=2)[0].tolist()


def test_a_controller_docks_in_the_environment_as_it_does_in_the_simulator():
    saved, env = load(GENERATED / "auv/pid"), gymnasium.make("auvdock/auv-v0", scenario="paper")
    pilot, (obs, _), periods, ended = saved.pilot(), env.reset(seed=0), 0, False
    pilot.reset(np.array([saved.task.handover]))
    while not ended:
        obs, _, ended, truncated, info = env.step(pilot.step(obs[None])[0][0])
        periods += 1
        assert not truncated
    assert info == {"outcome": "soft", "is_success": True}
    assert 0.2 * periods == pytest.approx(Simulator(saved.task).fly(pilot, "paper", range(1)).time[0], abs=0.25)


@pytest.mark.parametrize(("cmd", "outcome"), [([60, 0.02], "x_r out of bounds"), ([5, 0], "timed out")])
def test_the_vector_environment_can_restart_in_the_same_step(cmd, outcome):
    envs = gymnasium.make_vec("auvdock/auv-v0", num_envs=3, scenario="paper", autoreset_mode="SameStep")
    first, _ = envs.reset(seed=0)
    info = {}
    while not info:
        obs, _, terminated, truncated, info = envs.step(np.tile(np.float32(cmd), (3, 1)))
    assert info["final_info"]["outcome"].tolist() == [outcome] * 3
    assert (truncated.all(), terminated.all()) == (outcome == "timed out", outcome != "timed out")
    assert obs.tolist() == first.tolist()
    assert (info["final_obs"][:, 0] < 19).all()


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_each_autoreset_mode_behaves_as_gymnasiums_own(mode):
    options = {"project": cart(), "scenario": "still"}
    ours = gymnasium.make_vec("auvdock/auv-v0", 2, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec("auvdock/auv-v0", 2, "sync", {"autoreset_mode": mode}, **options)
    np.testing.assert_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    endings = 0
    for _ in range(60):
        (*mine, info), (*other, their_info) = (envs.step(np.float32([[2], [0.5]])) for envs in (ours, theirs))
        np.testing.assert_equal(mine, other)
        assert info.keys() == their_info.keys()
        ended = mine[2] | mine[3]
        endings += ended.sum()
        if mode.name == "DISABLED" and ended.any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                ours.step(np.zeros((2, 1)))
            np.testing.assert_equal(*(envs.reset(options={"reset_mask": ended})[0] for envs in (ours, theirs)))
    assert endings >= 5


def test_vector_observation_wrappers_work_by_default():
    envs = gymnasium.wrappers.vector.NormalizeObservation(gymnasium.make_vec("auvdock/auv-v0", 16))
    envs.reset(seed=0)
    assert np.abs(envs.step(np.zeros((16, 2)))[0][:, 0]).max() < 3


@pytest.mark.parametrize("action", [-1, 9, 1.5, [1, 2]])
def test_a_discrete_action_that_does_not_exist_is_refused(action):
    env = gymnasium.make("auvdock/auv-v0", discrete=True).unwrapped
    env.reset(seed=0)
    with pytest.raises(BadInput, match="action"):
        env.step(action)


def test_a_missing_reading_keeps_its_last_value():
    slow = Scenario(start={"position": -2, "speed": 1}, rate={"position": 2}, between={"position": "nan"})
    env = gymnasium.make("auvdock/auv-v0", project=cart({"slow": slow}))
    env.reset(seed=0)
    assert [env.step(np.float32([0]))[0][0] for _ in range(6)] == pytest.approx([-2, -2, -2, -2, -1.5, -1.5])


def test_the_cheaper_training_model_follows_the_exact_simulator():
    task = load(GENERATED / "auv/pid").task
    scenario = task.scenario("paper").but(delay=1, lag={"delta_s": 0.3}, offset={"current_x": -0.2})
    env = gymnasium.make("auvdock/auv-v0", project=task.but(scenarios={"wide": scenario}, required={}))
    sequence = np.random.default_rng(0).uniform(env.action_space.low, env.action_space.high, (250, 2)).astype("f")
    commands = iter(sequence)

    class Scripted:
        def reset(self, cmd):
            pass

        def step(self, obs, runs):
            return next(commands)[None], np.zeros(1)

    exact = Simulator(task).fly(Scripted(), scenario, range(1), record=True).history.obs[60, 0]
    env.reset(seed=0)
    assert [env.step(cmd)[0] for cmd in sequence[:60]][-1] == pytest.approx(exact, abs=5e-3)
