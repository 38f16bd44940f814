"""How a model's observations were normalised and ordered. A saved model holds neither."""

import math
from collections.abc import Collection
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize, VecTransposeImage

from auvdock.core.errors import BadInput, require_known
from auvdock.networks.sb3.frames import Key
from auvdock.networks.sb3.predictor import observation_parts
from auvdock.networks.sb3.wrappers import environment_of, wrappers_of

_EPSILON = 1e-8  # NormalizeObservation's default
_SAY = "pass those of its training as vec_normalize, or vec_normalize=False if there were none"


def normalizers(model: Any, given: Any, ignored: Collection[str]) -> list[VecNormalize]:
    """In the order in which they act. `given` is a VecNormalize, a NormalizeObservation or its `obs_rms`, or False."""
    is_vec_normalize, is_wrapper_ignored = isinstance(given, VecNormalize), "NormalizeObservation" in ignored
    if given and _seen(given) < 1 and model.num_timesteps and given is not _trained_under(model):
        raise BadInput(f"the statistics in vec_normalize are fresh, and have seen no observation; {_SAY}")
    vec_normalize = given if is_vec_normalize or given is False else model.get_vec_normalize_env()
    wrapper = None if is_vec_normalize else given
    if not wrapper and not is_wrapper_ignored:
        wrapper = _wrapper(model)
    if given is None and not vec_normalize and _is_on_policy(model) and model._last_original_obs is not None:
        raise BadInput("the model was trained under VecNormalize; load that too, and pass it as vec_normalize")
    if given is None and not _trained_here(model):
        _require_those_of_training(model, vec_normalize, wrapper is not None or is_wrapper_ignored)
    return [*([_as_vec_normalize(model, wrapper)] if wrapper else []), *([vec_normalize] if vec_normalize else [])]


def _trained_here(model: Any) -> bool:
    """Whether its environment is the one that it learnt in. `load` drops the logger, and `set_env` the observation."""
    has_learnt_here = hasattr(model, "_logger") and model._last_obs is not None and environment_of(model) is not None
    return has_learnt_here or not model.num_timesteps


def _is_on_policy(model: Any) -> bool:
    """Only such a model shows whether it had a VecNormalize: without one, it never sets `_last_original_obs`."""
    return hasattr(model, "rollout_buffer")


def _trained_under(model: Any) -> Any:
    return model.get_vec_normalize_env() if _trained_here(model) else None


def _seen(statistics: Any) -> float:
    """How many observations they have counted, or how many rewards if they normalise only those."""
    fields = getattr(statistics, "__dict__", {})
    moments = fields.get("obs_rms") or fields.get("ret_rms", statistics)
    moments = next(iter(moments.values())) if isinstance(moments, dict) else moments
    if not hasattr(moments, "count") or not hasattr(moments, "mean"):
        kind = type(statistics).__name__
        raise BadInput(f"vec_normalize is a {kind}; pass a VecNormalize, as from VecNormalize.load(path, environment)")
    return float(moments.count)


def _wrapper(model: Any) -> Any:
    """The statistics of Gymnasium's NormalizeObservation, if the environment has that."""
    if "NormalizeObservation" not in dict(wrappers_of(model)):
        return None
    environment = model.get_env().unwrapped
    first, *others = environment.get_attr("obs_rms")
    if any(not np.array_equal(other.mean, first.mean) for other in others):
        raise BadInput(
            "each of its environments has a NormalizeObservation with other statistics; "
            'pass the ones to use, such as vec_normalize=model.get_env().get_attr("obs_rms")[0]'
        )
    if not _trained_here(model) and first.count < model.num_timesteps / environment.num_envs:
        raise BadInput(
            f"its NormalizeObservation has seen {first.count:.0f} observations, and the model {model.num_timesteps}; "
            "pass the wrapper of its training, or that one's obs_rms, as vec_normalize"
        )
    return dict(wrappers_of(model))["NormalizeObservation"] or first


def _require_those_of_training(model: Any, found: Any, has_wrapper: bool) -> None:
    """For a model that was loaded, or given another environment."""
    had_none = _is_on_policy(model) and model._last_original_obs is None
    if found and (had_none or _seen(found) < model.num_timesteps):
        raise BadInput(f"the statistics of its VecNormalize are not those that the model was trained under; {_SAY}")
    if not found and not has_wrapper and (not had_none or _looks_normalised(model.observation_space)):
        raise BadInput(f"a saved model does not hold the statistics of VecNormalize or NormalizeObservation; {_SAY}")


def _looks_normalised(space: Any) -> bool:
    """Whether it is the space that NormalizeObservation gives."""
    return isinstance(space, spaces.Box) and space.dtype == np.float32 and bool(np.isinf([space.low, space.high]).all())


def _as_vec_normalize(model: Any, wrapper: Any) -> VecNormalize:
    """NormalizeObservation does the same arithmetic, with no clip."""
    environment = gymnasium.Env[Any, Any]()
    environment.observation_space, environment.action_space = model.observation_space, model.action_space
    epsilon = getattr(wrapper, "epsilon", _EPSILON)
    normalizer = VecNormalize(DummyVecEnv([lambda: environment]), clip_obs=math.inf, epsilon=epsilon)
    theirs, ours = getattr(wrapper, "obs_rms", wrapper), cast(RunningMeanStd, normalizer.obs_rms)
    ours.mean, ours.var = theirs.mean, theirs.var
    return normalizer


def channels_last(model: Any, images: str | None, is_stacked: bool) -> list[Key]:
    """The images that the C is to take with their channels last. Stable-Baselines3 moves those to the front."""
    parts = observation_parts(model)
    moved = [key for key, part in parts.items() if is_image_space(part) and is_image_space_channels_first(part)]
    if transposer := next((layer for _, layer in wrappers_of(model) if isinstance(layer, VecTransposeImage)), None):
        moved = [] if transposer.skip else getattr(transposer, "image_space_keys", [None])
    if is_stacked and moved:
        if images not in (None, own := "channels_last" if transposer else "channels_first"):
            raise BadInput(f"the C takes frames to stack as the environment gives them; pass images={own!r}")
        images = own
    if images is not None:
        require_known("order of images", [images], ["channels_first", "channels_last"])
        return moved if images == "channels_last" else []
    if (transposer or model.get_env() is None) and (reordered := [key for key in moved if parts[key].shape[0] > 1]):
        raise BadInput(
            f"the model sees images of shape {parts[reordered[0]].shape}, whose channels Stable-Baselines3 may have "
            'moved to the front; say how the C is to take them: images="channels_last" or "channels_first"'
        )
    return []
