"""Tells a policy's memory from its observations, and finds the output that advances each part of it."""

import math
import re
from collections.abc import Callable, Collection, Mapping

import onnx

from auvdock.core.errors import BadInput, require_known
from auvdock.networks.memory import RECURRENT_OPERATORS, with_memory
from auvdock.networks.ports import observed_ports, true_inputs
from auvdock.networks.pruning import pruned

# "State" is no such name: it is a usual word for the observation.
MEMORY_NAME = re.compile("recurrent|memory|hidden|lstm|rnn|carry|(?<![a-z])(gru|[hc](x|0|_?in|_?out))(?![a-z])", re.I)
_OBSERVED = re.compile("obs|mask", re.I)
_DECIDED = re.compile("act|value|critic|logit|prob|std|mean|entropy", re.I)
_BEFORE_OR_AFTER = re.compile("(in|out)(put)?s?|next|new|prev(ious)?|old|last|init(ial)?|updated|past|present")
_LAYOUT = {"Cast", "Concat", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose"}
_LAYOUT |= {"Unsqueeze"}


def paired(whole: onnx.ModelProto, action: str, given: Mapping[str, str]) -> onnx.ModelProto:
    """The policy with its memory. Pairs beyond those `given` are taken from the strongest evidence that there is."""
    inputs = [value.name for value in true_inputs(whole.graph)]
    require_known("input", given, inputs)
    if not given and len(true_inputs((alone := pruned(whole, action)).graph)) < 2:
        return alone
    evidence, pairs = _Evidence(whole, action), dict(given)
    rules = (evidence.by_cell, evidence.by_name, evidence.by_letter, evidence.by_kind, evidence.by_size)
    for rule in rules:
        offers = {name: rule(name) - set(pairs.values()) for name in inputs if name not in pairs}
        for name, outputs in offers.items():
            if len(outputs) == 1 and sum(bool(outputs & others) for others in offers.values()) == 1:
                pairs[name] = min(outputs)
    model = with_memory(whole, action, {name: pairs[name] for name in inputs if name in pairs})
    for port in observed_ports(model.graph):
        offered = evidence.could_advance(port.name) - set(pairs.values())
        if offered or evidence.is_memory(port.name):
            raise _unpaired(port.name, [value.name for value in whole.graph.output if value.name in offered])
    return model


def _unpaired(name: str, outputs: list[str]) -> BadInput:
    """It suggests none of several outputs: with h and c swapped, the C would still pass every check."""
    cause, following = "no output advances it", "TENSOR"
    if len(outputs) == 1:
        cause, following = f"it is not clear whether {outputs[0]!r} advances it", outputs[0]
    elif outputs:
        cause = f"which output advances it is not clear: in the file's order, they are {outputs}"
    advice = f"pass --memory '{name}={following}', or --memory none if it is observed"
    return BadInput(f"the input {name!r} may be memory, but {cause}; {advice}")


class _Evidence:
    """Each rule gives the outputs that may be the next value of an input."""

    def __init__(self, whole: onnx.ModelProto, action: str) -> None:
        self._graph, self._action = whole.graph, action
        outputs = onnx.shape_inference.infer_shapes(whole).graph.output
        self._sizes = {value.name: _size(value) for value in (*whole.graph.input, *outputs)}
        self._outputs = {value.name for value in outputs}

    def is_memory(self, name: str) -> bool:
        return bool(self._cells(name) or (MEMORY_NAME.search(name) and not _OBSERVED.search(name)))

    def could_advance(self, name: str) -> set[str]:
        reached = self._fitting(name) & _reached(self._graph, [name], lambda node: True)
        return {output for output in reached if MEMORY_NAME.search(output) or not _DECIDED.search(output)}

    def by_cell(self, name: str) -> set[str]:
        """The input starts a recurrent node, and the output is that node's last state, or else its sequence."""
        cells = self._cells(name)
        states = [node.output[at] for node, at in cells if node.output[at:]]
        for sources in (states, [node.output[0] for node, at in cells if at == 1]):
            moved = _reached(self._graph, sources, _only_moves) & self._outputs
            if fitting := {output for output in moved if self._sizes[output] in (self._sizes[name], 1)}:
                return fitting
        return set()

    def by_name(self, name: str) -> set[str]:
        """As `state_in` and `state_out`, or `h` and `next_h`."""
        return {output for output in self._fitting(name) if _stem(output) == _stem(name) != ""}

    def by_letter(self, name: str) -> set[str]:
        """As `h0` and `hn`, or `cx` and `cy`."""
        return {output for output in self._fitting(name) if _lettered(output) == _lettered(name) != ""}

    def by_kind(self, name: str) -> set[str]:
        return self.could_advance(name) if self.is_memory(name) else set()

    def by_size(self, name: str) -> set[str]:
        """An output of the action's size may as well be its spread."""
        outputs = self.could_advance(name)
        return {at for at in outputs if MEMORY_NAME.search(at) or self._sizes[at] != self._sizes.get(self._action)}

    def _fitting(self, name: str) -> set[str]:
        spare = set() if _OBSERVED.search(name) else self._outputs - {self._action}
        return {output for output in spare if self._sizes[output] == self._sizes[name]}

    def _cells(self, name: str) -> list[tuple[onnx.NodeProto, int]]:
        """The recurrent nodes that it starts, each with the position of the output for that state."""
        moved = _reached(self._graph, [name], _only_moves)
        recurrent = [node for node in self._graph.node if node.op_type in RECURRENT_OPERATORS]
        return [(node, at) for node in recurrent for at, state in enumerate(node.input[5:7], 1) if state in moved]


def last_states(graph: onnx.GraphProto) -> set[str]:
    """The tensors that only rearrange the last states of recurrent nodes, and outputs named as an input's h or c."""
    states = [name for node in graph.node if node.op_type in RECURRENT_OPERATORS for name in node.output[1:]]
    letters = {"h", "c"} & {_lettered(value.name) for value in true_inputs(graph)}
    named = {value.name for value in graph.output if _lettered(value.name) in letters}
    return _reached(graph, states, _only_moves) | named


def _reached(graph: onnx.GraphProto, names: Collection[str], passes: Callable[[onnx.NodeProto], bool]) -> set[str]:
    reached = set(filter(None, names))
    for node in graph.node:
        if passes(node) and reached.intersection(node.input):
            reached.update(filter(None, node.output))
    return reached


def _only_moves(node: onnx.NodeProto) -> bool:
    return node.op_type in _LAYOUT


def _stem(name: str) -> str:
    words = re.findall("[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    stem = " ".join(word for word in words if not _BEFORE_OR_AFTER.fullmatch(word))
    return stem if re.search("[a-z]", stem) else ""  # `input_1` and `output_1` are only numbered


def _lettered(name: str) -> str:
    """Its stem, without the mark of time on an h or a c."""
    return re.sub(r"\b([hc]) ?[01ntxy]\b", r"\1", _stem(name))


def _size(value: onnx.ValueInfoProto) -> int:
    """With a batch of one. It is 1 where the shape is not known."""
    return math.prod(max(axis.dim_value, 1) for axis in value.type.tensor_type.shape.dim)
