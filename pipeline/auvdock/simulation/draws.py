"""Every random number of a run. Each follows from the run's seed and its position, so a run can be flown alone."""

import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from auvdock.codegen.render import render
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.batched import VECTORISED
from auvdock.targets.toolchain import load

# Reports use seeds from 0 up. These ranges are kept apart from them, and from each other.
VALIDATION_SEEDS, TRAINING_SEEDS = 1 << 61, 1 << 62
WHITE_NOISE = 1 << 32  # the position of its stream; the start and the parameters are at 0


def stream(name: str) -> int:
    """Where the numbers for one purpose begin, so that adding a disturbance leaves the others as they were."""
    return (2 + zlib.crc32(name.encode()) // 2) << 32


def uniform(seeds: Array, first: int, spans: Sequence[tuple[float, float]]) -> Array:
    """One row a span and one column a seed, from the numbers at positions `first` on."""
    ffi, library = _library()
    seeds, shares = np.ascontiguousarray(seeds, np.uint64), np.empty((len(spans), len(seeds)))
    library.uniform(ffi.from_buffer(seeds), len(seeds), first, len(spans), ffi.from_buffer(shares))
    low, high = np.array(spans, float).T[:, :, None]
    return np.asarray(low + (high - low) * shares)


def normal(seeds: Array, positions: Array, shifts: Array | int, out: Array) -> Array:
    """Fills `out` with standard normal numbers: one row a position, and one column a seed, moved on by its shift."""
    if out.shape != (len(positions), len(seeds)) or out.dtype != float:
        raise ValueError(f"the noise must be float64 of shape {len(positions), len(seeds)}")
    ffi, library = _library()
    moved = np.empty(len(seeds), np.uint64)
    moved[:] = shifts
    given = [ffi.from_buffer(np.ascontiguousarray(array, np.uint64)) for array in (seeds, moved, positions)]
    library.normal(*given[:2], len(seeds), given[2], len(positions), ffi.from_buffer(out))
    return out


def starts(task: Task, scenario: Scenario, seeds: Array) -> tuple[Array, Array]:
    """The first state and the parameters of each run, one column a run."""
    plant = task.plant
    spans = [
        *(
            scenario.start.get(name, (value, value))
            for name, value in zip(names(plant.states), task.start, strict=True)
        ),
        *(scenario.scale.get(name, (1, 1)) for name in names(plant.parameters)),
        *(scenario.offset.get(name, (0, 0)) for name in names(plant.parameters)),
    ]
    drawn = uniform(seeds, 0, spans)
    x, scale, offset = np.split(drawn, [len(plant.states), len(plant.states) + len(plant.parameters)])
    param = plant.nominal[:, None] * scale + offset
    rows = dict(zip(names(plant.parameters), param, strict=True)) | dict(zip(names(plant.states), x, strict=True))
    for name, polar in scenario.polar.items():
        length, direction = uniform(seeds, stream(f"polar {name}"), [polar.length, polar.direction])
        rows[polar.of[0]] += length * np.cos(direction)
        rows[polar.of[1]] += length * np.sin(direction)
    return x, param


def same(values: Sequence[float] | Array, seeds: Array) -> Array:
    """These values in the column of every run."""
    return np.repeat(np.array(values, float)[:, None], len(seeds), axis=1)


@cache
def _library() -> tuple[Any, Any]:
    declarations = """
    void uniform(const void *, int64_t, uint64_t, int64_t, void *);
    void normal(const void *, const void *, int64_t, const void *, int64_t, void *);
    """
    return load({"random.c": render("simulation/random.c.j2")}, declarations, VECTORISED)
