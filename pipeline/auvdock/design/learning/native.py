"""The learners' C, and tensors bound to it. At their sizes a call of torch costs more than its arithmetic."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auvdock.codegen.render import render
from auvdock.core.record import Array
from auvdock.simulation.batched import FUSED
from auvdock.simulation.outcomes import FLYING
from auvdock.targets.toolchain import load

GROUP = 32  # runs that one thread flies together
_PADDING = 16  # floats in the widest vector. Torch aligns a tensor to that.


@cache
def library() -> tuple[Any, Any]:
    source = render("learning/learning.c.j2", padding=_PADDING, runs=GROUP, flying=FLYING)
    return load({"learning.c": source}, render("learning/learning.h.j2"), FUSED)


def padded(size: int) -> int:
    return -(-size // _PADDING) * _PADDING


class Structs:
    """An array of C structures, given as dictionaries of their fields. It keeps alive the arrays that they point to."""

    def __init__(self, name: str, *items: dict[str, Any]) -> None:
        self._items = items
        self.pointer = library()[0].new(f"{name}[]", [_for_c(item) for item in items])


def _for_c(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _for_c(field) for key, field in value.items()}
    if isinstance(value, Tensor | np.ndarray):
        return address(value)
    return value.pointer if isinstance(value, Structs) else value


def address(array: Tensor | Array) -> Any:
    return library()[0].cast("void *", np.asarray(array).ctypes.data)


class Product:
    """Calling it does `out = keep * out + scale * left @ right`, on the present values of these tensors."""

    def __init__(self, left: Tensor, right: Tensor, out: Tensor, keep: float = 0) -> None:
        rows, columns = out.shape
        if left.shape != (rows, len(right)) or right.shape[1] != columns or not out.is_contiguous():
            raise ValueError(f"cannot multiply {left.shape} by {right.shape} into {out.shape}")
        matrices = {"left": _matrix(left), "right": _matrix(right), "out": _matrix(out), "keep": keep}
        scratch = {"padded_right": len(right), "padded_out": rows}
        self._product = Structs("Product", matrices | {k: torch.zeros(n, padded(columns)) for k, n in scratch.items()})
        self._multiply = library()[1].multiply

    def __call__(self, scale: float = 1) -> None:
        self._multiply(self._product.pointer, scale)


def _matrix(tensor: Tensor) -> dict[str, Any]:
    fields = "entries", "rows", "columns", "row_step", "column_step"
    return dict(zip(fields, (tensor, *tensor.shape, *tensor.stride()), strict=True))
