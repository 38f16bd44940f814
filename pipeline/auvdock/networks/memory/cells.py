"""A file's GRU, LSTM and RNN nodes, made ready to be run a step at a time."""

from contextlib import suppress

import numpy as np
import onnx
from onnx import helper

from auvdock.core.errors import BadInput
from auvdock.networks.memory import RECURRENT_OPERATORS, add_memory, start_from
from auvdock.networks.ports import input_ports, true_inputs
from auvdock.networks.pruning import set_nodes
from auvdock.networks.runtime import episode_runner, session
from auvdock.networks.vectors import View
from auvdock.networks.walk import Walk

_FIRST_STATE = 5  # among a node's inputs
_TRIAL_STEPS = 16


def make_time_major(graph: onnx.GraphProto) -> None:
    """onnxruntime cannot run a node with `layout` 1, so transposes are put around it."""
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        layout = next((entry for entry in node.attribute if entry.name == "layout" and entry.i), None)
        after = []
        if node.op_type in RECURRENT_OPERATORS and layout:
            layout.i = 0
            for at, name in enumerate(node.input):
                if name and at in (0, _FIRST_STATE, _FIRST_STATE + 1):
                    node.input[at] = f"{name} time first {len(nodes)}"
                    nodes.append(helper.make_node("Transpose", [name], [node.input[at]], perm=[1, 0, 2]))
            for at, name in enumerate(node.output):
                if name:
                    node.output[at], order = f"{name} time first", [1, 0, 2] if at else [2, 0, 1, 3]
                    after.append(helper.make_node("Transpose", [node.output[at]], [name], perm=order))
        nodes += [node, *after]
    set_nodes(graph, nodes)


def carried(model: onnx.ModelProto, is_asked: bool) -> onnx.ModelProto:
    """With memory for each node that takes one step from a fixed state, if the file shows that to be its meaning."""
    stepped, walk = onnx.ModelProto(), Walk(model.SerializeToString())
    stepped.CopyFrom(model)
    nodes = [node for node in stepped.graph.node if node.op_type in RECURRENT_OPERATORS and _forgets(node, walk)]
    for number, node in enumerate(nodes, start=1):
        _carry(stepped, node, f"{node.op_type.lower()}{number}", walk)
    if is_asked and not nodes:
        raise BadInput("no GRU, LSTM or RNN in it takes one step from a fixed state; leave out --memory carry")
    if nodes and not is_asked and not _is_same_as_sequence(stepped, model, nodes[0].input[0]):
        raise BadInput(
            f"the {nodes[0].op_type} node {nodes[0].name!r} takes one step from the same state in every call; "
            "pass --memory carry to keep its state between steps, or --memory none if it is meant to forget"
        )
    return stepped


def _forgets(node: onnx.NodeProto, walk: Walk) -> bool:
    x, states = walk.values.get(node.input[0]), filter(None, node.input[_FIRST_STATE : _FIRST_STATE + 2])
    is_lowered = all(isinstance(walk.values[name], View) for name in node.output if name)
    is_fixed = all(isinstance(walk.values.get(name), np.ndarray) for name in states)
    return is_lowered and is_fixed and isinstance(x, View) and x.shape[0] == 1


def _carry(model: onnx.ModelProto, node: onnx.NodeProto, prefix: str, walk: Walk) -> None:
    x, recurrence = walk.types[node.input[0]].tensor_type, walk.types[node.input[2]].tensor_type
    shape = [recurrence.shape.dim[0].dim_value, x.shape.dim[1].dim_value, recurrence.shape.dim[2].dim_value]
    for at, letter in enumerate("hc" if node.op_type == "LSTM" else "h"):
        node.input.extend([""] * (_FIRST_STATE + at + 1 - len(node.input)))
        node.output.extend([""] * (at + 2 - len(node.output)))
        name, initial = f"{prefix} {letter}", walk.values.get(node.input[_FIRST_STATE + at])
        if isinstance(initial, np.ndarray):
            start_from(model, name, initial)
        node.input[_FIRST_STATE + at], node.output[at + 1] = name, node.output[at + 1] or f"{name} after"
        add_memory(model.graph, helper.make_tensor_value_info(name, x.elem_type, shape), node.output[at + 1])


def _is_same_as_sequence(stepped: onnx.ModelProto, model: onnx.ModelProto, sequence: str) -> bool:
    """Whether an open axis of the file is time, and the steps end where the file does when it is given them all."""
    ports, axes = input_ports(model.graph), true_inputs(model.graph)[0].type.tensor_type.shape.dim
    rng = np.random.default_rng(0)
    steps = [rng.uniform(0, 1, (_TRIAL_STEPS, *port.shape)).astype(port.dtype) for port in ports]
    model.graph.output.append(onnx.ValueInfoProto(name=sequence))
    for axis in (at for at, length in enumerate(axes) if length.dim_value <= 0):
        with suppress(Exception):  # onnxruntime's errors share no base class
            feeds = {port.name: np.concatenate(each, axis) for port, each in zip(ports, steps, strict=True)}
            actions, *_, given = session(model.SerializeToString()).run(None, feeds)
            rows = np.hstack([each.reshape(_TRIAL_STEPS, -1) for each in steps])
            last = episode_runner(stepped.SerializeToString())(rows)[-1]
            if len(given) == _TRIAL_STEPS and np.allclose(actions.ravel()[-last.size :], last, rtol=1e-3, atol=1e-3):
                return True
    return False
