"""The values for which each of a network's inputs is defined: by its type, and by the operators that read it."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import onnx

from auvdock.core.record import Array
from auvdock.networks.affine import in_terms_of_input
from auvdock.networks.memory import initial_memory
from auvdock.networks.operators.integers import is_narrow
from auvdock.networks.ports import Port, memory_ports, true_inputs
from auvdock.networks.pruning import pruned
from auvdock.networks.runtime import batch_runner
from auvdock.networks.vectors import View
from auvdock.networks.walk import Walk

_LEAST_POSITIVE = float(np.finfo(np.float32).tiny)
_MARGIN = 1e-6  # inside an open end, as a share of the numbers that are summed there, so that rounding cannot cross it


class Interval(NamedTuple):
    low: float
    high: float
    is_open: bool = False


ARGUMENTS = {
    "Acos": Interval(-1, 1),
    "Asin": Interval(-1, 1),
    "Atanh": Interval(-1, 1, is_open=True),
    "Log": Interval(0, math.inf, is_open=True),
    "Sqrt": Interval(0, math.inf),
}
_MIXING = {"Conv", "Gemm", "MatMul", "GRU", "LSTM", "RNN"}
_DISCARDING = {"Gather", "Slice", "Split", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_REPLACING = {"Where", "IsNaN", "IsInf"}


def type_limits(ports: list[Port]) -> tuple[Array, Array]:
    """Of each entry. A wide integer is left open on a side where probes at its limit would tell nothing."""
    limits = []
    for port in ports:
        low, high = 0.0 if port.dtype.kind == "u" else -math.inf, math.inf
        if is_narrow(port.dtype):
            low, high = np.iinfo(port.dtype).min, np.iinfo(port.dtype).max
        limits += [(low, high)] * port.size
    lows, highs = np.array(limits, float).T
    return lows, highs


def input_domain(data: bytes, ports: list[Port]) -> tuple[Array, Array]:
    """The least and greatest value of each entry. Only a limit that falls on one entry alone can be stated."""
    walk = Walk(data)
    ports = [*ports, *(memory := memory_ports(walk.graph))]
    low, high = type_limits(ports)
    for argument, allowed in _restrictions(walk.graph, walk.values):
        entries, scale, shift = in_terms_of_input(argument)
        margin = _MARGIN * (np.abs(shift) + abs(allowed.low)) + _LEAST_POSITIVE * np.maximum(np.abs(scale), 1)
        inset = margin * allowed.is_open
        first, last = np.sort([(allowed.low + inset - shift) / scale, (allowed.high - inset - shift) / scale], axis=0)
        np.maximum.at(low, entries, first)
        np.minimum.at(high, entries, last)
    whole = np.repeat([port.dtype.kind in "iu" for port in ports], [port.size for port in ports])
    observed = len(low) - sum(port.size for port in memory)
    return np.where(whole, np.ceil(low), low)[:observed], np.where(whole, np.floor(high), high)[:observed]


def _restrictions(graph: onnx.GraphProto, values: Mapping[str, object]) -> Iterator[tuple[View, Interval]]:
    """Each tensor that must lie in an interval for the network to have an answer."""
    for at, node in enumerate(graph.node):
        first, second, *_ = (*map(values.get, node.input), None, None)
        if node.op_type == "Gather" and isinstance(second, View) and isinstance(first, View | np.ndarray):
            count = first.shape[next((entry.i for entry in node.attribute if entry.name == "axis"), 0)]
            yield second, Interval(-count - 1, count, is_open=True)  # a negative index counts from the end
        elif node.op_type in ARGUMENTS and isinstance(first, View) and _matters(graph, at):
            yield first, ARGUMENTS[node.op_type]


def _matters(graph: onnx.GraphProto, at: int) -> bool:
    """Whether a NaN from that node is sure to spoil the action. A graph may well compute one and then discard it."""
    reached = set(graph.node[at].output)
    unmixed = set(reached)
    for node in graph.node[at + 1 :]:
        if reached.intersection(node.input):
            is_unmixed = bool(unmixed.intersection(node.input))
            if node.op_type in _REPLACING or (is_unmixed and node.op_type in _DISCARDING):
                return False
            reached.update(node.output)
            unmixed.update(node.output if is_unmixed and node.op_type not in _MIXING else [])
    return True


def first_undefined(model: onnx.ModelProto, rows: Array) -> onnx.NodeProto | None:
    """The first node that gives NaN for one of `rows`, if that is sure to spoil the action."""
    rows = np.hstack([rows, np.tile(initial_memory(model.graph), (len(rows), 1))])
    for at, node in enumerate(model.graph.node):
        if node.op_type in (*ARGUMENTS, "Pow") and _matters(model.graph, at):
            part = pruned(model, node.output[0])
            del part.graph.input[:]
            part.graph.input.extend(true_inputs(model.graph))  # the rows hold them all
            if np.isnan(batch_runner(part.SerializeToString())(rows)).any():
                return node
    return None
