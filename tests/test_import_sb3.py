"""Importing live Stable-Baselines3 models."""

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
from gymnasium import spaces, wrappers
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from auvdock import BadInput, import_sb3, load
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
    assert "scale" in import_sb3(model, "policy", "bundle", project="auv", actions="scaled").controller.all_stages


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


def pendulum():
    return gymnasium.make("Pendulum-v1")


def briefly(algorithm, environment):
    settings = ON_POLICY if algorithm is sb3.PPO else OFF_POLICY
    return algorithm("MlpPolicy", environment, policy_kwargs={"net_arch": [8]}, **settings).learn(128)


def assert_gives(expected, model, rows, **options):
    bundle = import_sb3(model, "policy", "bundle", **options)
    np.testing.assert_allclose(c_answers(bundle, rows), np.reshape(expected, (len(rows), -1)), atol=1e-5)


def assert_refused(model, cause, **options):
    with pytest.raises(BadInput, match=cause):
        import_sb3(model, "policy", "refused", **options)


@pytest.mark.parametrize("algorithm", [sb3.SAC, sb3.PPO])
def test_a_loaded_model_needs_the_statistics_of_its_training(algorithm):
    model, fresh = trained(algorithm, pendulum), VecNormalize(DummyVecEnv([pendulum]))
    model.save("model.zip")
    model.get_vec_normalize_env().save("statistics.pkl")
    for environment in (None, pendulum(), fresh):
        assert_refused(algorithm.load("model.zip", environment), "VecNormalize.* as vec_normalize")
    assert_refused(algorithm.load("model.zip"), "fresh", vec_normalize=fresh)
    assert_refused(algorithm.load("model.zip"), "is a str; .*VecNormalize.load", vec_normalize="statistics.pkl")
    fresh.reset()
    assert_refused(algorithm.load("model.zip", fresh), "not those that the model was trained under")

    loaded = algorithm.load("model.zip", VecNormalize.load("statistics.pkl", DummyVecEnv([pendulum])))
    assert_gives(predictions(model, rows := like_those_seen(model)), loaded, rows)
    model.set_env(pendulum())
    assert_refused(model, "as vec_normalize")


@pytest.mark.parametrize(("algorithm", "options"), [(sb3.SAC, {"vec_normalize": False}), (sb3.PPO, {})])
def test_a_model_with_no_statistics_needs_no_word_where_that_shows(algorithm, options):
    model, rows = briefly(algorithm, pendulum()), normal_rows(3)
    model.save("model.zip")
    expected = model.predict(rows, deterministic=True)[0]
    assert_gives(expected, model, rows)
    assert_gives(expected, algorithm.load("model.zip"), rows, **options)


def normalised():
    return wrappers.NormalizeObservation(pendulum(), epsilon=0.1)


def test_gymnasiums_normalisation_is_folded_in():
    environment, rows = normalised(), normal_rows(3)
    model = briefly(sb3.PPO, environment)
    environment.update_running_mean = False
    expected = model.predict(environment.observation(rows), deterministic=True)[0]
    assert not np.allclose(expected, model.predict(rows, deterministic=True)[0], atol=0.01)
    assert_gives(expected, model, rows)

    model.save("model.zip")
    assert_refused(sb3.PPO.load("model.zip"), "NormalizeObservation; pass")
    assert_refused(sb3.PPO.load("model.zip", normalised()), "has seen 0 observations")
    assert_gives(expected, sb3.PPO.load("model.zip", normalised()), rows, vec_normalize=environment)
    assert_refused(briefly(sb3.PPO, DummyVecEnv([normalised] * 2)), "other statistics")


class Offset(gymnasium.Wrapper):
    """Counts its steps, and adds to the observation and the reward."""

    def __init__(self, environment, offset):
        super().__init__(environment)
        self.offset, self.steps = offset, []

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        self.steps.append(action)
        self.unwrapped.last_u = action
        return obs + self.offset, reward + 1, *rest


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda e: wrappers.RescaleObservation(e, 0, 1), "RescaleObservation may change the observations"),
        (lambda e: wrappers.RescaleAction(e, -1, 1), "RescaleAction may change the actions"),
        (lambda e: wrappers.FlattenObservation(Offset(e, 0.5)), "Offset may change the observations"),
        (lambda e: VecFrameStack(DummyVecEnv([lambda: wrappers.FrameStackObservation(e, 2)]), 2), "stacked twice"),
    ],
)
def test_a_wrapper_whose_work_the_c_would_lack_is_refused(wrap, cause):
    assert_refused(sb3.PPO("MlpPolicy", wrap(pendulum())), f"{cause}.*ignore_wrappers")


def test_a_wrapper_that_changes_nothing_or_is_ignored_is_left_out():
    rows, environment = normal_rows(3), Offset(wrappers.RescaleObservation(pendulum(), 0, 1), 0)
    model = sb3.PPO("MlpPolicy", environment, seed=0)
    assert_refused(model, "unknown wrapper.*RescaleObservation", ignore_wrappers=["RescaleObs"])
    assert_gives(model.predict(rows, deterministic=True)[0], model, rows, ignore_wrappers=["RescaleObservation"])
    assert not environment.steps and not hasattr(environment.unwrapped, "last_u")


def test_a_loaded_model_that_saw_other_ranges_than_the_problems_is_refused():
    sb3.PPO("MlpPolicy", wrappers.RescaleObservation(gymnasium.make("auvdock/auv-v0"), -1, 1)).save("model.zip")
    assert_refused(sb3.PPO.load("model.zip"), "observation space is not that of auv", project="auv")


def test_wrappers_in_other_processes_are_seen():
    environment = SubprocVecEnv([lambda: wrappers.RescaleObservation(pendulum(), 0, 1)], "fork")
    model = sb3.PPO("MlpPolicy", environment)
    assert_refused(model, "RescaleObservation may change")
    import_sb3(model, "policy", "bundle", ignore_wrappers=["RescaleObservation"])
    environment.close()


class Camera(Sensors):
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)


def test_the_order_of_an_image_is_stated_unless_it_never_changed():
    model, images = sb3.TD3("MlpPolicy", Camera((5, 4, 3)), buffer_size=1, seed=0), normal_rows(60) ** 2 * 50 // 1 % 256
    model.save("model.zip")
    for unsure in (model, sb3.TD3.load("model.zip")):
        assert_refused(unsure, 'images="channels_last" or "channels_first"')
    expected = model.predict(images.reshape(-1, 5, 4, 3).astype(np.uint8), deterministic=True)[0]
    assert_gives(expected, model, images, images="channels_last")
    first = images.reshape(-1, 5, 4, 3).transpose(0, 3, 1, 2).reshape(-1, 60)
    assert_gives(expected, model, first, images="channels_first")
    assert_gives(expected, sb3.TD3.load("model.zip", Camera((3, 5, 4))), first)
    assert {(signal.low, signal.high) for signal in load("bundle").controller.observations} == {(0, 255)}
