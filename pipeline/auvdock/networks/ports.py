"""The inputs of an ONNX graph, as a controller sees them: with a batch of one."""

import math
from dataclasses import dataclass

import numpy as np
import onnx

from auvdock.core.errors import BadInput


@dataclass(frozen=True)
class Port:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def input_ports(graph: onnx.GraphProto) -> list[Port]:
    """In the graph's order."""
    return [_port(value) for value in true_inputs(graph)]


def observed_ports(graph: onnx.GraphProto) -> list[Port]:
    """Of a policy, in which each output after the action advances one of the last inputs."""
    ports = input_ports(graph)
    return ports[: len(ports) + 1 - len(graph.output)]


def memory_ports(graph: onnx.GraphProto) -> list[Port]:
    return input_ports(graph)[len(observed_ports(graph)) :]


def true_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Without the weights that some exporters list as inputs."""
    weights = {tensor.name for tensor in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer))}
    return [value for value in graph.input if value.name not in weights]


def _port(value: onnx.ValueInfoProto) -> Port:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape") or tensor.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        raise BadInput(f"the input {value.name!r} is not a tensor of numbers with a shape; export it with one")
    sizes = [axis.dim_value for axis in tensor.shape.dim]
    if len(sizes) > 1 and sizes[-1] <= 0 and sum(size <= 0 for size in sizes) > 1:
        raise BadInput(f"the input {value.name!r} has no fixed width; export it with only the batch axis left open")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return Port(value.name, tuple(max(size, 1) for size in sizes), dtype)
