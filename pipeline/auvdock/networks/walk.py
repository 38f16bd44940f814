"""Walks an ONNX graph with a batch of one. What does not depend on the input is folded, and the rest lowered."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.constants import folded, measured, weights
from auvdock.networks.functions import inlined
from auvdock.networks.operators import OPERATORS
from auvdock.networks.operators.elementwise import cast
from auvdock.networks.operators.integers import as_type
from auvdock.networks.operators.node import Node
from auvdock.networks.ports import input_ports
from auvdock.networks.pruning import MOST_WEIGHTS
from auvdock.networks.refusals import Refused, lacking, require_deterministic, require_standard
from auvdock.networks.vectors import (
    MOST_VALUES,
    Tensor,
    Unsupported,
    Vector,
    View,
    needed_for,
    require_small,
)

_MOST_NUMBERS = 4 * MOST_WEIGHTS
_TAKE_INFINITY = {"Clip", "Max", "Min", "Where", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Pad"}
_LONGEST_SHAPE = 64  # constants up to this size are shown to ONNX's inference, since they may be shapes or axes


class Walk:
    """`values` and `types` hold every tensor met so far, by name. `faults` are true for inputs that are errors."""

    def __init__(self, data: bytes) -> None:
        model = inlined(onnx.load_model_from_string(data))
        self.graph = model.graph
        self.opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        self.values: dict[str, Tensor | Refused] = {}
        self.types: dict[str, onnx.TypeProto] = {}
        self.faults: list[View] = []
        self.numbers = 0  # in all the tensors that nodes have made
        for name, constant in weights(model.graph):
            self._keep(name, constant)
        self._read_inputs(model.graph)
        for number, node in enumerate(model.graph.node):
            try:
                self._visit(node)
            except (
                Unsupported,
                ValueError,
                IndexError,
                onnx.checker.ValidationError,
                onnx.shape_inference.InferenceError,
            ) as error:
                self._refuse(node, {str(error): f"the {node.op_type} node {node.name or f'number {number}'!r}"})

    def _keep(self, name: str, constant: Array) -> None:
        self.values[name] = constant
        self.types[name] = _type(constant.dtype, constant.shape)

    def _read_inputs(self, graph: onnx.GraphProto) -> None:
        ports, start = input_ports(graph), 0
        source = Vector(sum(port.size for port in ports), None, ["input"])
        if source.size > MOST_VALUES:
            raise BadInput(f"the network has {source.size:,} inputs, and the limit is {MOST_VALUES:,}")
        for port in ports:
            view = View(source, np.arange(start, start := start + port.size).reshape(port.shape))
            self.types[port.name] = _type(port.dtype, port.shape)
            try:
                self.values[port.name] = cast(view, port.dtype)
            except Unsupported as error:
                self.values[port.name] = Refused({str(error): f"the input {port.name!r}"})

    def _refuse(self, node: onnx.NodeProto, own: dict[str, str]) -> None:
        earlier = [value.causes for name in node.input if isinstance(value := self.values.get(name), Refused)]
        causes: dict[str, str] = {}
        for group in (*earlier, own):
            causes |= {reason: place for reason, place in group.items() if reason not in causes}
        self.values |= dict.fromkeys(filter(None, node.output), Refused(causes))

    def _visit(self, node: onnx.NodeProto) -> None:
        if unwritten := [name for name in node.input if name and name not in self.values]:
            raise Unsupported(f"no earlier node writes its input {unwritten[0]!r}; export the model again")
        op, given = node.op_type, {name: self.values[name] for name in node.input if name}
        require_standard(node, self.opset)
        schema = onnx.defs.get_schema(op, self.opset)
        shapes = self._infer(node, schema, given)
        constants = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
        require_deterministic(
            node, self.graph
        )  # only now, since the shape of a random sample may be all that is needed
        if op in ("Shape", "Size") and (shape := _shape(self.types.get(node.input[0]))) is not None:
            self._keep(node.output[0], measured(node, shape))
        elif len(constants) == len(given) and None not in shapes and not any(a.HasField("g") for a in node.attribute):
            self._count(sum(math.prod(shape or ()) for shape in shapes))
            for name, constant in folded(node, constants, self.opset).items():
                self._keep(name, constant)
        elif op not in OPERATORS and op not in ("Shape", "Size"):
            raise lacking(op)
        elif any(isinstance(value, Refused) for value in given.values()):
            self._refuse(node, {})
        elif None in shapes:
            raise Unsupported("its shape depends on the input's values; export the model with fixed shapes")
        else:
            self._lower(node, schema, [shape or () for shape in shapes])

    def _infer(self, node: onnx.NodeProto, schema: Any, given: dict[str, Any]) -> list[tuple[int, ...] | None]:
        """Check the node, record the types of its outputs, and return their shapes where those are fixed."""
        if given.keys() <= self.types.keys():
            if node.op_type == "Concat" and node.attribute and node.attribute[0].i < 0:  # unknown before opset 11
                node.attribute[0].i += len(self.types[node.input[0]].tensor_type.shape.dim)
            small = {
                name: numpy_helper.from_array(value)
                for name, value in given.items()
                if isinstance(value, np.ndarray) and value.size <= _LONGEST_SHAPE
            }
            types, opsets = {name: self.types[name] for name in given}, [helper.make_opsetid("", self.opset)]
            self.types |= onnx.shape_inference.infer_node_outputs(schema, node, types, small, opset_imports=opsets)
        outputs = node.output[:1] if node.op_type == "Dropout" else node.output  # old opsets give its mask no shape
        return [_shape(self.types.get(name)) for name in outputs if name]

    def _count(self, size: int) -> None:
        if self.numbers + size > _MOST_NUMBERS:
            raise Unsupported(f"the graph's tensors grow past the limit of {_MOST_NUMBERS:,} numbers in all")
        self.numbers += size

    def _lower(self, node: onnx.NodeProto, schema: Any, shapes: list[tuple[int, ...]]) -> None:
        inputs: dict[int, Any] = {at: self.values[name] for at, name in enumerate(node.input) if name}
        for at, value in inputs.items():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                sound = ~np.isnan(value) if node.op_type in _TAKE_INFINITY else abs(value) <= np.finfo(np.float32).max
                if not sound.all():
                    raise Unsupported(f"its weights {node.input[at]!r} are not finite; export an earlier checkpoint")
        for shape in shapes:
            require_small(shape)
            self._count(math.prod(shape))
        defaults = [entry.default_value for entry in schema.attributes.values() if entry.default_value.name]
        named = {entry.name: _attribute(entry) for entry in (*defaults, *node.attribute)}
        named |= {formal.name: inputs[at] for at, formal in enumerate(schema.inputs) if at in inputs}
        dtype = helper.tensor_dtype_to_np_dtype(self.types[next(filter(None, node.output))].tensor_type.elem_type)
        results = OPERATORS[node.op_type](Node(list(inputs.values()), named, shapes, dtype, self.opset, self.faults))
        views = results if isinstance(results, list) else [results]
        self._refuse(node, {"auvdock does not compute that": f"a further output of a {node.op_type} node"})
        written = [(name, view) for name, view in zip(node.output, views, strict=False) if name]
        for (name, view), shape in zip(written, shapes, strict=False):
            self.values[name] = view = as_type(view, node.op_type, dtype).reshape(shape)
            for vector in needed_for(view.vector, lambda vector: not vector.operators):
                vector.operators = [node.op_type]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value


def _type(dtype: np.dtype, shape: tuple[int, ...]) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)


def _shape(kind: onnx.TypeProto | None) -> tuple[int, ...] | None:
    if kind is None or not kind.tensor_type.HasField("shape"):
        return None
    axes = kind.tensor_type.shape.dim
    return tuple(axis.dim_value for axis in axes) if all(axis.HasField("dim_value") for axis in axes) else None
