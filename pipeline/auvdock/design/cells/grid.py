"""What a problem tells the cell mapper: which tables to make, over what, and on which model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from auvdock.core.formula import Formula, Symbol
from auvdock.core.stages import Stage


@dataclass(frozen=True)
class Axis:
    """The ends of `core` are edges, and no cell between them is wider than `finest`.

    Cells are even if there are enough for that. Otherwise they grow away from the core.
    """

    name: str
    low: float
    high: float
    cells: int
    core: tuple[float, float] | None = None  # the whole axis, if absent
    finest: float = math.inf


class Move(NamedTuple):
    """Where a step of a model leads."""

    state: Symbol
    point: Symbol  # one value an axis
    cost: Symbol  # of the step, with any penalty for how the run ended
    ended: Symbol


@dataclass(frozen=True)
class Grid:
    """One table, from the vector `source` to a row of `actions` in `target`, and the model that it is made on.

    `enter(point)` is the model's state at a place in the grid, and `move(state, action)` is a step of `step` seconds.
    Both work on CasADi vectors.
    """

    name: str
    source: str
    target: str
    axes: tuple[Axis, ...]
    actions: tuple[tuple[float, ...], ...]  # the first wins a tie
    enter: Callable[[Symbol], Symbol | Sequence[Symbol]]
    move: Callable[[Symbol, Symbol], Move]
    step: float  # divides the task's period
    failure: float  # the cost of giving up, and so the most that a cell can be worth
    horizon: float = math.inf  # seconds over which costs are discounted by e; for a model that never ends


@dataclass(frozen=True)
class Tables:
    """A controller of several tables. `before` writes their sources and any `next` memory; `after` writes `cmd`."""

    grids: tuple[Grid, ...]
    before: Stage | None = None
    after: Formula | None = None
    memory: tuple[str, ...] = ()  # what each entry is; all are zero at hand-over


@dataclass(frozen=True)
class TablePlan:
    """A hint. It is a function so that only cell mapping pays for it."""

    tables: Callable[[], Tables]
