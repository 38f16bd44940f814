"""The stages that compute, beside `Formula`. None keeps any state."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, PositiveInt, model_validator

from auvdock.core.record import Array, Record


class Network(Record):
    """An ONNX model. `source` is its inputs, flattened and joined; `target` is its first output, flattened.

    The last inputs may come from `memory` instead. The further outputs, joined, are then its `next` value.
    """

    type: Literal["network"] = "network"
    source: str
    target: str
    size: int = Field(gt=0)  # of `target`
    memory: str | None = None
    next: str = "next"
    data: bytes = Field(exclude=True, repr=False)

    @property
    def sources(self) -> list[str]:
        return [self.source, self.memory] if self.memory else [self.source]


class Table(Record):
    """A grid over `source` whose every cell chooses one of `rows` for `target`.

    An axis with k inner `edges` has k + 1 cells. A value on an edge belongs to the cell above it, and the outer
    cells reach to infinity. Edges are compared in single precision. `data` is one byte a cell, last axis fastest.
    """

    type: Literal["table"] = "table"
    source: str
    target: str
    edges: tuple[tuple[FiniteFloat, ...], ...] = Field(min_length=1)
    rows: tuple[tuple[FiniteFloat, ...], ...] = Field(min_length=1, max_length=256)
    data: bytes = Field(exclude=True, repr=False)

    @cached_property
    def choices(self) -> Array:
        return np.frombuffer(self.data, np.uint8).reshape([len(axis) + 1 for axis in self.edges])

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if self.choices.max() >= len(self.rows) or any(
            (np.diff(np.array(axis, np.float32)) <= 0).any() for axis in self.edges
        ):
            raise ValueError("a table chooses a row that it lacks, or its edges do not rise in single precision")
        return self


class Product(Record):
    """`target` = `plus` + `left` `right`. Matrices are stored row by row.

    `left` is `rows` by `inner`, and `right` is `inner` by `columns`. If `transposed`, `right` is stored the other way
    round, and so is `left` if `left_transposed`.
    """

    type: Literal["product"] = "product"
    left: str
    right: str
    target: str
    rows: PositiveInt
    inner: PositiveInt
    columns: PositiveInt
    transposed: bool = False
    plus: str | None = None
    left_transposed: bool = False


def product(
    target: str, left: str, right: str, shape: tuple[int, int, int], plus: str | None = None
) -> dict[str, Product]:
    """A stage under its target's name. `shape` is rows, inner and columns, and a prime after a name transposes it."""
    operands = {"left": left.rstrip("'"), "right": right.rstrip("'"), "plus": plus, "target": target}
    transposes = {"left_transposed": left.endswith("'"), "transposed": right.endswith("'")}
    sizes = dict(zip(("rows", "inner", "columns"), shape, strict=True))
    return {target: Product.parse(operands | transposes | sizes)}


class Solve(Record):
    """`target` = `left` times the inverse of `matrix`, which is symmetric, positive definite and `size` by `size`."""

    type: Literal["solve"] = "solve"
    left: str
    matrix: str
    target: str
    rows: PositiveInt
    size: PositiveInt
