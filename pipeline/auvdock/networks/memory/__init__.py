"""Policies with memory, as one step of an ONNX model.

The first output is the action. Each further one is the next value of one of the last inputs, in order. That input is
zero after a reset, unless a weight is named for its first value.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.ports import memory_ports, observed_ports
from auvdock.networks.pruning import nodes_for, pruned

RECURRENT_OPERATORS = ("LSTM", "GRU", "RNN")


def with_memory(whole: onnx.ModelProto, action: str, pairs: Mapping[str, str]) -> onnx.ModelProto:
    """The part of `whole` that the action needs, now or in a later step. `pairs` gives inputs their next values."""
    needed: dict[str, str] = {}
    while True:
        read = {name for node in nodes_for(whole.graph, [action, *needed.values()]) for name in node.input}
        found = {name: following for name, following in pairs.items() if name in {action, *read, *needed.values()}}
        if found == needed:
            break
        needed = found
    model = pruned(whole, action, *needed.values())
    inputs = {value.name: value for value in onnx.GraphProto(input=model.graph.input).input}
    del model.graph.output[1:], model.graph.input[:]
    model.graph.input.extend(value for name, value in inputs.items() if name not in needed)
    for name, following in needed.items():
        add_memory(model.graph, inputs[name], following)
    if needed and not observed_ports(model.graph):
        raise BadInput(f"the output {action!r} depends on memory alone, and on no observation")
    return model


def add_memory(graph: onnx.GraphProto, memory: onnx.ValueInfoProto, following: str) -> None:
    """The copy gives it an output of its own, though `following` may be the action or another memory."""
    graph.input.append(memory)
    graph.node.append(helper.make_node("Identity", [following], [f"next {memory.name}"]))
    graph.output.append(onnx.ValueInfoProto(name=f"next {memory.name}"))


def start_from(model: onnx.ModelProto, name: str, initial: Array) -> None:
    if initial.any():
        if not np.isfinite(initial).all():
            raise BadInput(f"the memory {name!r} does not start finite; start it from large numbers instead")
        model.graph.initializer.append(numpy_helper.from_array(initial, f"initial {name}"))
        model.ir_version = max(model.ir_version, 4)  # from which a weight need not be an input


def initial_memory(graph: onnx.GraphProto) -> Array:
    """Flattened and joined. It is empty if the policy has none."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    parts = [
        numpy_helper.to_array(stored[name]) if (name := f"initial {port.name}") in stored else np.zeros(port.size)
        for port in memory_ports(graph)
    ]
    return np.concatenate([np.zeros(0), *map(np.ravel, parts)])
