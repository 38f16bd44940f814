"""Where the cells' edges go, given the accuracy wanted and the memory to spare."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from auvdock.codegen.table import cell_bits
from auvdock.core.errors import BadInput, require_known
from auvdock.core.record import Array
from auvdock.design.cells.grid import Axis, Grid
from auvdock.design.cells.settings import Settings

Edges = list[Array]  # for each axis, with both its ends
Counts = list[list[int]]  # for each grid and axis

MOST_CELLS_AN_AXIS = 65_536
_SMALLER = 0.85  # each layout that a budget may choose, in bytes


def cell_counts(grids: Sequence[Grid], settings: Settings) -> Counts:
    """The axes that the settings leave free share the memory."""
    counts = _scaled_counts(grids, settings)
    if (memory := settings.memory) is None:
        return counts(1)
    if (least := _bytes(grids, counts(0))) > memory:
        raise BadInput(f"memory is {memory:,} bytes, but the cells and accuracy asked for need at least {least:,}")
    return counts(_largest(lambda factor: _bytes(grids, counts(factor)) <= memory))


def smaller_layouts(grids: Sequence[Grid], settings: Settings) -> dict[int | None, Counts]:
    """By the `memory` that gives each, from the least."""
    least, usual = _bytes(grids, _scaled_counts(grids, settings)(0)), _bytes(grids, cell_counts(grids, settings))
    memories = np.geomspace(least, usual, math.ceil(math.log(least / usual, _SMALLER)), endpoint=False)
    return {memory: cell_counts(grids, settings.but(memory=memory)) for memory in map(round, memories.tolist())}


def _scaled_counts(grids: Sequence[Grid], settings: Settings) -> Callable[[float], Counts]:
    """Given a factor on the usual counts of the free axes."""
    every = [axis.name for grid in grids for axis in grid.axes]
    given = dict.fromkeys(every, settings.cells) if isinstance(settings.cells, int) else settings.cells
    fixed = given | {name: len(edges) - 1 for name, edges in settings.edges.items()}
    require_known("axis", [*fixed, *settings.accuracy], every)

    def count(axis: Axis, factor: float) -> int:
        if axis.name in fixed:
            return fixed[axis.name]
        if axis.name not in settings.accuracy:
            return min(max(3, int(factor * axis.cells)), MOST_CELLS_AN_AXIS)
        below, core, above = (math.ceil(length / settings.accuracy[axis.name]) for length in _stretches(axis))
        even = below + core + above
        return min(even, max(min(below + above, 4) + core, int(factor * even)))

    return lambda factor: [[count(axis, factor) for axis in grid.axes] for grid in grids]


def _bytes(grids: Sequence[Grid], counts: Counts) -> int:
    return sum(table_bytes(shape, len(grid.actions)) for grid, shape in zip(grids, counts, strict=True))


def table_bytes(shape: Sequence[int], actions: int) -> int:
    """Packed cells and edges. Sharing blocks that repeat can only make them smaller."""
    return 4 * (-(-math.prod(shape) * cell_bits(actions) // 32) + sum(shape) - len(shape))


def edges_of(grid: Grid, shape: Sequence[int], settings: Settings) -> Edges:
    """In the single precision of the C, so that a table is made on the cells that it is looked up in."""
    edges = []
    for axis, cells in zip(grid.axes, shape, strict=True):
        finest = settings.accuracy.get(axis.name, axis.finest * axis.cells / cells)
        places = np.array(settings.edges.get(axis.name) or _spread(replace(axis, cells=cells, finest=finest)), "f")
        if not (np.diff(places) > 0).all():
            raise BadInput(f"the edges of {axis.name} must rise, in single precision too")
        middles, (low, high) = (places[1:] + places[:-1]) / 2, _core(axis)
        widest = np.diff(places)[(low <= middles) & (middles <= high)].max(initial=0)
        if widest > 1.001 * settings.accuracy.get(axis.name, math.inf):
            raise BadInput(f"{cells} cells along {axis.name} cannot give an accuracy of {finest:g}")
        edges.append(places.astype(float))
    return edges


def _spread(axis: Axis) -> Array:
    """Even in the core. On each side of it, even too or else growing by a steady ratio."""
    (low, high), (below, core, above) = _core(axis), _stretches(axis)
    sides = np.array([below, above])
    if_even, needed = max(1, round(axis.cells * core / (axis.high - axis.low))), math.ceil(core / axis.finest - 1e-6)
    inner = min(max(if_even, needed), axis.cells - int(np.count_nonzero(sides)))
    if not sides.any():
        return np.linspace(low, high, inner + 1)
    width, outer = core / inner, axis.cells - inner

    def cells_within(growth: float) -> Array:
        return np.asarray(np.log1p(growth * sides / width) / growth)

    growth = _largest(lambda growth: needed > if_even and cells_within(growth).sum() >= outer)
    reach = cells_within(growth)
    counts = np.ceil(outer * reach / reach.sum() - 0.501).astype(int).clip(sides > 0, outer - (sides[::-1] > 0))
    down, up = (
        width / growth * np.expm1(growth * np.linspace(0, end, count + 1)[1:])
        for end, count in zip(reach, counts, strict=True)
    )
    return np.concatenate([low - down[::-1], np.linspace(low, high, inner + 1), high + up])


def _core(axis: Axis) -> tuple[float, float]:
    low, high = axis.core or (axis.low, axis.high)
    low, high = max(low, axis.low), min(high, axis.high)
    return (low, high) if low < high else (axis.low, axis.high)


def _stretches(axis: Axis) -> tuple[float, float, float]:
    low, high = _core(axis)
    return low - axis.low, high - low, axis.high - high


def _largest(holds: Callable[[float], bool]) -> float:
    """The largest number from 1e-12 to 1e6 for which something holds, by bisection; the least if none."""
    low, high = 1e-12, 1e6
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
