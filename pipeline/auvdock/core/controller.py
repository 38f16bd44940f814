"""A controller is data: a few stages over named vectors, and its memory."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.record import Array, Record
from auvdock.core.signal import Actuator, Signal
from auvdock.core.task import Task


class Network(Record):
    """An ONNX model. `source` is its inputs, flattened and joined; `target` is its only output, flattened."""

    type: Literal["network"] = "network"
    source: str
    target: str
    size: int = Field(gt=0)  # of the output
    data: bytes = Field(exclude=True, repr=False)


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


Stage = Annotated[Formula | Network | Table, Field(discriminator="type")]


def ports(stage: Stage) -> tuple[list[str], dict[str, int]]:
    """The vectors that a stage reads, and the sizes of those it writes."""
    if isinstance(stage, Formula):
        return list(stage.inputs), {name: len(root) for name, root in stage.outputs.items()}
    return [stage.source], {stage.target: stage.size if isinstance(stage, Network) else len(stage.rows[0])}


class Controller(Record):
    """The stages run in order. They start from `obs`, `last` (the previous command) and `memory`, and must write
    `cmd` and, if there is memory, its `next` value. Guards and limits are put around them: see `core.guard`.
    """

    name: str
    kind: str
    observations: tuple[Signal, ...] = Field(min_length=1)
    commands: tuple[Actuator, ...] = Field(min_length=1)
    stages: dict[str, Stage] = Field(min_length=1)
    memory: tuple[str, ...] = ()  # what each entry is
    seed: Formula | None = None  # `last` to `memory` at hand-over; zeros if absent
    task: Task | None = None
    origin: dict[str, Any] = {}  # settings, seed and learning curve: whatever repeats it, and no clock time

    @classmethod
    def for_task(cls, task: Task, kind: str, stages: dict[str, Stage], **fields: Any) -> Self:
        interface = {"observations": task.observations, "commands": task.commands, "task": task}
        return cls.parse({"name": f"{task.name}_{kind}", "kind": kind, "stages": stages} | interface | fields)

    @cached_property
    def vectors(self) -> dict[str, int]:
        """The size of every named vector."""
        sizes = {"obs": len(self.observations), "last": len(self.commands), "memory": len(self.memory)}
        for name, stage in self.stages.items():
            reads, writes = ports(stage)
            if not sizes.keys() >= set(reads) or sizes.keys() & writes:
                raise ValueError(f"stage {name} reads a vector before it is written, or writes one twice")
            sizes |= writes
        return sizes

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        require_identifier(self.name)
        if not all(re.fullmatch("[a-z][a-z0-9_]*", name) for name in (*self.stages, *self.vectors)):
            raise ValueError("stages and vectors must have lower-case identifiers for names")
        if (self.vectors.get("cmd"), self.vectors.get("next", 0)) != (len(self.commands), len(self.memory)):
            raise ValueError("the stages must write cmd, one value a command, and next, one value a memory")
        return self


def require_identifier(name: str) -> None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,47}", name):
        raise BadInput(f"the name {name!r} cannot start a C symbol: use a letter, then up to 47 letters, digits or _")
