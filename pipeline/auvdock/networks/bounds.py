"""The limits that a network's last operators, such as a tanh or a clip, put on its output."""

from functools import reduce

import numpy as np

from auvdock.core.record import Array
from auvdock.networks.vectors import Dense, Join, MapReduce, Vector, View, needed_for

_DRAWS = 64
_LARGE, _LARGER = 1e6, 1e12
_SETTLED = 0.05  # an extreme that grows by less than this share between the two is a bound


def output_bounds(result: Vector) -> tuple[Array, Array]:
    """Each entry's least and greatest value, estimated as if its last dense layers could sum to anything."""
    with np.errstate(all="ignore"):
        large, larger = _extremes(result, _LARGE), _extremes(result, _LARGER)
        low, high = np.where(np.isclose(large, larger, rtol=_SETTLED, atol=1e-3), larger, [[-np.inf], [np.inf]])
    return low, high


def _extremes(result: Vector, size: float) -> Array:
    rng = np.random.default_rng(0)
    values: dict[Vector, Array] = {}  # by draw and entry

    def drawn(view: View) -> Array:
        vector, step = view.vector, view.vector.step
        if isinstance(step, np.ndarray):
            return np.broadcast_to(step[view.positions], (_DRAWS, *view.shape))
        if vector not in values:  # the input, or dense layers
            values[vector] = (
                size * rng.choice([-1, 1], (_DRAWS, vector.size)) * rng.uniform(1, 2, (_DRAWS, vector.size))
            )
            if isinstance(step, Dense):
                values[vector] = step.layers[-1].activated(values[vector])
        return np.asarray(values[vector][:, view.positions])

    for vector in needed_for(result, lambda vector: isinstance(vector.step, MapReduce | Join)):
        if isinstance(loop := vector.step, MapReduce):
            reads = [drawn(read).reshape(-1, 1) for read in loop.reads]
            count = _DRAWS * loop.shape[0] * loop.shape[1]
            inputs = dict(zip(loop.formula.inputs, reads, strict=True)) or {"none": np.empty((count, 0))}
            terms = loop.formula.evaluate(inputs)["y"].reshape(-1, loop.shape[1]).T
            joined = reduce(loop.fold.combine, terms) if loop.fold else terms[0]
            values[vector] = np.asarray(joined).reshape(_DRAWS, -1)
        else:
            values[vector] = np.hstack([drawn(read).reshape(_DRAWS, -1) for read in vector.reads])
    outputs = drawn(result.view([result.size]))
    return np.array([np.fmin.reduce(outputs), np.fmax.reduce(outputs)])
