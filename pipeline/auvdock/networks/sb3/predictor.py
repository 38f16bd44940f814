"""A Stable-Baselines3 model's `predict(deterministic=True)` as a torch module, from one flat, raw observation."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.modules.borrowing import borrowed
from auvdock.networks.modules.tracing import FEED_FORWARD
from auvdock.networks.ports import Port

Key = str | None  # of a part of a Dict observation; None is the whole of a Box


def observation_parts(model: Any) -> dict[Key, spaces.Box]:
    space = model.policy.observation_space
    parts: dict[Key, Any] = dict(space.spaces.items()) if isinstance(space, spaces.Dict) else {None: space}
    if others := [part for part in parts.values() if not isinstance(part, spaces.Box)]:
        raise BadInput(f"its observations hold {others[0]}; only a Box, or a Dict of them, can be imported")
    if any(isinstance(part, torch.nn.RNNBase) for part in model.policy.modules()):
        raise BadInput(f"it is recurrent; {FEED_FORWARD}")
    return parts


class Predictor(torch.nn.Module):
    """`normalizers` are VecNormalize objects, in the order in which they act. The images `channels_last` come so."""

    def __init__(self, model: Any, normalizers: Sequence[Any], channels_last: Collection[Key]) -> None:
        super().__init__()
        self.policy, self.channels_last = model.policy, channels_last
        self.normalizers = [normalizer for normalizer in normalizers if normalizer.norm_obs]
        parts = observation_parts(model)
        self.shapes = {
            key: (*part.shape[1:], part.shape[0]) if key in channels_last else part.shape for key, part in parts.items()
        }
        self.sizes = list(map(math.prod, self.shapes.values()))
        self.ports = [Port(key or "obs", shape, np.dtype(parts[key].dtype)) for key, shape in self.shapes.items()]

    def forward(self, flat: torch.Tensor) -> torch.Tensor:
        obs: dict[Key, torch.Tensor] = {}
        for (key, shape), piece in zip(self.shapes.items(), flat.split(self.sizes, dim=1), strict=True):
            obs[key] = piece.reshape(-1, *shape)
            if key in self.channels_last:
                obs[key] = obs[key].permute(0, 3, 1, 2)
            for normalizer in self.normalizers:
                obs[key] = _normalized(normalizer, key, obs[key])
        action, space = self.policy._predict(obs.get(None, obs), deterministic=True), self.policy.action_space
        if not isinstance(space, spaces.Box):
            return action
        low, high = (action.new_tensor(limit.ravel()) for limit in (space.low, space.high))
        if self.policy.squash_output:
            return low + (action + 1) * ((high - low) / 2)
        return action.maximum(low).minimum(high)

    def predictions(self, rows: Array) -> Array:
        """The same by Stable-Baselines3's own route, which shares nothing with `forward`."""
        from stable_baselines3.common.vec_env import VecTransposeImage

        pieces = zip(self.shapes.items(), np.hsplit(rows, np.cumsum(self.sizes)[:-1]), strict=True)
        parts = {key: piece.reshape(len(rows), *shape) for (key, shape), piece in pieces}
        parts |= {key: VecTransposeImage.transpose_image(parts[key]) for key in self.channels_last}
        obs = parts.get(None, parts)
        for normalizer in self.normalizers:
            obs = normalizer.normalize_obs(obs)
        with borrowed(self.policy):
            action, _ = self.policy.predict(obs, deterministic=True)
        return np.reshape(action, (len(rows), -1)).astype(float)


def _normalized(normalizer: Any, key: Key, obs: torch.Tensor) -> torch.Tensor:
    if key is not None and key not in normalizer.norm_obs_keys:
        return obs
    seen, most = normalizer.obs_rms if key is None else normalizer.obs_rms[key], normalizer.clip_obs
    if seen.mean.shape != obs.shape[1:]:
        raise ValueError(f"the statistics are of shape {seen.mean.shape}, and the model sees {tuple(obs.shape[1:])}")
    spread = np.sqrt(seen.var + normalizer.epsilon)
    return ((obs - obs.new_tensor(seen.mean)) / obs.new_tensor(spread)).clamp(-most, most)
