"""One step of imported policies, against onnxruntime and the C of emx-onnx-cgen.

Arguments are ONNX files whose action has one input. Without any, random policies of common shapes stand in.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import auvdock
from auvdock.core.record import Array
from auvdock.networks.ports import input_ports
from auvdock.networks.reading import read_policy
from auvdock.networks.runtime import batch_runner
from perceptrons import peer_sources
from ratios import Ratio, show
from runtimes import compared, entrants

LOOK_ALIKES = {  # sizes, activation, and whether the observation is normalised and the action squashed
    "Keras": ((7, 32, 32, 3), "Relu", False),
    "PPO": ((8, 64, 64, 2), "Tanh", False),
    "ML-Agents": ((8, 128, 128, 2), "Swish", True),
    "SAC": ((16, 256, 256, 2), "Relu", True),
    "Brax": ((48, 512, 256, 128, 12), "Swish", True),
}


def measure(files: Sequence[Path] = ()) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        paths = files or [_look_alike(Path(folder, f"{name}.onnx"), *form) for name, form in LOOK_ALIKES.items()]
        return [ratio for path in paths for ratio in _compare(path, Path(folder))]


def _compare(path: Path, folder: Path) -> Iterator[Ratio]:
    bundle = auvdock.import_onnx(path, "net", folder / "bundle")
    n_obs, n_cmd = len(bundle.controller.observations), len(bundle.controller.commands)
    simplified = _simplified(read_policy(path), folder / "simplified")
    timers = entrants(bundle.sources(), peer_sources(simplified, n_obs, n_cmd), [simplified])
    return compared(path.stem, timers, n_obs, batch_runner(read_policy(path).SerializeToString()), 3e-4)


def _simplified(model: onnx.ModelProto, path: Path) -> bytes:
    """A policy as the peers like it best: pruned, folded, and with a fixed batch of one.

    Only Gemm's weights, transposed, are initializers, so that `peer_sources` can lay them out both ways.
    """
    (port,) = input_ports(model.graph)
    del model.graph.input[:]
    model.graph.input.append(helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, port.shape))
    model.graph.output[0].ClearField("type")
    model.ir_version = max(model.ir_version, 4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(path), 3
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(path.read_bytes())).graph
    constants, weights = {tensor.name: tensor for tensor in graph.initializer}, []
    for node in (node for node in graph.node if node.op_type == "Gemm"):
        weight = numpy_helper.to_array(constants.pop(node.input[1]))
        is_transposed = any(setting.name == "transB" and setting.i for setting in node.attribute)
        weights.append(numpy_helper.from_array(weight if is_transposed else weight.T, node.input[1]))
        node.CopyFrom(helper.make_node("Gemm", node.input, node.output, node.name, transB=1))
    nodes = [*(helper.make_node("Constant", [], [name], value=value) for name, value in constants.items()), *graph.node]
    model.graph.CopyFrom(helper.make_graph(nodes, "policy", graph.input, graph.output, weights))
    return bytes(model.SerializeToString())


def _look_alike(path: Path, sizes: tuple[int, ...], activation: str, is_wrapped: bool) -> Path:
    rng, nodes, constants = np.random.default_rng(sizes), [], []

    def constant(value: Array) -> str:
        constants.append(numpy_helper.from_array(value.astype(np.float32), f"c{len(constants)}"))
        return str(constants[-1].name)

    def add(op: str, *inputs: str | Array) -> str:
        names = [value if isinstance(value, str) else constant(value) for value in inputs]
        nodes.append(helper.make_node(op, names, [f"v{len(nodes)}"], f"node{len(nodes)}"))
        return f"v{len(nodes) - 1}"

    x = add("Div", add("Sub", "obs", rng.normal(size=sizes[0])), rng.uniform(1, 2, sizes[0])) if is_wrapped else "obs"
    for number, (inputs, units) in enumerate(pairwise(sizes)):
        if number:
            x = add("Mul", x, add("Sigmoid", x)) if activation == "Swish" else add(activation, x)
        x = add("Gemm", x, *(rng.uniform(-1, 1, shape) / inputs**0.5 for shape in ((inputs, units), units)))
    ends = (("obs", sizes[0]), (add("Tanh", x) if is_wrapped else x, sizes[-1]))
    source, target = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size]) for name, size in ends
    )
    graph = helper.make_graph(nodes, "policy", [source], [target], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


if __name__ == "__main__":
    show(measure([Path(argument) for argument in sys.argv[1:]]))
