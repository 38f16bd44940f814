"""The wrappers between a model and its environment, and which of them change what passes."""

import copy
import re
from collections.abc import Collection, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper

from auvdock.core.errors import BadInput, require_known
from auvdock.core.signal import ranges
from auvdock.core.task import Task

# These keep records, end episodes or change rewards. Some write files, so they are not tried.
_BYSTANDERS = frozenset(
    "Autoreset ClipReward HumanRendering Monitor NormalizeReward OrderEnforcing PassiveEnvChecker "  # noqa: SIM905
    "RecordEpisodeStatistics RecordVideo RenderCollection TimeLimit TransformReward "
    "VecCheckNan VecMonitor VecVideoRecorder".split()
)
STACKS = ("FrameStackObservation", "VecFrameStack")
_FOLDED_IN = {"NormalizeObservation", "VecNormalize", "VecTransposeImage", *STACKS}  # once each
_TRIAL_STEPS = 100
_BOTH = ("observations", "actions")


def environment_of(model: Any) -> Any:
    """None if it has none, or if that has closed the processes that knew its wrappers."""
    environment = model.get_env()
    return None if environment is None or getattr(environment.unwrapped, "closed", False) else environment


def wrappers_of(model: Any) -> Iterator[tuple[str, Any]]:
    """From the model outwards, each by name. One that lives in another process is None."""
    layer = model.get_env()
    while isinstance(layer, VecEnvWrapper):
        yield type(layer).__name__, layer
        layer = layer.venv
    if isinstance(layer, SubprocVecEnv) and not layer.closed:
        (description,) = layer.env_method("__str__", indices=0)  # as <Monitor<TimeLimit<PendulumEnv<Pendulum-v1>>>>
        wrapping = re.sub(r"<\w+( instance|<[^<>]*>)>+$", "", description)
        yield from ((name, None) for name in re.findall(r"<(\w+)", wrapping))
    if isinstance(layer, DummyVecEnv):
        wrapper = layer.envs[0]
        while isinstance(wrapper, gymnasium.Wrapper):
            yield type(wrapper).__name__, wrapper
            wrapper = wrapper.env


def require_no_changes(model: Any, ignored: Collection[str], actions_are_stated: bool) -> None:
    """Refuse a wrapper whose work the C would lack."""
    wrappers, met = list(wrappers_of(model)), set[str]()
    require_known("wrapper", ignored, [name for name, _ in wrappers])
    if "VecNormalize" in ignored or "VecTransposeImage" in ignored:
        raise BadInput('to leave those wrappers out, pass vec_normalize=False or images="channels_first"')
    for name, wrapper in wrappers:
        is_folded_in = name in _FOLDED_IN - met or wrapper is (model.get_vec_normalize_env() or False)
        met.add(name)
        if is_folded_in or name in _BYSTANDERS or name in ignored:
            continue
        changed = _changes(name, wrapper) - ({"actions"} if actions_are_stated else set())
        if changed:
            remedy = 'with a project, pass actions="scaled", "physical" or their rows; or ' * (changed == {"actions"})
            raise BadInput(
                f"the wrapper {name} may change the {' or '.join(sorted(changed))}, and the C would not; "
                f"{remedy}pass ignore_wrappers=[{name!r}] if your firmware does that, or if it only served training"
            )


def require_raw_observations(model: Any, task: Task) -> None:
    """A model with no environment shows no wrappers, but one that rescales observations leaves its own limits."""
    space = model.observation_space
    if environment_of(model) is None and isinstance(space, spaces.Box) and space.is_bounded():
        limits, own = np.reshape([space.low, space.high], (2, -1)), np.array(ranges(task.observations))
        if limits.shape == own.shape and not np.allclose(limits, own):
            raise BadInput(
                f"the model's observation space is not that of {task.name}, so a wrapper may have scaled it; "
                "load the model with its environment"
            )


def _changes(name: str, wrapper: Any) -> set[str]:
    """Found by stepping a copy of it around a stand-in for its environment. If that cannot be done, it may be both."""
    if not isinstance(wrapper, gymnasium.Wrapper):
        return {"actions"} if name.endswith("Action") else set(_BOTH)
    try:
        inner = _StandIn(wrapper.env)
        trial = copy.deepcopy(wrapper, {id(wrapper.env): inner})
        choices, changed = copy.deepcopy(trial.action_space), set()
        choices.seed(0)
        obs, _ = trial.reset(seed=0)
        for _ in range(_TRIAL_STEPS):
            if not _same(trial.observation_space, obs, inner.observation_space, inner.obs):
                changed.add("observations")
            inner.actions.clear()
            obs, *_ = trial.step(copy.deepcopy(action := choices.sample()))
            if len(inner.actions) != 1 or not _same(choices, action, inner.action_space, inner.actions[0]):
                changed.add("actions")
    except Exception:  # whatever the user's code raises
        return set(_BOTH)
    return changed


class _StandIn(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Makes up observations and notes actions, so that the user's environment does not move."""

    def __init__(self, environment: gymnasium.Env[Any, Any]) -> None:
        super().__init__(copy.copy(environment.unwrapped))  # a wrapper may set its attributes
        self.action_space = environment.action_space
        self.observation_space = copy.deepcopy(environment.observation_space)
        self.observation_space.seed(0)
        self.actions: list[Any] = []

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        self.obs = self.observation_space.sample()
        return copy.deepcopy(self.obs), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.actions.append(action)
        return self.reset()[0], 0.0, False, False, {}


def _same(space: spaces.Space[Any], value: Any, other_space: spaces.Space[Any], other: Any) -> bool:
    flat, other_flat = (np.asarray(spaces.flatten(*pair)) for pair in ((space, value), (other_space, other)))
    return flat.shape == other_flat.shape and np.allclose(flat, other_flat, rtol=1e-6, atol=0)
