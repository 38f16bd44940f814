"""Walks an ONNX graph with a batch of one. What does not depend on the input is folded, and the rest lowered."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.fusion import fuse
from auvdock.networks.operators import OPERATORS
from auvdock.networks.operators.elementwise import cast
from auvdock.networks.operators.node import Node
from auvdock.networks.ports import input_ports
from auvdock.networks.reading import MOST_WEIGHTS
from auvdock.networks.vectors import (
    MOST_VALUES,
    Tensor,
    Unsupported,
    Vector,
    View,
    as_vector,
    needed_for,
    require_small,
)

_MOST_NUMBERS = 4 * MOST_WEIGHTS
_RANDOM = ("Random", "Multinomial", "Bernoulli")
_RECURRENT = ("LSTM", "GRU", "RNN")
_TAKE_INFINITY = {"Clip", "Max", "Min", "Where", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Pad"}
_LONGEST_SHAPE = 64  # constants up to this size are shown to ONNX's inference, since they may be shapes or axes


@dataclass(frozen=True)
class Refused:
    """A tensor that cannot be computed. That matters only if the output needs more of it than its shape."""

    causes: tuple[str, ...]


@lru_cache(maxsize=2)
def lower(data: bytes) -> list[Vector]:
    """The vectors of a model with one output, in order. The first is the input, and the last the output."""
    model = onnx.load_model_from_string(data)
    name = model.graph.output[0].name
    if model.functions:
        from onnx.inliner import inline_local_functions

        model = inline_local_functions(model)
    result = _Walk(model).values.get(name, Refused(("a node that writes it; export the model again",)))
    if isinstance(result, Refused):
        raise BadInput(f"the output {name!r} needs " + "; and ".join(result.causes[:3]))
    vectors = fuse(as_vector(result)) if isinstance(result, View) and result.positions.size else []
    if not vectors or vectors[0].step is not None:
        raise BadInput(f"the output {name!r} does not depend on any input; choose another with --output")
    if (size := sum(vector.size for vector in vectors if not isinstance(vector.step, np.ndarray))) > MOST_VALUES:
        raise BadInput(f"the network computes {size:,} numbers a step, and the limit is {MOST_VALUES:,}")
    return vectors


class _Walk:
    """`values` and `types` hold every tensor met so far, by name."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        self.values: dict[str, Tensor | Refused] = {}
        self.types: dict[str, onnx.TypeProto] = {}
        self.numbers = 0  # in all the tensors that nodes have made
        for tensor in model.graph.initializer:
            try:
                self._keep(tensor.name, numpy_helper.to_array(tensor))
            except (ValueError, TypeError, KeyError) as error:
                raise BadInput(f"the weights {tensor.name!r} are damaged: {error}") from None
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
                cause = f"the {node.op_type} node {node.name or f'number {number}'!r}, but {error}"
                self._refuse(node, cause)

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
                self.values[port.name] = Refused((f"the input {port.name!r}, but {error}",))

    def _refuse(self, node: onnx.NodeProto, *own: str) -> None:
        earlier = [value.causes for name in node.input if isinstance(value := self.values.get(name), Refused)]
        causes = tuple(dict.fromkeys(cause for group in (*earlier, own) for cause in group))
        self.values |= dict.fromkeys(node.output, Refused(causes))

    def _visit(self, node: onnx.NodeProto) -> None:
        if unwritten := [name for name in node.input if name and name not in self.values]:
            raise Unsupported(f"no earlier node writes its input {unwritten[0]!r}; export the model again")
        op, given = node.op_type, {name: self.values[name] for name in node.input if name}
        if node.domain not in ("", "ai.onnx"):
            raise Unsupported(f"it is from the domain {node.domain!r}; export the model with standard operators")
        if not onnx.defs.has(op, self.opset):
            raise Unsupported(f"opset {self.opset} has no such operator; export the model with standard operators")
        schema = onnx.defs.get_schema(op, self.opset)
        shapes = self._infer(node, schema, given)
        constants = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
        if op in ("Shape", "Size") and (shape := _shape(self.types.get(node.input[0]))) is not None:
            constants = {node.input[0]: np.broadcast_to(np.float32(0), shape)}
        if op.startswith(_RANDOM):
            raise Unsupported(
                "it draws random numbers; choose a deterministic output, or export one (the mean, or ArgMax)"
            )
        if len(constants) == len(given) and None not in shapes and not any(a.HasField("g") for a in node.attribute):
            self._fold(node, constants, sum(math.prod(shape or ()) for shape in shapes))
        elif op in _RECURRENT:
            raise Unsupported("it is recurrent; export a feed-forward policy, with past observations as inputs")
        elif op not in OPERATORS and op not in ("Shape", "Size"):
            raise Unsupported(
                "auvdock lacks that operator; export the model without it, or --output a tensor before it"
            )
        elif any(isinstance(value, Refused) for value in given.values()):
            self._refuse(node)
        elif None in shapes:
            raise Unsupported("its shape depends on the input's values; export the model with fixed shapes")
        else:
            self._lower(node, schema, [shape or () for shape in shapes])

    def _infer(self, node: onnx.NodeProto, schema: Any, given: dict[str, Any]) -> list[tuple[int, ...] | None]:
        """Check the node, record the types of its outputs, and return their shapes where those are fixed."""
        if given.keys() <= self.types.keys():
            small = {
                name: numpy_helper.from_array(value)
                for name, value in given.items()
                if isinstance(value, np.ndarray) and value.size <= _LONGEST_SHAPE
            }
            types, opsets = {name: self.types[name] for name in given}, [helper.make_opsetid("", self.opset)]
            self.types |= onnx.shape_inference.infer_node_outputs(schema, node, types, small, opset_imports=opsets)
        return [_shape(self.types.get(name)) for name in node.output if name]

    def _count(self, size: int) -> None:
        if self.numbers + size > _MOST_NUMBERS:
            raise Unsupported(f"the graph's tensors grow past the limit of {_MOST_NUMBERS:,} numbers in all")
        self.numbers += size

    def _fold(self, node: onnx.NodeProto, constants: dict[str, Array], size: int) -> None:
        from onnx.reference import ReferenceEvaluator  # slow to import, and our own networks have nothing to fold

        self._count(size)
        outputs = [name for name in node.output if name]
        reads, writes = (list(map(helper.make_empty_tensor_value_info, names)) for names in (constants, outputs))
        evaluator = ReferenceEvaluator(helper.make_graph([node], "constant", reads, writes), opsets={"": self.opset})
        with np.errstate(all="ignore"):
            for name, value in zip(outputs, evaluator.run(None, constants), strict=True):
                self._keep(name, np.asarray(value))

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
        dtype = helper.tensor_dtype_to_np_dtype(self.types[node.output[0]].tensor_type.elem_type)
        results = OPERATORS[node.op_type](Node(list(inputs.values()), named, shapes, dtype, self.opset))
        views = results if isinstance(results, list) else [results]
        self._refuse(node, f"a further output of a {node.op_type} node, which auvdock does not compute")
        for name, view, shape in zip(node.output, views, shapes, strict=False):
            self.values[name] = view.reshape(shape)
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
