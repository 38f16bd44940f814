"""Tells a policy's memory from its observations, so that the one is never imported as the other."""

import math
import re

import onnx

from auvdock.core.errors import BadInput
from auvdock.networks.ports import true_inputs

RECURRENT_OPERATORS = ("LSTM", "GRU", "RNN")
# "State" is no such name: it is a usual word for the observation.
MEMORY_NAME = re.compile("recurrent|memory|hidden|lstm|rnn|carry|(?<![a-z])(gru|[hc](x|0|_?in|_?out))(?![a-z])", re.I)
_OBSERVED = re.compile("obs|mask", re.I)
_DECIDED = re.compile("act|value|critic|logit|prob|std|mean|entropy", re.I)


def require_no_memory(whole: onnx.ModelProto, policy: onnx.GraphProto) -> None:
    """`policy` is the part of `whole` that the action needs.

    An input beside others is memory if its name says so, or if another output could be its next value.
    """
    inputs = true_inputs(policy)
    if len(inputs) < 2 or any(node.op_type in RECURRENT_OPERATORS for node in policy.node):
        return  # the lowering names a recurrent node
    outputs = onnx.shape_inference.infer_shapes(whole).graph.output if len(whole.graph.output) > 1 else []
    spare = [
        value
        for value in outputs
        if value.name != policy.output[0].name and (MEMORY_NAME.search(value.name) or not _DECIDED.search(value.name))
    ]
    for value in inputs:
        if _OBSERVED.search(value.name):
            continue
        reached = _computed_from(whole.graph, value.name)
        updates = [other.name for other in spare if other.name in reached and _size(other) == _size(value)]
        if updates or MEMORY_NAME.search(value.name):
            evidence = f"which the output {updates[0]!r} advances" if updates else "by its name"
            raise BadInput(
                f"it is recurrent: the input {value.name!r} is memory, {evidence}; export a feed-forward policy, "
                "or put 'obs' in that input's name if it is an observation"
            )


def _computed_from(graph: onnx.GraphProto, name: str) -> set[str]:
    reached = {name}
    for node in graph.node:
        if reached.intersection(node.input):
            reached.update(filter(None, node.output))
    return reached - {name}


def _size(value: onnx.ValueInfoProto) -> int:
    """With a batch of one."""
    return math.prod(max(axis.dim_value, 1) for axis in value.type.tensor_type.shape.dim)
