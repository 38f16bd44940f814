"""Checkpoints by name. An object lists in `saved` the attributes that change: numbers, arrays, or more such objects."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from auvdock.core.cache import cache_entry
from auvdock.core.files import resource, write_together


class Checkpoint:
    def __init__(self, identity: str) -> None:
        """The learners' own source is part of the name, so that a checkpoint never outlives the code that wrote it."""
        paths = [*Path(__file__).parents[1].rglob("*.py"), *(resource("templates") / "learning").iterdir()]
        source = b"".join(path.read_bytes() for path in sorted(paths))
        self.path = cache_entry("checkpoints", source + identity.encode()) / "checkpoint.npz"

    def save(self, root: object) -> None:
        packed = io.BytesIO()
        arrays: dict[str, Any] = {name: np.asarray(value) for name, _, _, value in _leaves(root, "")}
        np.savez(packed, **arrays)
        write_together(self.path.parent, {self.path.name: packed.getvalue()})

    def load(self, root: object) -> None:
        """Arrays are filled in place, since compiled calls are bound to them."""
        with np.load(self.path) as arrays:
            for name, owner, key, value in _leaves(root, ""):
                if isinstance(value, int | float):
                    setattr(owner, key, arrays[name].item())
                else:
                    np.asarray(value)[...] = arrays[name]


def _leaves(owner: Any, prefix: str) -> Iterator[tuple[str, Any, str, Any]]:
    """Each number or array, with its dotted name, its owner and its key there."""
    if isinstance(owner, dict):
        children = owner
    elif isinstance(owner, list):
        children = {str(at): child for at, child in enumerate(owner)}
    else:
        children = {key: getattr(owner, key) for key in getattr(owner, "_fields", None) or owner.saved}
    for key, child in children.items():
        if isinstance(child, dict | list | tuple) or hasattr(child, "saved"):
            yield from _leaves(child, f"{prefix}{key}.")
        else:
            yield prefix + key, owner, key, child
