"""An ONNX model as the few vectors that its C computes."""

import math
from functools import lru_cache

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.networks.fusion import fuse
from auvdock.networks.operators.reductions import SUM
from auvdock.networks.ports import memory_ports
from auvdock.networks.refusals import Refused
from auvdock.networks.vectors import (
    MOST_VALUES,
    Tensor,
    Vector,
    View,
    as_vector,
    joined,
    mapped,
    reduced,
)
from auvdock.networks.walk import Walk


@lru_cache(maxsize=2)
def lower(data: bytes) -> list[Vector]:
    """In order. The first vector is the model's inputs, flattened and joined, and the last its outputs."""
    walk = Walk(data)
    name = walk.graph.output[0].name
    action, *following = (_output(walk, value.name) for value in walk.graph.output)
    for port, value in zip(memory_ports(walk.graph), following, strict=True):
        if (size := math.prod(value.shape)) != port.size:
            raise BadInput(f"the memory {port.name!r} has a size of {port.size}, but its next value has {size}")
    vectors = []
    if isinstance(action, View) and action.positions.size:
        result = joined([action, *following]) if following else action
        vectors = fuse(as_vector(_unless(walk.faults, result)))
    if not vectors or vectors[0].step is not None:
        raise BadInput(f"the output {name!r} does not depend on any input; choose another with --output")
    if (size := sum(vector.size for vector in vectors if not isinstance(vector.step, np.ndarray))) > MOST_VALUES:
        raise BadInput(f"the network computes {size:,} numbers a step, and the limit is {MOST_VALUES:,}")
    return vectors


def _output(walk: Walk, name: str) -> Tensor:
    result = walk.values.get(name, Refused({"there is none; export the model again": "a node that writes it"}))
    if isinstance(result, Refused):
        raise BadInput(f"the output {name!r} needs {result}")
    return result


def _unless(faults: list[View], result: View) -> View:
    """After a fault the result is not finite, which the guard reports."""
    for fault in faults:
        count = reduced(SUM, fault.reshape([-1]), [0]).reshape([])
        result = mapped(lambda x, count: x / (count == 0), result, count)
    return result
