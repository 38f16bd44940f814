"""What chance decides about a run. Everything follows from the run's seed, so any run can be flown again alone."""

from functools import cache
from typing import Any

import numpy as np

from auvdock.codegen.render import render
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.targets.toolchain import load

# Reports use seeds from 0 up. These ranges are kept apart from them, and from each other.
VALIDATION_SEEDS, TRAINING_SEEDS = 1 << 61, 1 << 62


def uniform(seeds: Array, first: int, rows: int) -> Array:
    """Numbers `first` to `first + rows` of each seed's sequence in (0, 1), one column a seed."""
    ffi, library = _library()
    seeds, out = np.ascontiguousarray(seeds, np.uint64), np.empty((rows, len(seeds)))
    library.uniform(ffi.from_buffer(seeds), len(seeds), first, rows, ffi.from_buffer(out))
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
    low, high = np.array(spans, float).T[:, :, None]
    drawn = low + (high - low) * uniform(seeds, 0, len(spans))
    x, scale, offset = np.split(drawn, [len(plant.states), len(plant.states) + len(plant.parameters)])
    return x, plant.nominal[:, None] * scale + offset


def noise_levels(task: Task, scenario: Scenario) -> Array:
    return np.array([scenario.noise.get(name, 0.0) for name in names(task.observations)])


def lags(task: Task, scenario: Scenario) -> Array:
    return np.array([scenario.lag.get(command.name, command.lag) for command in task.commands])


def lag_closure(task: Task, scenario: Scenario, seconds: float) -> Array:
    """The share of the gap to its command that each actuator closes in this time."""
    return np.asarray(1 - np.exp(-seconds / np.maximum(lags(task, scenario), 1e-300)))


def sensor_errors(task: Task, scenario: Scenario, seeds: Array, period: int) -> Array:
    """What is added to each observation in this period: noise, or NaN where the observation is lost."""
    from scipy.special import ndtri  # slow to import, and calm water does without

    rows = len(task.observations) + 1
    chance = uniform(seeds, (1 << 32) + period * rows, rows)
    errors = noise_levels(task, scenario)[:, None] * ndtri(chance[1:])
    errors[:, chance[0] < scenario.dropout] = np.nan
    return np.asarray(errors)


@cache
def _library() -> tuple[Any, Any]:
    declarations = "void uniform(const void *, int64_t, uint64_t, int64_t, void *);"
    return load({"random.c": render("simulation/random.c.j2")}, declarations)
