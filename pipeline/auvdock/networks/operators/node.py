"""One ONNX node, as an operator's lowering sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auvdock.networks.vectors import Tensor, Unsupported, View, as_view


@dataclass(frozen=True)
class Node:
    inputs: list[Tensor]  # those that are given
    named: dict[str, Any]  # attributes, with their defaults, and inputs: many moved from one to the other by opset
    shapes: list[tuple[int, ...]]  # of the outputs
    dtype: np.dtype  # of the first output
    opset: int
    faults: list[View]  # an operator adds a truth value here where ONNX calls its inputs an error

    @property
    def x(self) -> View:
        return as_view(self.inputs[0])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shapes[0]

    def constant(self, name: str, default: Any = None) -> Any:
        if isinstance(value := self.named.get(name, default), View):
            raise Unsupported(f"its {name} is computed at run time; export the model with that fixed")
        return value

    def __getitem__(self, name: str) -> Any:
        return self.constant(name)


Operator = Callable[[Node], View | list[View]]
