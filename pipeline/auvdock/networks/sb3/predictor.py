"""A Stable-Baselines3 model's `predict(deterministic=True)` as a torch module, from one flat, raw observation."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecTransposeImage

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.modules.borrowing import borrowed
from auvdock.networks.ports import Port
from auvdock.networks.sb3.frames import Key, Stack


def observation_parts(model: Any) -> dict[Key, spaces.Box]:
    space = model.policy.observation_space
    parts: dict[Key, Any] = dict(space.spaces.items()) if isinstance(space, spaces.Dict) else {None: space}
    if others := [part for part in parts.values() if not isinstance(part, spaces.Box)]:
        raise BadInput(f"its observations hold {others[0]}; only a Box, or a Dict of them, can be imported")
    return parts


class Predictor(torch.nn.Module):
    """`normalizers` are VecNormalize objects, in the order in which they act. The images `channels_last` come so."""

    def __init__(
        self, model: Any, normalizers: Sequence[Any], channels_last: Collection[Key], stacks: Mapping[Key, Stack]
    ) -> None:
        super().__init__()
        self.policy, self.channels_last, self.stacks = model.policy, channels_last, stacks
        parts = observation_parts(model)
        self.shapes = {
            key: (*part.shape[1:], part.shape[0]) if key in channels_last else part.shape for key, part in parts.items()
        }
        self.frames = self.shapes | {key: stack.padding.shape for key, stack in stacks.items()}
        self.sizes = list(map(math.prod, self.frames.values()))
        self.ports = [Port(key or "obs", shape, np.dtype(parts[key].dtype)) for key, shape in self.frames.items()]
        acting = [normalizer for normalizer in normalizers if normalizer.norm_obs]
        self.before_stack = [normalizer for normalizer in acting if self._sees_one_frame(normalizer)]
        self.after_stack = [normalizer for normalizer in acting if normalizer not in self.before_stack]
        self.is_recurrent = hasattr(self.policy, "lstm_actor")  # as in sb3-contrib's RecurrentPPO

    def memory(self) -> list[Any]:
        """The arguments of `forward` after a reset."""
        lstm = [torch.zeros(self.policy.lstm_hidden_state_shape) for _ in "hc"] if self.is_recurrent else []
        return [{key or "": stack.memory() for key, stack in self.stacks.items()}, lstm]

    def forward(self, flat: torch.Tensor, frames: dict[str, Any], lstm: Sequence[torch.Tensor]) -> tuple[Any, ...]:
        obs: dict[Key, torch.Tensor] = {}
        for (key, shape), piece in zip(self.frames.items(), flat.split(self.sizes, dim=1), strict=True):
            piece = _normalized(self.before_stack, key, piece.reshape(-1, *shape))
            if key in self.stacks:
                piece, frames[key or ""] = self.stacks[key].step(piece, frames[key or ""])
            piece = piece.reshape(-1, *self.shapes[key])
            piece = piece.permute(0, 3, 1, 2) if key in self.channels_last else piece
            obs[key] = _normalized(self.after_stack, key, piece)
        if self.is_recurrent:
            action, lstm = self._recurrent_action(obs.get(None, obs), lstm)
        else:
            action = self.policy._predict(obs.get(None, obs), deterministic=True)
        return _within(self.policy, action), frames, lstm

    def _recurrent_action(self, obs: Any, lstm: Sequence[torch.Tensor]) -> tuple[torch.Tensor, Sequence[torch.Tensor]]:
        """The policy's own route branches on whether an episode starts, which cannot be exported."""
        policy = self.policy
        features = BasePolicy.extract_features(policy, obs, policy.pi_features_extractor)
        latent, lstm = policy.lstm_actor(features[None], tuple(lstm))
        distribution = policy._get_action_dist_from_latent(policy.mlp_extractor.forward_actor(latent[0]))
        return distribution.get_actions(deterministic=True), lstm

    def predictions(self, rows: Array) -> Array:
        """The same for an episode by Stable-Baselines3's own route, which shares nothing with `forward`."""
        pieces = zip(self.frames.items(), np.hsplit(rows, np.cumsum(self.sizes)[:-1]), strict=True)
        parts = _all_normalized(self.before_stack, {key: at.reshape(len(rows), *shape) for (key, shape), at in pieces})
        parts |= {key: at.of_episode(parts[key]).reshape(-1, *self.shapes[key]) for key, at in self.stacks.items()}
        parts |= {key: VecTransposeImage.transpose_image(parts[key]) for key in self.channels_last}
        parts, actions, state = _all_normalized(self.after_stack, parts), [], None
        with borrowed(self.policy):
            for step in range(len(rows)):
                obs = {key: part[step] for key, part in parts.items()}
                action, state = self.policy.predict(obs.get(None, obs), state, deterministic=True)
                actions.append(np.ravel(action))
        return np.array(actions, float)

    def _sees_one_frame(self, normalizer: Any) -> bool:
        seen = normalizer.obs_rms if isinstance(normalizer.obs_rms, dict) else {None: normalizer.obs_rms}
        return any(key in seen and seen[key].mean.size == at.padding.size for key, at in self.stacks.items())


def _within(policy: Any, action: torch.Tensor) -> torch.Tensor:
    if not isinstance(space := policy.action_space, spaces.Box):
        return action
    low, high = (action.new_tensor(limit.ravel()) for limit in (space.low, space.high))
    return low + (action + 1) * ((high - low) / 2) if policy.squash_output else action.maximum(low).minimum(high)


def _normalized(normalizers: Sequence[Any], key: Key, obs: torch.Tensor) -> torch.Tensor:
    for normalizer in (at for at in normalizers if key is None or key in at.norm_obs_keys):
        seen, most = normalizer.obs_rms if key is None else normalizer.obs_rms[key], normalizer.clip_obs
        if seen.mean.shape != obs.shape[1:]:
            raise ValueError(f"the statistics are of shape {seen.mean.shape}, and the model sees {(*obs.shape[1:],)}")
        spread = np.sqrt(seen.var + normalizer.epsilon)
        obs = ((obs - obs.new_tensor(seen.mean)) / obs.new_tensor(spread)).clamp(-most, most)
    return obs


def _all_normalized(normalizers: Sequence[Any], parts: dict[Key, Array]) -> dict[Key, Array]:
    obs = parts.get(None, parts)
    for normalizer in normalizers:
        obs = normalizer.normalize_obs(obs)
    return obs if isinstance(obs, dict) else {None: obs}
