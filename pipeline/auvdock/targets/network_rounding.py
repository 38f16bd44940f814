"""An ONNX graph with its rounding made up, for `rounding`."""

from typing import Any

from auvdock.core.controller import Controller
from auvdock.core.stages import Network

_NO_RANDOM_FROM = 22  # the opset from which onnxruntime has no RandomUniformLike
_FLOAT16 = 10  # ONNX's number for the type
_INEXACT_OPERATORS = frozenset(
    "Gemm MatMul Conv Tanh Sigmoid Softmax LogSoftmax Exp Log Erf Sin Cos Elu Selu Celu Gelu Mish Softplus "  # noqa: SIM905
    "ReduceLogSumExp LayerNormalization BatchNormalization GRU LSTM RNN".split()
)
_QUANTISERS = ("QuantizeLinear", "DynamicQuantizeLinear")
_CANCELLATION = 5  # a sum near the first level is far smaller than its terms, whose rounding decides its level


def is_coarse(controller: Controller) -> bool:
    """Whether a network rounds to levels or to half precision, so that the least difference may grow to a level."""
    networks = [stage for stage in controller.all_stages.values() if isinstance(stage, Network)]
    return any(
        node.op_type in _QUANTISERS or any(at.name == "to" and at.i == _FLOAT16 for at in node.attribute)
        for stage in networks
        for node in _model(stage.data).graph.node
    )


def _model(data: bytes) -> Any:
    import onnx  # slow to import

    return onnx.load_model_from_string(data)


def shaken_network(data: bytes, number: int, share: float) -> bytes:
    model = _model(data)
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    nodes: list[Any] = []
    computed = {value.name for value in model.graph.input} - {tensor.name for tensor in model.graph.initializer}

    def shake(exact: str, result: str, share: float) -> None:
        nodes.extend(_noise_nodes(exact, result, share, number * 10_007 + len(nodes), opset))

    for node in model.graph.node:
        computed.update(filter(None, node.output if computed.intersection(node.input) else []))
        if node.op_type in _QUANTISERS and node.input[0] in computed:
            exact, node.input[0] = node.input[0], f"{node.output[0]} before quantising"
            shake(exact, node.input[0], _CANCELLATION * share)
        nodes.append(node)
        for at, result in enumerate(node.output if node.op_type in _INEXACT_OPERATORS else []):
            if result:
                node.output[at] = f"{result} before rounding"
                shake(node.output[at], result, share)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _noise_nodes(exact: str, result: str, share: float, seed: int, opset: int) -> list[Any]:
    from onnx import TensorProto
    from onnx.helper import make_node, make_tensor

    def named(part: str) -> str:
        return f"{result} rounding {part}"

    if opset < _NO_RANDOM_FROM:
        spread: dict[str, Any] = {"low": 1 - share, "high": 1 + share, "seed": float(seed)}
        factor = make_node("RandomUniformLike", [exact], [named("factor")], **spread)
        return [factor, make_node("Mul", [exact, named("factor")], [result])]
    return [  # dropout gives 0 or twice each value, so each is moved down or up by the whole share
        make_node("Constant", [], [named("share")], value_float=share),
        make_node("CastLike", [named("share"), exact], [named("typed")]),
        make_node("Constant", [], [named("on")], value=make_tensor("", TensorProto.BOOL, [], [True])),
        make_node("Dropout", [exact, "", named("on")], [named("dropped")], seed=seed),
        make_node("Sub", [named("dropped"), exact], [named("signed")]),
        make_node("Mul", [named("signed"), named("typed")], [named("error")]),
        make_node("Add", [exact, named("error")], [result]),
    ]
