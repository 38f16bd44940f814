"""Runs a user's torch module without changing it."""

import copy
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


@contextmanager
def borrowed(module: torch.nn.Module) -> Iterator[torch.nn.Module]:
    """In evaluation mode, and with copies of its state. A deep copy fails on many modules once they have trained."""
    if isinstance(module, torch.jit.ScriptModule):
        yield copy.deepcopy(module).eval()
        return
    originals = {part: dict(vars(part)) for part in module.modules()}
    try:
        for part, attributes in originals.items():
            vars(part).update(_copied(attributes))
        yield module.eval()
    finally:
        for part, attributes in originals.items():
            vars(part).clear()
            vars(part).update(attributes)


def _copied(value: Any) -> Any:
    if isinstance(value, torch.nn.Parameter | np.ndarray | torch.jit.ScriptModule):
        return copy.deepcopy(value)
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, dict):
        duplicate = copy.copy(value)
        duplicate.update({key: _copied(item) for key, item in value.items()})
        return duplicate
    if isinstance(value, deque):
        return deque(map(_copied, value), value.maxlen)
    return type(value)(map(_copied, value)) if type(value) in (list, tuple) else value
