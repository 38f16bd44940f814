"""Where each action takes each cell, found by flying a model from samples in it, in compiled C."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.codegen.expressions import statements
from auvdock.codegen.render import render
from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula, column
from auvdock.core.progress import Progress
from auvdock.core.record import Array
from auvdock.design.cells.grid import Grid
from auvdock.design.cells.layout import Edges
from auvdock.design.cells.settings import Settings
from auvdock.simulation.batched import VECTORISED
from auvdock.targets.toolchain import load

MOST_BYTES = 4 * 2**30
LONGEST_HOLD = 0.1  # of the cost of failure, in seconds: how long an action is held in a cell that it does not leave
_PAIRS_A_JOB = 16_384
_DECLARATIONS = """
int64_t transitions(int64_t first, int64_t last, const void *shape, const void *edges, const void *offsets,
                    int64_t actions, const void *rows, int64_t reach, int64_t substeps, int64_t longest_hold,
                    double discount, void *cost, void *count, void *to, void *weight);
"""


@dataclass(frozen=True)
class Transitions:
    """Pair p is action p % actions in cell p // actions. It costs `cost[p]`, and leads to the cells
    `to[first[p]:first[p + 1]]`. Their `weight`s are discounted probabilities; what is missing from 1 ends the run.
    """

    shape: tuple[int, ...]
    cost: Array  # float32
    first: Array  # uint32
    to: Array  # uint32
    weight: Array  # float32


def require_room(shape: Sequence[int], actions: int, samples: int) -> None:
    """An estimate of the peak: a cell's image straddles two cells an axis, and its parts are copied once."""
    cells = math.prod(shape)
    needed = cells * (actions * 16 * (1 + min(samples, 2 ** len(shape))) + 16 * len(shape))
    room = min(MOST_BYTES, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    if needed > room:
        size = " x ".join(map(str, shape)) if cells < 1e30 else "that many"
        raise BadInput(
            f"a grid of {size} cells needs about {min(needed, 10**99) / 2**30:.3g} GB to solve, and the limit here is "
            f"{room / 2**30:.3g} GB; ask for fewer cells or set memory"
        )


def map_cells(grid: Grid, edges: Edges, period: float, settings: Settings, workers: int | None = None) -> Transitions:
    """Each pair is worked out alone, so the result is the same for any number of `workers`."""
    shape = tuple(len(axis) - 1 for axis in edges)
    samples, actions = settings.samples_for(shape), len(grid.actions)
    ffi, library = load(
        {"transitions.c": _source(grid, samples)}, _DECLARATIONS, [*VECTORISED, "-ftree-vectorize", "-freciprocal-math"]
    )
    arrays = np.array(shape, np.int64), np.concatenate(edges), _lattice(samples, len(edges))
    given = (
        *map(ffi.from_buffer, arrays),
        actions,
        ffi.from_buffer(np.array(grid.actions, float)),
        settings.adjoining if settings.method == "cacm-rl" else 1,
        round(period / grid.step),
        math.ceil(min(LONGEST_HOLD * grid.failure, grid.horizon) / period),
        math.exp(-grid.step / grid.horizon),
    )
    cells, a_job = math.prod(shape), max(1, _PAIRS_A_JOB // actions)
    cost, first = np.empty(cells * actions, np.float32), np.zeros(cells * actions + 1, np.uint32)

    def job(start: int) -> tuple[Array, Array]:
        stop = min(start + a_job, cells)
        to, weight = (np.empty((stop - start) * actions * samples, kind) for kind in (np.uint32, np.float32))
        results = cost[start * actions :], first[start * actions + 1 :], to, weight
        used = library.transitions(start, stop, *given, *map(ffi.from_buffer, results))
        return to[:used].copy(), weight[:used].copy()

    parts, progress = [], Progress()
    pool = ThreadPoolExecutor(workers or os.cpu_count())
    try:
        for part in pool.map(job, range(0, cells, a_job)):
            parts.append(part)
            progress.say(f"{grid.name}: mapped {min(1, len(parts) * a_job / cells):.0%} of {cells:,} cells")
    finally:
        pool.shutdown(cancel_futures=True)
    to, weight = map(np.concatenate, zip(*parts, strict=True))
    return Transitions(shape, cost, np.cumsum(first, out=first), to, weight)


def _lattice(count: int, dimensions: int) -> Array:
    """Points of the unit cube, one column each: evenly spaced along every axis, and well mixed across them."""
    ratio = 2.0
    for _ in range(40):  # the golden ratio, generalised to more dimensions
        ratio = (1 + ratio) ** (1 / max(dimensions, 2))
    turns = (0.5 + np.outer(ratio ** -np.arange(dimensions), np.arange(count) - (count - 1) / 2)) % 1
    turns[0] = np.arange(count)
    return np.asarray((turns.argsort(axis=1, kind="stable").argsort(axis=1) + 0.5) / count)


def _source(grid: Grid, samples: int) -> str:
    point = ca.SX.sym("point", len(grid.axes))
    entered = column(grid.enter(point))
    state, action = ca.SX.sym("state", entered.numel()), ca.SX.sym("action", len(grid.actions[0]))
    move = grid.move(state, action)
    enter = statements(Formula.trace({"point": point}, {"state": entered}))
    results = {"following": move.state, "reached": move.point, "cost": move.cost, "ended": move.ended}
    step = statements(Formula.trace({"state": state, "action": action}, results))
    return render(
        "cells/transitions.c.j2",
        enter=enter,
        move=step,
        functions=enter.functions | step.functions,
        sizes={"AXES": point.numel(), "STATES": state.numel(), "COMMANDS": action.numel(), "SAMPLES": samples},
    )
