"""From transitions to the best action in each cell, in compiled C."""

import math
from dataclasses import dataclass

import numpy as np

from auvdock.codegen.render import render
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.record import Array
from auvdock.design.cells.transitions import Transitions
from auvdock.targets.toolchain import load

TOLERANCE = 1e-6  # of the cost of failure
MOST_SWEEPS = 20_000
_DECLARATIONS = """
typedef struct {
    int64_t axes; const void *shape; int64_t cells, actions; const void *cost, *first, *to, *weight;
    float tolerance; void *value, *choice;
} process;
int64_t solve(const process *, int64_t most);
"""


@dataclass(frozen=True)
class Solution:
    value: Array  # the expected cost from each cell, at most that of failure
    choice: Array


def solve(transitions: Transitions, failure: float) -> Solution:
    """No backup can lower any value of the result by more than the tolerance."""
    ffi, library = load({"solve.c": render("cells/solve.c.j2")}, _DECLARATIONS)
    shape, cells = transitions.shape, math.prod(transitions.shape)
    value, choice = np.full(shape, failure, np.float32), np.zeros(shape, np.uint8)
    arrays = {name: getattr(transitions, name) for name in ("cost", "first", "to", "weight")}
    arrays |= {"shape": np.array(shape, np.int64), "value": value, "choice": choice}
    sizes = {"axes": len(shape), "cells": cells, "actions": len(transitions.cost) // cells}
    buffers = {name: ffi.from_buffer(array) for name, array in arrays.items()}
    sweeps = library.solve(ffi.new("process *", buffers | sizes | {"tolerance": TOLERANCE * failure}), MOST_SWEEPS)
    if sweeps < 0:
        raise BadInput(f"memory ran out while solving for {cells:,} cells; ask for fewer")
    if sweeps > MOST_SWEEPS:
        raise CheckFailed(f"the table did not converge in {MOST_SWEEPS:,} sweeps: its runs all but never end")
    return Solution(value, choice)


def filled_from_nearest(solution: Solution, failure: float) -> Array:
    """The choices, where a cell from which the model never succeeds copies the nearest from which it may.

    The real plant may do better than the model, and every action there is as bad as any other.
    """
    hopeless = solution.value >= np.float32(failure)
    if hopeless.all():
        raise CheckFailed("no transition reaches the goal: it is out of the plant's reach, or exploring was too short")
    if not hopeless.any():
        return solution.choice
    from scipy.ndimage import distance_transform_edt  # slow to import

    return np.asarray(solution.choice[tuple(distance_transform_edt(hopeless, None, False, True))])
