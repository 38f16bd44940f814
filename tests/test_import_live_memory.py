"""Importing torch modules and Stable-Baselines3 models that have memory."""

import copy
from collections import deque

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

from auvdock import BadInput, import_sb3, import_torch
from graphs import c_episode, normal_rows

ROWS = normal_rows(3, 200)


class Keeping(nn.Module):
    """Remembers in every way at once."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.core, self.head = nn.LSTM(3, 4, batch_first=True), nn.Linear(4, 3)
        self.register_buffer("average", torch.ones(1, 3))
        self.register_buffer("unused", torch.zeros(1, 3))
        self.state, self.cache, self.frames = None, None, deque([torch.zeros(1, 3)] * 2, maxlen=2)

    def forward(self, obs):
        self.cache = torch.arange(3) if self.cache is None else self.cache
        self.unused.add_(obs)
        oldest = self.frames[0]
        self.frames.append(obs)
        features, self.state = self.core(self.average.mul_(0.9).add_(0.1 * obs)[None], self.state)
        return self.head(features[0]) + oldest * self.cache


def test_a_module_keeps_its_memory_in_the_state_and_is_left_as_it_was():
    module = Keeping()
    bundle = import_torch(module, "policy", "bundle")
    assert module.state is None and (module.average == 1).all() and not module.frames[1].any()
    assert [state.size for state in bundle.controller.state.values()] == [3 + 2 * 4 + 2 * 3]
    with torch.no_grad():
        expected = [module(torch.tensor(row[None]))[0] for row in ROWS]
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


class Deployed(nn.Module):
    """As recurrent policies of legged robots are saved."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.core, self.head = nn.LSTM(3, 4), nn.Linear(4, 2)
        self.register_buffer("h", torch.zeros(1, 1, 4))
        self.register_buffer("c", torch.zeros(1, 1, 4))

    def forward(self, obs):
        features, (h, c) = self.core(obs.unsqueeze(0), (self.h, self.c))
        self.h[:] = h
        self.c[:] = c
        return self.head(features.squeeze(0))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("wrap", [lambda loaded: loaded, lambda loaded: nn.Sequential(loaded, nn.Tanh())])
def test_a_saved_torchscript_module_keeps_its_memory(wrap):
    torch.jit.script(Deployed()).save("policy.pt")
    module = wrap(torch.jit.load("policy.pt"))
    bundle = import_torch(module, "policy", "bundle")
    assert not any(buffer.any() for buffer in module.buffers())
    with torch.no_grad():
        expected = [module(torch.tensor(row[None]))[0] for row in ROWS]
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


class Passing(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.cell = nn.LSTMCell(3, 4)

    def forward(self, obs, h, c):
        h, c = self.cell(obs, (h, c))
        return h.sum(), h[:, :2], h, c


class Smoothing(nn.Module):
    def forward(self, obs, previous):
        return obs - previous, (obs + previous) / 2


@pytest.mark.parametrize(
    ("build", "start", "options"),
    [
        (lambda: nn.GRU(3, 2, num_layers=2), [None], {}),
        (Passing, [torch.zeros(1, 4)] * 2, {"output": 1}),
        (Smoothing, [torch.ones(1, 3)], {"shape": (1, 3), "memory": [torch.ones(1, 3)]}),
    ],
)
def test_memory_that_is_passed_in_and_returned(build, start, options):
    module, expected = build(), []
    for row in ROWS:
        results = module(torch.tensor(row[None]), *start)
        start = results[-len(start) :]
        expected.append(results[options.get("output", 0)].detach()[0])
    bundle = import_torch(module, "policy", "bundle", **options)
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


class Stacking(nn.Module):
    def __init__(self):
        super().__init__()
        self.frames = deque(maxlen=2)

    def forward(self, obs):
        self.frames.append(obs)
        return obs - self.frames[0]


class Differencing(nn.Module):
    previous = None

    def forward(self, obs):
        change, self.previous = obs - (obs if self.previous is None else self.previous), obs
        return change


class Hidden(nn.Module):
    def forward(self, obs, hidden):
        return obs + hidden


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (Stacking(), {}, "cannot be followed; keep that in tensors of fixed shapes"),
        (Differencing(), {}, "cannot be followed; .* first values from the start"),
        (Hidden(), {}, "if 'hidden' is its memory, pass its first value as `memory`"),
        (Hidden(), {"memory": [torch.zeros(3)]}, "return it last"),
    ],
)
def test_memory_that_cannot_be_followed_is_refused(module, options, cause):
    with pytest.raises(BadInput, match=cause):
        import_torch(module, "policy", "bundle", shape=(1, 3), **options)


