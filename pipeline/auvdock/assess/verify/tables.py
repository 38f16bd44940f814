"""Inputs aimed at a controller's tables: their cells, and both sides of their edges."""

from collections.abc import Callable, Iterator

import numpy as np

from auvdock.assess.verify.cases import Cases, Sampler
from auvdock.core.controller import Controller, Table
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.targets.reference import ReferencePilot

_CANDIDATES, _MOST_CELLS, _CROSSINGS = 100_000, 300_000, 2048
Locator = Callable[[Array], Array]  # from observations to the numbers of their cells


def table_cases(controller: Controller) -> Iterator[Cases]:
    """Each is the first step after a reset. A table that a network or another table feeds is not aimed at."""
    draw = Sampler(controller)
    handover = np.float32([controller.task.handover]) if controller.task else draw.handovers(1)
    features = _features(controller, handover)
    tables = [stage for stage in controller.stages.values() if isinstance(stage, Table)]
    cells, edges = [], []
    for table in (table for table in tables if table.source in features(draw.anywhere(1))):

        def locate(obs: Array, table: Table = table) -> Array:
            axes = zip(table.edges, features(obs)[table.source].astype(np.float32).T, strict=True)
            index = [np.searchsorted(np.float32(inner), axis, side="right") for inner, axis in axes]
            return np.asarray(np.ravel_multi_index(index, table.choices.shape))

        direct = table.source == "obs" and table.choices.size <= _MOST_CELLS
        cells.append(_centres(draw, table) if direct else _one_in_each_cell(draw, locate, table.choices.size))
        edges.append(_astride_edges(draw, locate, cells[-1]))
    reached = f"{sum(map(len, cells)):,} of {sum(table.choices.size for table in tables):,}"
    for name, parts in ((f"table cells, {reached}", cells), ("table edges", edges)):
        if sum(map(len, parts)):
            obs = np.vstack(parts)
            yield Cases(name, handover.repeat(len(obs), axis=0), obs[None])


def _features(controller: Controller, handover: Array) -> Callable[[Array], dict[str, Array]]:
    """From observations to every vector that formulas alone make of them."""
    start = ReferencePilot(controller)
    start.reset(handover)

    def features(obs: Array) -> dict[str, Array]:
        vectors = {"obs": obs, "last": start.last.repeat(len(obs), 0), "memory": start.memory.repeat(len(obs), 0)}
        for stage in controller.stages.values():
            if isinstance(stage, Formula) and vectors.keys() >= stage.inputs.keys():
                vectors |= stage.evaluate(vectors)
        return vectors

    return features


def _centres(draw: Sampler, table: Table) -> Array:
    bounds = [np.array([low, *inner, high]) for low, inner, high in zip(draw.low, table.edges, draw.high, strict=True)]
    axes = np.meshgrid(*((axis[:-1] + axis[1:]) / 2 for axis in bounds), indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, len(bounds)).astype(np.float32)


def _one_in_each_cell(draw: Sampler, locate: Locator, size: int) -> Array:
    """A search: the observations found so far lend entries to each other, which reaches narrow cells too."""
    batch = min(_CANDIDATES, 4 * size)
    found = np.vstack([draw.anywhere(batch // 2), draw.central(batch // 2)]).astype(np.float32)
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
