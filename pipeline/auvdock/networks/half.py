"""Models in half precision, computed as onnxruntime does on x86: in single precision, between ends that are rounded.

Where it rounds depends on its version and on the processor, so the stored graph spells that out.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from auvdock.networks.functions import inlined
from auvdock.networks.ports import true_inputs
from auvdock.networks.pruning import set_nodes, tensors

_HALF, _SINGLE = TensorProto.FLOAT16, TensorProto.FLOAT
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "precision")


def has_half(model: onnx.ModelProto) -> bool:
    nodes = [node for body in (model.graph, *model.functions) for node in body.node]
    types = [value.type.tensor_type.elem_type for value in model.graph.input]
    types += [entry.i for node in nodes for entry in node.attribute if entry.name in _TYPE_ATTRIBUTES]
    return _HALF in (*types, *(tensor.data_type for tensor in tensors(model.graph)))


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """Half precision is left only in the inputs, the outputs, and a cast that is at once cast back."""
    if not has_half(model):
        return model
    model = onnx.shape_inference.infer_shapes(inlined(model))
    graph = model.graph
    del graph.value_info[:]
    inputs, outputs = (
        [value.name for value in values if value.type.tensor_type.elem_type == _HALF]
        for values in (true_inputs(graph), graph.output)
    )
    _widen_weights(graph, inputs)
    computed_with = {name for node in graph.node if node.op_type != "Cast" for name in node.input}
    renamed = {name: f"{name} in single" for name in (*inputs, *outputs)}
    for node in graph.node:
        is_rounding = node.op_type == "Cast" and node.output[0] not in {*computed_with, *outputs}
        for entry in node.attribute:
            if entry.name in _TYPE_ATTRIBUTES and entry.i == _HALF and not is_rounding:
                entry.i = _SINGLE
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    first = [helper.make_node("Cast", [name], [renamed[name]], to=_SINGLE) for name in inputs]
    last = [helper.make_node("Cast", [renamed[name]], [name], to=_HALF) for name in outputs if name not in inputs]
    set_nodes(graph, [*first, *graph.node, *last])
    return model


def _widen_weights(graph: onnx.GraphProto, inputs: list[str]) -> None:
    for tensor in tensors(graph):
        if tensor.data_type == _HALF:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for value in graph.input:  # some exporters list weights there
        if value.name not in inputs and value.type.tensor_type.elem_type == _HALF:
            value.type.tensor_type.elem_type = _SINGLE