class Replay(gymnasium.Env):
    """Gives ROWS in turn."""

    action_space = spaces.Box(-2, 2, (2,))

    def __init__(self, as_dict=False):
        box = spaces.Box(-9, 9, (3,))
        self.parts = {"a": slice(1), "b": slice(1, 3)} if as_dict else None
        self.observation_space = spaces.Dict(a=spaces.Box(-9, 9, (1,)), b=spaces.Box(-9, 9, (2,))) if as_dict else box

    def reset(self, **_):
        self.rows = iter(np.vstack([ROWS, ROWS]))
        return self.step(None)[0], {}

    def step(self, _):
        row = next(self.rows)
        return {key: row[part] for key, part in self.parts.items()} if self.parts else row, row[0], False, False, {}


class Camera(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 255, (5, 6, 1), np.uint8), Replay.action_space
    frames = (np.outer(ROWS[:10], np.arange(10) * 50) % 256).astype(np.uint8).reshape(10, 5, 6, 1)

    def reset(self, **_):
        self.shown = iter(self.frames)
        return next(self.shown), {}

    def step(self, _):
        return next(self.shown), 0.0, False, False, {}


def vectorised(environment):
    return DummyVecEnv([lambda: environment])


@pytest.mark.parametrize(
    ("algorithm", "policy", "environment"),
    [
        (RecurrentPPO, "MlpLstmPolicy", lambda: VecNormalize(vectorised(Replay()))),
        (RecurrentPPO, "MultiInputLstmPolicy", lambda: VecFrameStack(VecNormalize(vectorised(Replay(True))), 2)),
        (PPO, "MlpPolicy", lambda: VecNormalize(VecFrameStack(vectorised(Replay()), 4))),
        (PPO, "MlpPolicy", lambda: wrappers.FlattenObservation(wrappers.FrameStackObservation(Replay(), 3))),
        (PPO, "MlpPolicy", lambda: wrappers.FrameStackObservation(Replay(), 3, padding_type=np.float32([1, 2, 3]))),
    ],
)
def test_the_c_acts_as_the_model_does_in_its_own_environment(algorithm, policy, environment):
    sizes = {"net_arch": [8]} | ({"lstm_hidden_size": 8, "n_lstm_layers": 2} if algorithm is RecurrentPPO else {})
    settings = {"n_steps": 32, "batch_size": 32, "n_epochs": 2, "learning_rate": 0.05, "seed": 0}
    model = algorithm(policy, environment(), policy_kwargs=sizes, **settings).learn(32)
    bundle, environment = import_sb3(model, "policy", "bundle"), model.get_env()
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = False
    obs, state, expected = environment.reset(), None, []
    for _ in ROWS:
        action, state = model.predict(copy.deepcopy(obs), state, deterministic=True)
        obs = environment.step(action)[0]
        expected.append(action[0])
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


def test_stacked_images_come_as_the_environment_gives_them():
    camera = Camera()
    model = PPO("MlpPolicy", VecFrameStack(vectorised(camera), 3), seed=0)
    with pytest.raises(BadInput, match="pass images='channels_last'"):
        import_sb3(model, "policy", "bundle", images="channels_first")
    obs = [model.get_env().reset(), *(model.get_env().step(np.zeros((1, 2)))[0] for _ in range(9))]
    frames = camera.frames.reshape(10, -1)
    expected = model.predict(np.vstack(obs), deterministic=True)[0]
    np.testing.assert_allclose(c_episode(import_sb3(model, "policy", "bundle"), frames), expected, atol=1e-6)
