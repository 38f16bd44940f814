"""Builds ONNX graphs for tests, and answers them with onnxruntime and with a bundle's C."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """`graph.Relu(x)` adds a node. A setting becomes an attribute or an input, whichever the opset asks for."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.inputs, self.nodes, self.weights = [], [], []

    def input(self, name, shape, kind=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == float else array
        self.weights.append(numpy_helper.from_array(array, f"/net/weight:{len(self.weights)}"))
        return self.weights[-1].name

    def random(self, *shape):
        return self.rng.uniform(-1, 1, shape)

    def has(self, op):
        return onnx.defs.has(op, self.opset)

    def __getattr__(self, op):
        def add(*inputs, results=1, to_name=None, **settings):
            names = [self.constant(value) for value in inputs]
            for formal in onnx.defs.get_schema(op, self.opset).inputs[len(names) :]:
                names.append(self.constant(settings.pop(formal.name)) if formal.name in settings else "")
            while names and not names[-1]:
                names.pop()
            node = f"/net/{op}_{len(self.nodes)}"
            outputs = [to_name or f"{node}:{index}" for index in range(results)]
            self.nodes.append(helper.make_node(op, names, outputs, node, **settings))
            return outputs[0] if results == 1 else outputs

        return add

    def layer(self, x, inputs, outputs, style="Gemm"):
        weight, bias = self.random(outputs, inputs) * math.sqrt(3 / inputs), self.random(outputs) / 3
        return self.Gemm(x, weight, bias, transB=1) if style == "Gemm" else self.Add(self.MatMul(x, weight.T), bias)

    def perceptron(self, x, sizes, activation="Relu", style="Gemm"):
        for number, (inputs, outputs) in enumerate(pairwise(sizes)):
            x = self.layer(getattr(self, activation)(x) if number else x, inputs, outputs, style)
        return x

    def recurrent(self, op, x, inputs, units, directions=1, **settings):
        """The outputs of a GRU, LSTM or RNN with random weights."""
        rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * units
        weights = (self.random(directions, rows, size) * math.sqrt(2 / size) for size in (inputs, units))
        settings = {"B": self.random(directions, 2 * rows) / 3, "hidden_size": units} | settings
        return getattr(self, op)(x, *weights, results=3 if op == "LSTM" else 2, **settings)

    def shape(self, name):
        inferred = onnx.shape_inference.infer_shapes(self.model(name), data_prop=True).graph.output[0]
        return [axis.dim_value for axis in inferred.type.tensor_type.shape.dim]

    def model(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "policy", self.inputs, results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)

    def save(self, *outputs, path="policy.onnx", **options):
        onnx.save_model(self.model(*outputs), path, **options)
        return Path(path)


def plain_policy(sizes=(7, 16, 2), **options):
    """The file of a perceptron."""
    graph = Graph()
    return graph.save(graph.perceptron(graph.input("obs", ["batch", sizes[0]]), sizes), **options)


def onnxruntime_answers(path, rows, output=None, unused=()):
    """The file's own answers, a row at a time. Each row is split over its inputs, but for the `unused` ones."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session, answers = onnxruntime.InferenceSession(path, options), []
    for row in rows:
        feeds, values = {}, iter(row)
        for port in session.get_inputs():
            shape = [size if isinstance(size, int) else 1 for size in port.shape]
            flat = [0 if port.name in unused else next(values) for _ in range(math.prod(shape))]
            dtype = port.type.removeprefix("tensor(").removesuffix(")").replace("float", "float32")
            feeds[port.name] = np.reshape(flat, shape).astype(dtype)
        answers.append(session.run([output] if output else None, feeds)[0].ravel())
    return np.array(answers, float)


def c_answers(bundle, rows):
    """The commands of a first step."""
    pilot, task = bundle.pilot(), bundle.controller.task
    pilot.reset(np.tile(task.handover if task else np.zeros(len(bundle.controller.commands)), (len(rows), 1)))
    return pilot.step(rows)[0]


def c_episode(bundle, rows):
    """The commands of each step after a reset."""
    pilot = bundle.pilot()
    pilot.reset(np.zeros((1, len(bundle.controller.commands))))
    return np.array([pilot.step(row[None])[0][0] for row in rows])


def onnxruntime_episode(path, rows, pairs, output="action"):
    """The file's own answers, where `pairs` gives the inputs that start at zero and the outputs that advance them."""
    session, answers = onnxruntime.InferenceSession(path), []
    shapes = {at.name: [size if isinstance(size, int) else 1 for size in at.shape] for at in session.get_inputs()}
    dtype = np.float16 if "float16" in session.get_inputs()[0].type else np.float32
    memory = {name: np.zeros(shapes.pop(name), dtype) for name in pairs}
    for row in rows.astype(dtype):
        parts = np.split(row, np.cumsum(list(map(math.prod, shapes.values())))[:-1])
        feeds = {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
        action, *following = session.run([output, *pairs.values()], feeds | memory)
        memory = dict(zip(pairs, following, strict=True))
        answers.append(action.ravel())
    return np.array(answers, float)


def normal_rows(width, count=50, seed=11):
    return np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)
