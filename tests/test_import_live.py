"""Importing live Stable-Baselines3 models and torch modules."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from auvdock import BadInput, CheckFailed, import_sb3, import_torch
from auvdock.environments import discrete_commands
from graphs import c_answers, normal_rows

SMALL = {"seed": 0, "batch_size": 32}
OFF_POLICY = SMALL | {"buffer_size": 256, "learning_starts": 112}
ON_POLICY = SMALL | {"n_steps": 128, "n_epochs": 1, "learning_rate": 0.03}


def trained(algorithm, make_environment, policy="MlpPolicy", **normalizing):
    environment = VecNormalize(DummyVecEnv([make_environment]), clip_obs=3, **normalizing)
    settings = ON_POLICY if algorithm is sb3.PPO else OFF_POLICY
    return algorithm(policy, environment, policy_kwargs={"net_arch": [16, 16]}, **settings).learn(128)


def predictions(model, obs):
    return model.predict(model.get_vec_normalize_env().normalize_obs(obs), deterministic=True)[0]


def like_those_seen(model):
    seen = model.get_vec_normalize_env().obs_rms
    return np.float32(seen.mean + 1.5 * np.sqrt(seen.var) * normal_rows(len(seen.mean), 200))


@pytest.mark.parametrize("algorithm", [sb3.DDPG, sb3.TD3, sb3.SAC, sb3.PPO])
def test_the_c_takes_raw_observations_and_gives_predict_in_physical_units(algorithm):
    model = trained(algorithm, lambda: gymnasium.make("auvdock/auv-v0"))
    obs, bundle = like_those_seen(model), import_sb3(model, "policy", "bundle")
    expected, half_range = predictions(model, obs), model.action_space.high
    assert half_range[0] == 100 and np.ptp(expected, axis=0).min() > 0.01
    np.testing.assert_allclose(c_answers(bundle, obs) / half_range, expected / half_range, atol=1e-5)


def test_an_attached_dqn_gives_the_commands_of_the_environments_actions():
    model = trained(sb3.DQN, lambda: gymnasium.make("auvdock/auv-v0", discrete=True))
    bundle = import_sb3(model, "policy", "bundle", project="auv")
    obs = np.clip(like_those_seen(model), model.observation_space.low, model.observation_space.high)
    chosen = predictions(model, obs)
    assert len(set(chosen)) > 1
    np.testing.assert_allclose(c_answers(bundle, obs), discrete_commands(bundle.task)[chosen], rtol=1e-6)
    np.testing.assert_array_equal(c_answers(import_sb3(model, "policy", "alone"), obs).ravel(), chosen)
    with pytest.raises(BadInput, match=f"among {model.action_space.n} actions"):
        import_sb3(model, "policy", "bundle", project="auv", actions=[[0, 0], [1, 0]])


def test_actions_that_a_wrapper_scaled_must_be_declared():
    model = trained(sb3.TD3, lambda: gymnasium.wrappers.RescaleAction(gymnasium.make("auvdock/auv-v0"), -1, 1))
    with pytest.raises(BadInput, match='actions="scaled"'):
        import_sb3(model, "policy", "bundle", project="auv")


class Sensors(gymnasium.Env):
    observation_space = spaces.Dict({"depth": spaces.Box(-99, 99, (2,)), "sonar": spaces.Box(-99, 99, (2, 2))})
    action_space = spaces.MultiDiscrete([3, 4])

    def reset(self, **_):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action[0]), False, False, {}


def test_several_sensors_and_several_choices():
    model = trained(sb3.PPO, Sensors, "MultiInputPolicy", norm_obs_keys=["sonar"])
    rows = normal_rows(6) * [1, 1, 50, 50, 50, 50]
    expected = predictions(model, {"depth": rows[:, :2], "sonar": rows[:, 2:].reshape(-1, 2, 2)})
    np.testing.assert_array_equal(c_answers(import_sb3(model, "policy", "bundle"), rows), expected)

    model.save("model.zip")
    with pytest.raises(BadInput, match="trained under VecNormalize"):
        import_sb3(sb3.PPO.load("model.zip"), "policy", "loaded")
    loaded = import_sb3(sb3.PPO.load("model.zip"), "policy", "loaded", vec_normalize=model.get_vec_normalize_env())
    np.testing.assert_array_equal(c_answers(loaded, rows), expected)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first = nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.5))
        self.block = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.Softplus())
        self.first[1].running_mean.normal_()

    def forward(self, obs):
        hidden = self.first(obs)
        return hidden.sum(), nn.functional.leaky_relu(hidden + self.block(hidden) - 1)[:, :3]


def test_a_torch_module_is_imported_as_it_evaluates_and_left_as_it_was():
    module, rows = Residual(), normal_rows(5)
    with pytest.raises(BadInput, match="2 results as `output`"):
        import_torch(module, "policy", "bundle")
    bundle = import_torch(module, "policy", "bundle", output=1)
    assert all(part.training for part in module.modules())
    np.testing.assert_allclose(c_answers(bundle, rows), module.eval()(torch.tensor(rows))[1].detach(), atol=1e-5)


def test_a_branch_that_the_export_loses_is_caught():
    class Branching(nn.Module):
        def forward(self, obs):
            return obs * 2 if obs.sum() > 1 else -obs

    with pytest.raises(CheckFailed, match="differs from the module"):
        import_torch(Branching(), "policy", "bundle", shape=(1, 3))
    assert not Path("bundle").exists()
    with pytest.raises(BadInput, match=r"shape \(1, 4\)"):
        import_torch(nn.Linear(3, 2), "policy", "bundle", shape=(1, 4))
