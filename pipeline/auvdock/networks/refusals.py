"""Why a tensor cannot be computed, in words that tell the user what to do."""

import re
from dataclasses import dataclass

import onnx

from auvdock.networks.vectors import Unsupported

_RANDOM = ("Random", "Bernoulli")
_QUANTISED = re.compile("Quantize|Dequantize|QLinear|QGemm|Integer|NBits")
_QUANTISED_REASON = "that quantised operator is not read; quantise in the standard QDQ form, or dynamically for MatMul"
_MOST_SHOWN = 3


@dataclass(frozen=True)
class Refused:
    """A tensor that cannot be computed. That matters only if the output needs more of it than its shape."""

    causes: dict[str, str]  # each reason, and the first place where it holds

    def __str__(self) -> str:
        return "; and ".join(f"{place}, but {reason}" for reason, place in list(self.causes.items())[:_MOST_SHOWN])


def require_standard(node: onnx.NodeProto, opset: int) -> None:
    if node.domain not in ("", "ai.onnx"):
        foreign = f"it is from the domain {node.domain!r}; export the model with standard operators"
        raise Unsupported(_QUANTISED_REASON if _QUANTISED.search(node.op_type) else foreign)
    if not onnx.defs.has(node.op_type, opset):
        raise Unsupported(f"opset {opset} has no such operator; export the model with standard operators")


def require_deterministic(node: onnx.NodeProto, graph: onnx.GraphProto) -> None:
    if node.op_type == "Multinomial":
        logarithms = {other.output[0]: other.input[0] for other in graph.node if other.op_type == "Log"}
        source = logarithms.get(node.input[0], node.input[0])
        what = "scores" if source == node.input[0] else "probabilities"
        raise Unsupported(
            f"it draws random numbers; choose a deterministic output, such as its {what}: --output {source!r}"
        )
    if node.op_type.startswith(_RANDOM):
        raise Unsupported("it draws random numbers; choose a deterministic output, or export one (the mean, or ArgMax)")


def lacking(operator: str) -> Unsupported:
    """The error for a standard operator that cannot act on the input."""
    if _QUANTISED.search(operator):
        return Unsupported(_QUANTISED_REASON)
    return Unsupported(
        f"auvdock lacks that operator; export the model without {operator}, or --output a tensor before it"
    )
