"""Our own trained networks, to ONNX and back.

The way back reads the bytes without the onnx package, whose import alone takes longer than the rest of `generate`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from auvdock.core.record import Array
from auvdock.networks.perceptron import Layer

# Field numbers in onnx.proto
_GRAPH = 7
_NODE, _INITIALIZER, _INPUT, _OUTPUT, _PORT_NAME = 1, 5, 11, 12, 1
_READS, _WRITES, _OP, _ATTRIBUTE, _DOMAIN = 1, 2, 4, 5, 7
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_TRANSPOSED = {1: [b"transB"], 3: [1], 20: [2]}  # the attribute's name, value and type
_FLOAT = 1

Fields = dict[int, list[Any]]


def perceptron_model(layers: Sequence[tuple[Array, Array]], activation: str = "Relu") -> bytes:
    """`layers` are (weight, bias), each weight outputs by inputs. `activation` follows all but the last."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, arrays = [], list[TensorProto](), iter(layers)
    for op, reads, result, name in _nodes(len(layers), activation):
        nodes.append(helper.make_node(op, reads, [result], name, transB=1 if op == "Gemm" else None))
        if op == "Gemm":
            constants += map(numpy_helper.from_array, (array.astype(np.float32) for array in next(arrays)), reads[1:])
    sizes = {"input": layers[0][0].shape[1], "output": len(layers[-1][1])}
    source, target = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, size]) for n, size in sizes.items())
    graph = helper.make_graph(nodes, "perceptron", [source], [target], constants)
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
    )


def exported_layers(data: bytes, size: int) -> tuple[Layer, ...] | None:
    """The layers of a ReLU network of `size` outputs, if it is node for node what `perceptron_model` writes."""
    graph = _fields(_fields(data)[_GRAPH][0])
    tensors = list(map(_fields, graph[_INITIALIZER]))
    if not _is_exported(graph, tensors):
        return None
    arrays = [np.frombuffer(tensor[_RAW_DATA][0], "<f4").reshape(tensor[_DIMS]) for tensor in tensors]
    *hidden, last = pairs = list(zip(arrays[::2], arrays[1::2], strict=True))
    is_one_row = len(last[0]) == size and all(bias.shape == weight.shape[:1] for weight, bias in pairs)
    if not is_one_row or not all(np.isfinite(array).all() for array in arrays):
        return None
    return (*(Layer(weight, bias, "relu") for weight, bias in hidden), Layer(*last))


def _is_exported(graph: Fields, tensors: list[Fields]) -> bool:
    nodes, weights = list[tuple[list[Any], ...]](), []
    for op, reads, result, _ in _nodes(len(tensors) // 2, "Relu"):
        names = [name.encode() for name in reads]
        nodes.append(([op.encode()], [], names, [result.encode()], [_TRANSPOSED] if op == "Gemm" else []))
        weights += [([name], [_FLOAT], 1) for name in names[1:]]
    found = [
        (node[_OP], node[_DOMAIN], node[_READS], node[_WRITES], list(map(_fields, node[_ATTRIBUTE])))
        for node in map(_fields, graph[_NODE])
    ]
    return (
        found == nodes
        and [(tensor[_NAME], tensor[_DATA_TYPE], len(tensor[_RAW_DATA])) for tensor in tensors] == weights
        and [_fields(port)[_PORT_NAME] for port in (*graph[_INPUT], *graph[_OUTPUT])] == [[b"input"], [b"output"]]
    )


def _nodes(count: int, activation: str) -> Iterator[tuple[str, list[str], str, str]]:
    """The operator, inputs, output and name of each node."""
    value = "input"
    for number in range(1, count + 1):
        result = "output" if number == count else f"sum{number}"
        yield "Gemm", [value, f"weight{number}", f"bias{number}"], result, f"layer{number}"
        if number < count:
            value = f"hidden{number}"
            yield activation, [result], value, f"activation{number}"


def _fields(message: bytes) -> Fields:
    """The values of a protobuf message, by field number."""
    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields
