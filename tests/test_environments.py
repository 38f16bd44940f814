"""The Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import auvdock.environments  # noqa: F401
from auvdock import load
from auvdock.problems import PROBLEMS
from auvdock.simulation.loop import Simulator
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
def test_the_vector_environment_restarts_the_runs_that_end(cmd, outcome):
    envs = gymnasium.make_vec("auvdock/auv-v0", num_envs=3, scenario="paper")
    first, _ = envs.reset(seed=0)
    info = {}
    while not info:
        obs, _, terminated, truncated, info = envs.step(np.tile(np.float32(cmd), (3, 1)))
    assert info["final_info"]["outcome"].tolist() == [outcome] * 3
    assert (truncated.all(), terminated.all()) == (outcome == "timed out", outcome != "timed out")
    assert obs.tolist() == first.tolist()
    assert (info["final_obs"][:, 0] < 19).all()
