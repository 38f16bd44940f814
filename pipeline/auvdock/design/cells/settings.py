"""What a user may choose about a table."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat

from auvdock.core.record import Record

Count = Annotated[int, Field(ge=3, le=65_536)]
Positive = Annotated[FiniteFloat, Field(gt=0)]


class Settings(Record):
    """Mappings are by the name of an axis. With no hint from the problem, the axes are its observations."""

    accuracy: dict[str, Positive] = {}  # the widest that a cell may be at the goal
    memory: int | None = Field(None, gt=0)  # bytes for all cells and edges
    cells: Count | dict[str, Count] = {}  # along every axis, or along some
    edges: dict[str, Annotated[tuple[FiniteFloat, ...], Field(min_length=2)]] = {}  # exactly these, ends included
    levels: int = Field(3, ge=2, le=256)  # of each command, with no hint
    method: Literal["cacm-rl*", "cacm-rl"] = "cacm-rl*"
    samples: int | None = Field(None, ge=1, le=1024)  # CACM-RL*: starts in each cell
    adjoining: int = Field(1, ge=1, le=100)  # CACM-RL: cells that a transition spans
    explore: FiniteFloat = Field(0.0, ge=0, le=1e5)  # seconds on the plant; if any, its equations are not used

    def samples_for(self, shape: Sequence[int]) -> int:
        """On a fine grid in the plane, half as many give all but the same table."""
        fine = len(shape) <= 2 and math.prod(shape) > 100_000
        return 1 if self.method == "cacm-rl" else self.samples or (16 if fine else 32)


PRESETS: dict[str, dict[str, Any]] = {"quick": {"samples": 8}, "paper": {"cells": 21}}

CellSettings = Settings  # its public name
