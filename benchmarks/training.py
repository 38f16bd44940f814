"""Seconds of training until a policy is 99% soft on `rough`: ddpg and apg against SBX and Stable-Baselines3.

All get the same vectorised environment, features, reward, networks and cores. The clock runs from building the
learner, and stops while a policy is validated. Imports are not counted, and compiled code is cached for everyone.
The learners take turns. Processor time is given too, since on a busy machine it means more than the wall's.
"""

import itertools
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import sbx
import stable_baselines3
import torch
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.vec_env import VecEnv

from auvdock.core.cache import cache_entry
from auvdock.core.record import Array
from auvdock.design import apg, ddpg
from auvdock.design.learning.perceptron import Pass
from auvdock.environments import DockingVectorEnv
from auvdock.problems import built_in
from ratios import Ratio, show

SEEDS = range(100, 110)  # the peers' settings below, and ours, were chosen on others
VALIDATION_RUNS = 2000
TIME_LIMIT = 60  # processor seconds, after which a learner is given that time
STEPS_BETWEEN_VALIDATIONS = 8192  # as for ours
# The best of about twenty trials over DDPG, TD3 and SAC, learning rates, updates, returns, noise and runs.
TUNED = {
    "SBX": (sbx.DDPG, {"learning_rate": 1e-3, "qf_learning_rate": 4e-3}),
    "Stable-Baselines3": (stable_baselines3.TD3, {"learning_rate": 2e-3, "n_steps": 8}),
}
RUNS = 128
COMMON = {"n_steps": 4, "tau": 0.02, "train_freq": 8, "gradient_steps": 16, "batch_size": 256, "buffer_size": 300_000}

Policy = Callable[[Array], Array]  # features to actions, one row a run
log = logging.getLogger(__name__)


class Sb3Env(VecEnv):
    """Our vector environment behind Stable-Baselines3's interface, with no loop over the runs that go on."""

    def __init__(self, runs: int, seed: int) -> None:
        self.env = DockingVectorEnv("auv", runs, shaped=True, autoreset_mode="SameStep")
        self.env.reset(seed=seed)
        super().__init__(runs, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> Array:
        return self.env.reset()[0]

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self.env.step(self.actions)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for run in np.flatnonzero(terminated | truncated):
            infos[run] = {"terminal_observation": info["final_obs"][run], "TimeLimit.truncated": truncated[run]}
        return obs, reward, terminated | truncated, infos

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


class Noise(ActionNoise):
    """Correlated noise for all runs in one call, which is much quicker than the library's loop over them."""

    def __init__(self, size: float, shape: tuple[int, int], seed: int) -> None:
        self.size, self.value, self.rng = size, np.zeros(shape), np.random.default_rng(seed)

    def __call__(self) -> Array:
        self.value = 0.7 * self.value + 0.714 * self.rng.standard_normal(self.value.shape)
        return self.size * self.value

    def reset(self, *_: Any, **__: Any) -> None:
        pass


def peer(algorithm: Any, settings: dict[str, Any], seed: int) -> Iterator[Policy]:
    settings = COMMON | {"learning_starts": 2000, "policy_kwargs": {"net_arch": [64, 64]}} | settings
    model = algorithm("MlpPolicy", Sb3Env(RUNS, seed), seed=seed, **settings)
    _, callback = model._setup_learn(10**9, reset_num_timesteps=False)
    model.action_noise = Noise(0.3, (RUNS, 2), seed)  # only now, or it would be wrapped in a loop over the runs
    while True:
        for _ in range(STEPS_BETWEEN_VALIDATIONS // (8 * RUNS)):
            model.collect_rollouts(model.env, callback, model.train_freq, model.replay_buffer, model.action_noise, 2000)
            if model.num_timesteps > model.learning_starts:
                model.train(batch_size=model.batch_size, gradient_steps=model.gradient_steps)
        jax.block_until_ready(getattr(model.policy, "actor_state", None))
        yield lambda features: model.predict(features, deterministic=True)[0]


def ours(settings: ddpg.Settings, seed: int) -> Iterator[Policy]:
    training = ddpg.prepare(built_in("auv"), settings, seed)
    flight = Pass(training.policy, VALIDATION_RUNS)
    for _ in training:
        yield lambda features: np.tanh(flight.forward(features.T).numpy().T)


def is_99_percent_soft(policy: Policy, envs: DockingVectorEnv) -> bool:
    features, _ = envs.reset(seed=1)
    flying, failed = np.ones(VALIDATION_RUNS, bool), 0
    while flying.any() and failed <= 0.01 * VALIDATION_RUNS:
        features, _, terminated, truncated, info = envs.step(policy(features))
        failed += (flying & (terminated | truncated) & ~info["is_success"]).sum() if info else 0
        flying &= ~(terminated | truncated)
    return failed <= 0.01 * VALIDATION_RUNS


def seconds_to_dock(training: Iterator[Policy], limit: float = TIME_LIMIT) -> Array:
    """By the wall and by the processor."""
    envs = DockingVectorEnv("auv", VALIDATION_RUNS, scenario="rough", shaped=True)
    spent = np.zeros(2)
    while spent[1] < limit:
        start = np.array([time.perf_counter(), time.process_time()])
        policy = next(training)
        spent += [time.perf_counter(), time.process_time()] - start
        if is_99_percent_soft(policy, envs):
            break
    return spent


def measure(peers: Sequence[str] = tuple(TUNED)) -> list[Ratio]:
    jax.config.update("jax_compilation_cache_dir", str(cache_entry("builds", "jax")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    torch.set_num_threads(1)  # quicker than two for Stable-Baselines3 too
    learners = {"ddpg": partial(ours, ddpg.Settings()), "apg": partial(ours, apg.Settings())}
    learners |= {name: partial(peer, *TUNED[name]) for name in peers}
    for learner in learners.values():
        next(learner(0))
    seconds: dict[str, list[Array]] = {name: [] for name in learners}
    for seed, (name, learner) in itertools.product(SEEDS, learners.items()):
        seconds[name].append(seconds_to_dock(learner(seed)))
        log.info("%s, seed %d: %.2f s, %.2f s of the processor", name, seed, *seconds[name][-1])
    median = {name: np.median(times, axis=0) for name, times in seconds.items()}
    return [
        Ratio(f"{kind}: time to 99% soft on rough, median of ten", name, unit, median[kind][at], median[name][at])
        for kind, name in itertools.product(("ddpg", "apg"), peers)
        for at, unit in enumerate(("s", "CPU s"))
    ]


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    show(measure(sys.argv[1:] or tuple(TUNED)))
