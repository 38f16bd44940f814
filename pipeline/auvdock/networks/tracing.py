"""Live torch modules and Stable-Baselines3 models, as ONNX."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from auvdock.core.errors import BadInput
from auvdock.core.record import Array


def traced(module: torch.nn.Module, shape: Sequence[int]) -> bytes:
    """`module` in evaluation mode, for one input of `shape`."""
    file = io.BytesIO()
    with _evaluating(module), warnings.catch_warnings(action="ignore"):
        try:  # The newer exporter needs onnxscript, takes seconds, and fails on torch.distributions.
            example = (_like_weights(module, np.zeros(shape)),)
            torch.onnx.export(module, example, file, input_names=["obs"], opset_version=17, dynamo=False)  # type: ignore[arg-type]
        except Exception as error:  # whatever the user's code raises
            cause = (str(error).strip() or repr(error)).splitlines()[0]
            raise BadInput(f"torch cannot export it for an input of shape {tuple(shape)}: {cause}") from error
    return file.getvalue()


def torch_answers(module: torch.nn.Module, shape: Sequence[int], rows: Array, output: int = 0) -> Array:
    """What `module` itself gives for each row, flattened."""
    with _evaluating(module), torch.no_grad():
        results = [module(_like_weights(module, row.reshape(shape))) for row in rows]
    tensors = [result if isinstance(result, torch.Tensor) else result[output] for result in results]
    return np.array([tensor.cpu().numpy().ravel() for tensor in tensors], float)


class Predictor(torch.nn.Module):
    """All of a Stable-Baselines3 model's `predict(deterministic=True)`, from one flat, raw observation."""

    def __init__(self, model: Any, normalizer: Any) -> None:
        super().__init__()
        self.policy, self.normalizer = model.policy, normalizer if normalizer and normalizer.norm_obs else None
        space = self.policy.observation_space
        self.parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}
        if others := [part for part in self.parts.values() if not isinstance(part, spaces.Box)]:
            raise BadInput(f"its observations hold {others[0]}; only a Box, or a Dict of them, can be imported")
        if any(isinstance(part, torch.nn.RNNBase) for part in self.policy.modules()):
            raise BadInput("it is recurrent; train a feed-forward policy, with past observations as inputs")
        self.sizes = [math.prod(part.shape or ()) for part in self.parts.values()]

    def forward(self, flat: torch.Tensor) -> torch.Tensor:
        pieces = zip(self.parts.items(), flat.split(self.sizes, dim=1), strict=True)
        obs = {key: self._normalized(key, piece.reshape(-1, *(part.shape or ()))) for (key, part), piece in pieces}
        action, space = self.policy._predict(obs.get(None, obs), deterministic=True), self.policy.action_space
        if not isinstance(space, spaces.Box):
            return action
        low, high = (action.new_tensor(limit.ravel()) for limit in (space.low, space.high))
        return (
            low + (action + 1) * ((high - low) / 2) if self.policy.squash_output else action.maximum(low).minimum(high)
        )

    def predictions(self, rows: Array) -> Array:
        """The same by Stable-Baselines3's own route, which shares nothing with `forward`."""
        pieces = zip(self.parts.items(), np.hsplit(rows, np.cumsum(self.sizes)[:-1]), strict=True)
        parts = {key: piece.reshape(len(rows), *(part.shape or ())) for (key, part), piece in pieces}
        obs = parts.get(None, parts)
        with _evaluating(self):
            action, _ = self.policy.predict(
                self.normalizer.normalize_obs(obs) if self.normalizer else obs, deterministic=True
            )
        return np.reshape(action, (len(rows), -1)).astype(float)

    def _normalized(self, key: str | None, obs: torch.Tensor) -> torch.Tensor:
        if not self.normalizer or (key is not None and key not in self.normalizer.norm_obs_keys):
            return obs
        seen, most = self.normalizer.obs_rms if key is None else self.normalizer.obs_rms[key], self.normalizer.clip_obs
        spread = np.sqrt(seen.var + self.normalizer.epsilon)
        return ((obs - obs.new_tensor(seen.mean)) / obs.new_tensor(spread)).clamp(-most, most)


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def _like_weights(module: torch.nn.Module, values: Array) -> torch.Tensor:
    return torch.as_tensor(values).to(next(module.parameters(), torch.zeros(())))


def first_width(module: torch.nn.Module) -> int:
    for part in module.modules():
        if isinstance(part, torch.nn.Linear):
            return int(part.in_features)
    raise BadInput("the module has no linear layer to give the size of its input; pass its `shape`")
