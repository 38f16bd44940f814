"""A random GRU or LSTM with a linear head, as one step of an ONNX model, in the two forms that exporters give."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdock.core.record import Array

INPUTS, ACTIONS = 16, 2


@dataclass(frozen=True)
class Cell:
    """Weights are uniform within 1/sqrt(units) of zero, and the GRU resets after its product, both as in torch."""

    kind: str
    units: int

    def __str__(self) -> str:
        return f"{self.kind} {self.units}"

    @property
    def states(self) -> str:
        return "hc" if self.kind == "LSTM" else "h"

    def model(self, written_out: bool = False) -> bytes:
        """As one node, or written out in `MatMul` and elementwise operators."""
        rng, rows, g = np.random.default_rng(self.units), (len(self.states) + 2) * self.units, _Graph()
        shapes = (rows, INPUTS), (rows, self.units), (2, rows), (self.units, ACTIONS)
        weight, recurrence, biases, head = (rng.uniform(-1, 1, shape) / self.units**0.5 for shape in shapes)
        if written_out:
            x, h = (
                g("Add", g("MatMul", "obs", weight.T), biases[0]),
                g("Add", g("MatMul", "h_in", recurrence.T), biases[1]),
            )
            states = _lstm(g, x, h) if self.kind == "LSTM" else _gru(g, x, h)
        else:
            states = [f"{letter}_last" for letter in self.states]
            inputs = ["obs", *map(g.name, (weight[None], recurrence[None], biases.reshape(1, -1))), ""]
            settings = {"hidden_size": self.units} | ({"linear_before_reset": 1} if self.kind == "GRU" else {})
            g.nodes.append(
                helper.make_node(self.kind, inputs + [f"{at}_in" for at in self.states], ["", *states], **settings)
            )
        results = {f"{letter}_out": state for letter, state in zip(self.states, states, strict=True)}
        results["action"] = g("MatMul", states[0], head)
        for node in g.nodes:
            node.input[:], node.output[:] = (
                [next((new for new, old in results.items() if old == name), name) for name in names]
                for names in (node.input, node.output)
            )
        lead = [1] if written_out else [1, 1]
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [*lead, size]) for name, size in sizes.items()]
            for sizes in (
                {"obs": INPUTS} | {f"{letter}_in": self.units for letter in self.states},
                {"action": ACTIONS} | {f"{letter}_out": self.units for letter in self.states},
            )
        )
        graph = helper.make_graph(g.nodes, "cell", inputs, outputs, g.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(onnx.shape_inference.infer_shapes(model).SerializeToString())


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def name(self, value: str | Array) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value.astype(np.float32), f"weight{len(self.constants)}"))
        return str(self.constants[-1].name)

    def __call__(self, op: str, *inputs: str | Array) -> str:
        self.nodes.append(helper.make_node(op, list(map(self.name, inputs)), [f"v{len(self.nodes)}"]))
        return str(self.nodes[-1].output[0])

    def split(self, whole: str, count: int) -> list[str]:
        parts = [f"{whole}_{at}" for at in range(count)]
        self.nodes.append(helper.make_node("Split", [whole], parts, axis=1))
        return parts


def _gru(g: _Graph, x: str, h: str) -> list[str]:
    xs, hs = g.split(x, 3), g.split(h, 3)
    update, reset = (g("Sigmoid", g("Add", xs[gate], hs[gate])) for gate in range(2))
    candidate = g("Tanh", g("Add", xs[2], g("Mul", reset, hs[2])))
    return [g("Add", candidate, g("Mul", update, g("Sub", "h_in", candidate)))]


def _lstm(g: _Graph, x: str, h: str) -> list[str]:
    *gates, candidate = g.split(g("Add", x, h), 4)
    admit, output, forget = (g("Sigmoid", gate) for gate in gates)
    c = g("Add", g("Mul", forget, "c_in"), g("Mul", admit, g("Tanh", candidate)))
    return [g("Mul", output, g("Tanh", c)), c]
