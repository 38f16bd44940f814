"""Stacked frames: VecFrameStack and Gymnasium's FrameStackObservation."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecFrameStack

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.sb3.wrappers import STACKS, wrappers_of

Key = str | None  # of a part of a Dict observation; None is the whole of a Box


@dataclass(frozen=True)
class Stack:
    """The last `count` frames, oldest first."""

    count: int
    axis: int | None  # of a frame, along which they are joined; None is a new first one
    padding: Array  # one frame, which stands for those before the first
    repeats_first: bool = False  # instead

    def memory(self) -> list[torch.Tensor]:
        """After a reset: the earlier frames, and whether there have been any."""
        return [torch.tensor(np.stack([self.padding] * (self.count - 1)), dtype=torch.float32), torch.zeros(1)]

    def step(self, frame: torch.Tensor, memory: list[torch.Tensor]) -> tuple[torch.Tensor, list[torch.Tensor]]:
        (earlier, started), frame = memory, frame.reshape(1, *self.padding.shape)
        frames = torch.cat([torch.where(started > 0, earlier, frame) if self.repeats_first else earlier, frame])
        joined = frames if self.axis is None else frames.movedim(0, self.axis % self.padding.ndim)
        return joined.reshape(1, -1), [frames[1:], torch.ones(1)]

    def of_episode(self, rows: Array) -> Array:
        """The same in NumPy, for every step."""
        frames = list(rows.reshape(-1, *self.padding.shape))
        frames = [frames[0] if self.repeats_first else self.padding] * (self.count - 1) + frames
        windows = (frames[at : at + self.count] for at in range(len(rows)))
        return np.array([np.stack(each) if self.axis is None else np.concatenate(each, self.axis) for each in windows])


def stacks_of(model: Any, keys: Collection[Key], ignored: Collection[str]) -> dict[Key, Stack]:
    """For each part of the observation, if the model's environment stacks frames."""
    found = [(name, wrapper) for name, wrapper in wrappers_of(model) if name in STACKS and name not in ignored]
    if not found:
        return {}
    (name, wrapper), *others = found
    stacks = _vectorised(wrapper) if isinstance(wrapper, VecFrameStack) else _gymnasiums(model.get_env().unwrapped)
    if others or stacks.keys() != set(keys):
        raise BadInput(
            f"its frames are stacked twice, or their parts joined after {name}; stack them once, after any joining, "
            f"or pass ignore_wrappers=[{name!r}] if your firmware does that"
        )
    return {key: stack for key, stack in stacks.items() if stack.count > 1}


def _vectorised(wrapper: VecFrameStack) -> dict[Key, Stack]:
    parts = getattr(wrapper.stacked_obs, "sub_stacked_observations", {None: wrapper.stacked_obs})
    return {key: Stack(at.n_stack, at.repeat_axis, np.zeros(at.observation_space.shape)) for key, at in parts.items()}


def _gymnasiums(environment: Any) -> dict[Key, Stack]:
    """Its wrapper may live in another process."""
    count, kind, padding = (
        environment.get_attr(name, 0)[0] for name in ("stack_size", "padding_type", "padding_value")
    )
    parts = padding if isinstance(padding, dict) else {None: padding}
    repeats = kind == "reset"
    return {key: Stack(count, None, np.asarray(frame, float) * (not repeats), repeats) for key, frame in parts.items()}
