"""Inputs aimed at a controller's tables: their cells, and both sides of their edges."""

from collections.abc import Callable, Iterator

import casadi as ca
import numpy as np

from auvdock.assess.verify.cases import Cases, Sampler
from auvdock.core.controller import LAW, Controller
from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.core.stages import Block, Product, Solve, Stage, Table, reads, walk
from auvdock.simulation.batched import Batched
from auvdock.targets.reference import ReferencePilot

_CANDIDATES, _MOST_CELLS, _CROSSINGS = 100_000, 300_000, 2048
Locator = Callable[[Array], Array]  # from observations to the numbers of their cells


def table_cases(controller: Controller) -> Iterator[Cases]:
    """Each is the first step after a reset. A table that a filter, a network or another table feeds is not aimed at."""
    if controller.intermittent:
        return
    draw = Sampler(controller)
    handover = np.array([controller.task.handover], np.float32) if controller.task else draw.handovers(1)
    vectors = _symbolic_vectors(controller, handover)
    tables = [stage for stage in controller.all_stages.values() if isinstance(stage, Table)]
    cells, edges = [], []
    for table in (table for table in tables if table.source in vectors):
        locate = _locator(table, Formula.trace({"obs": vectors["obs"]}, {"point": vectors[table.source]}))
        direct = table.source == "obs" and table.choices.size <= _MOST_CELLS
        cells.append(_centres(draw, table) if direct else _one_in_each_cell(draw, locate, table.choices.size))
        edges.append(_astride_edges(draw, locate, cells[-1]))
    reached = f"{sum(map(len, cells)):,} of {sum(table.choices.size for table in tables):,}"
    for name, parts in ((f"table cells, {reached}", cells), ("table edges", edges)):
        if sum(map(len, parts)):
            obs = np.vstack(parts)
            yield Cases(name, handover.repeat(len(obs), axis=0), obs[None])


def _symbolic_vectors(controller: Controller, handover: Array) -> dict[str, Symbol]:
    """Every vector that the law's formulas and matrix operations make of the first observation."""
    start = ReferencePilot(controller)
    start.reset(handover)
    vectors = {"obs": ca.SX.sym("obs", len(controller.observations)), "last": ca.SX(start.last.T)}
    for path, stage in walk(controller.stages) if controller.task else ():
        if path[-1] == LAW and isinstance(stage, Block):
            return _as_symbols(stage, path, vectors, start)
    return _as_symbols(Block(stages=controller.stages, results=()), (), vectors, start)


def _as_symbols(
    stage: Stage, path: tuple[str, ...], vectors: dict[str, Symbol], start: ReferencePilot
) -> dict[str, Symbol]:
    """`vectors`, and what this stage makes of them if that can be written as a formula."""

    def matrix(name: str, columns: int) -> Symbol:
        return ca.reshape(vectors[name], columns, -1).T

    if not vectors.keys() >= {name for name, size in reads(stage).items() if size}:
        return vectors
    match stage:
        case Block():
            vectors = vectors | {name: ca.SX(start.state[*path, name].T) for name in stage.state}
            vectors |= {name: ca.SX(named.values) for name, named in stage.parameters.items()}
            for name, inner in stage.stages.items():
                vectors = _as_symbols(inner, (*path, name), vectors, start)
        case Formula():
            results = stage.function.call([vectors.get(name, ca.SX(0, 1)) for name in stage.inputs])
            return vectors | dict(zip(stage.outputs, results, strict=True))
        case Product():
            right = matrix(stage.right, stage.inner).T if stage.transposed else matrix(stage.right, stage.columns)
            left = matrix(stage.left, stage.rows).T if stage.left_transposed else matrix(stage.left, stage.inner)
            return vectors | {stage.target: ca.vec((left @ right).T) + vectors.get(stage.plus or "", 0)}
        case Solve():
            solved = ca.solve(matrix(stage.matrix, stage.size), matrix(stage.left, stage.size).T)
            return vectors | {stage.target: ca.vec(solved)}
    return vectors


def _locator(table: Table, source: Formula) -> Locator:
    """It only aims the inputs and judges nothing, so it may be compiled."""
    point = Batched(source)

    def locate(obs: Array) -> Array:
        axes = zip(table.edges, point(obs.T)[0].astype(np.float32), strict=True)
        index = [np.searchsorted(np.array(inner, np.float32), axis, side="right") for inner, axis in axes]
        return np.asarray(np.ravel_multi_index(index, table.choices.shape))

    return locate


def _centres(draw: Sampler, table: Table) -> Array:
    bounds = [np.array([low, *inner, high]) for low, inner, high in zip(draw.low, table.edges, draw.high, strict=True)]
    axes = np.meshgrid(*((axis[:-1] + axis[1:]) / 2 for axis in bounds), indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, len(bounds)).astype(np.float32)


def _one_in_each_cell(draw: Sampler, locate: Locator, size: int) -> Array:
    """A search: the observations found so far lend entries to each other, which reaches narrow cells too."""
    batch = min(_CANDIDATES, 4 * size)
    found = draw.mixed(batch)
    cells = locate(found)
    for _ in range(8):
        cells, first = np.unique(cells, return_index=True)
        found = found[first]
        if len(found) >= min(size, _MOST_CELLS):
            break
        one, other = found[draw.rng.integers(len(found), size=(2, batch))]
        nudged = other + (draw.central(batch) - other) * draw.rng.uniform(0, 1, (batch, 1)) ** 8
        mixed = draw.some_replaced(one, nudged).astype(np.float32)
        found, cells = np.vstack([found, mixed]), np.concatenate([cells, locate(mixed)])
    return np.asarray(found[np.unique(cells, return_index=True)[1]])


def _astride_edges(draw: Sampler, locate: Locator, known: Array) -> Array:
    """Pairs of observations in different cells, which differ by one unit in the last place of one entry."""
    inside, target = known[draw.rng.integers(len(known), size=(2, _CROSSINGS))]
    entry = draw.rng.integers(known.shape[1], size=(_CROSSINGS, 1)) == np.arange(known.shape[1])
    outside, home = np.where(entry, target, inside), locate(inside)
    crossing = locate(outside) != home
    inside, outside, home = _ordinal(inside[crossing]), _ordinal(outside[crossing]), home[crossing]
    for _ in range(32):
        middle = (inside + outside) // 2
        same = (locate(_from_ordinal(middle)) == home)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    return _from_ordinal(np.vstack([inside, outside]))


def _ordinal(values: Array) -> Array:
    """Floats as integers in the same order, so that 32 halvings leave any two side by side."""
    return np.asarray(np.abs(values).view(np.int32) * np.sign(values).astype(np.int64))


def _from_ordinal(ordinals: Array) -> Array:
    return np.asarray(np.abs(ordinals).astype(np.int32).view(np.float32) * np.sign(ordinals).astype(np.float32))
