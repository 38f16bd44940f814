"""The tensors of a graph that do not depend on its input: weights, and what is computed from them alone."""

import math
from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.vectors import Unsupported

_IR_VERSION = 10  # the newest that every supported onnxruntime reads


def weights(graph: onnx.GraphProto) -> Iterator[tuple[str, Array]]:
    dense = [(tensor.name, tensor) for tensor in graph.initializer]
    sparse = [(tensor.values.name, tensor) for tensor in graph.sparse_initializer]
    for name, tensor in (*dense, *sparse):
        try:
            yield name, numpy_helper.to_array(tensor) if isinstance(tensor, onnx.TensorProto) else _filled_in(tensor)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise BadInput(f"the weights {name!r} are damaged: {error}") from None


def _filled_in(sparse: onnx.SparseTensorProto) -> Array:
    """Its indices are either positions in the flattened tensor, or rows of coordinates."""
    values, indices = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
    dense = np.zeros(sparse.dims, values.dtype)
    dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
    return dense


def measured(node: onnx.NodeProto, shape: tuple[int, ...]) -> Array:
    """What a Shape or a Size node gives for a tensor of `shape`."""
    if node.op_type == "Size":
        return np.array(math.prod(shape), np.int64)
    window = {attribute.name: attribute.i for attribute in node.attribute}
    return np.array(shape[window.get("start") : window.get("end")], np.int64)


def folded(node: onnx.NodeProto, inputs: dict[str, Array], opset: int) -> dict[str, Array]:
    """The outputs of a node whose inputs are constant. onnx's own evaluator departs from the older opsets."""
    from auvdock.networks.runtime import session  # slow to import, and our own networks have nothing to fold

    outputs = [name for name in node.output if name]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    tensors = [numpy_helper.from_array(value, name) for name, value in inputs.items()]
    graph = helper.make_graph([node], "constant", [], results, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=_IR_VERSION)
    try:
        return dict(zip(outputs, session(model.SerializeToString()).run(None, {}), strict=True))
    except Exception as error:  # onnxruntime's errors share no base class
        raise Unsupported(f"onnxruntime cannot compute it: {error}") from None
