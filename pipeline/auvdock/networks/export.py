"""Our own trained networks, as ONNX."""

from collections.abc import Sequence

import numpy as np

from auvdock.core.record import Array


def perceptron_model(layers: Sequence[tuple[Array, Array]], activation: str = "Relu") -> bytes:
    """`layers` are (weight, bias), each weight outputs by inputs. `activation` follows all but the last."""
    from onnx import TensorProto, helper, numpy_helper  # slow to import

    nodes, constants, value = [], [], "input"
    for number, (weight, bias) in enumerate(layers, start=1):
        arrays = {f"weight{number}": weight, f"bias{number}": bias}
        constants += [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()]
        result = "output" if number == len(layers) else f"sum{number}"
        nodes.append(helper.make_node("Gemm", [value, *arrays], [result], f"layer{number}", transB=1))
        if number < len(layers):
            value = f"hidden{number}"
            nodes.append(helper.make_node(activation, [result], [value], f"activation{number}"))
    sizes = {"input": layers[0][0].shape[1], "output": len(layers[-1][1])}
    source, target = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, size]) for n, size in sizes.items())
    graph = helper.make_graph(nodes, "perceptron", [source], [target], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
