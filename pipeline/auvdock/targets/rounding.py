"""The reference with its rounding made up: every inexact result is moved a little, at random.

What such a reference can answer, right C may answer too. Comparisons, limits and look-ups are exact, and stay so.
"""

from typing import Any

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.formula import Formula
from auvdock.core.stages import Block, Network, Parameters, Stage, Table, mapped, reads, writes
from auvdock.targets.reference import ReferencePilot

SHARE = 1e-5  # about the rounding that builds up over a few wide layers in single precision
FINE_SHARE = 2.4e-7  # four times the most that one operation rounds by
_NO_RANDOM_FROM = 22  # the opset from which onnxruntime has no RandomUniformLike
_FLOAT16 = 10  # ONNX's number for the type
_FACTORS, _SHAKEN = "rounding_factors", "shaken_"
_EXACT = frozenset("input neg not fabs floor ceil sign lt le eq ne and or fmin fmax copysign select".split())  # noqa: SIM905
_INEXACT_OPERATORS = frozenset(
    "Gemm MatMul Conv Tanh Sigmoid Softmax LogSoftmax Exp Log Erf Sin Cos Elu Selu Celu Gelu Mish Softplus "  # noqa: SIM905
    "ReduceLogSumExp LayerNormalization BatchNormalization GRU LSTM RNN".split()
)
_QUANTISERS = ("QuantizeLinear", "DynamicQuantizeLinear")
_CANCELLATION = 5  # a sum near the first level is far smaller than its terms, whose rounding decides its level


class ShakenReferences:
    """Each number rounds in its own way. In formulas, an odd one errs opposite to the one before."""

    def __init__(self, controller: Controller, share: float = SHARE) -> None:
        self._controller, self._share = controller, share
        self.is_coarse = _is_coarse(controller)
        self._formulas: dict[int, Formula] = {}  # by the original's identity, since they are slow to build

    def __getitem__(self, number: int) -> ReferencePilot:
        return self.by(number, self._share)

    def by(self, number: int, size: float) -> ReferencePilot:
        """With errors of up to this share."""
        rng = np.random.default_rng(number // 2)
        share = -size if number % 2 else size

        def shaken(stage: Stage) -> Stage:
            if isinstance(stage, Network):
                return stage.but(data=_shaken_network(stage.data, number, size))
            is_matrix = reads(stage) and not isinstance(stage, Formula | Table)
            if not (is_matrix or isinstance(stage, Formula)):
                return stage
            if id(stage) not in self._formulas:
                self._formulas[id(stage)] = _with_factors(stage) if isinstance(stage, Formula) else _of_operands(stage)
            formula = self._formulas[id(stage)]
            factors = 1 + share * rng.uniform(-1, 1, formula.inputs[_FACTORS])
            named = {_FACTORS: Parameters.model_construct(entries=("",) * len(factors), values=tuple(factors.tolist()))}
            stages = {"shaken": formula} | ({"operation": _on_shaken_operands(stage)} if is_matrix else {})
            # Unchecked, since checking a formula again takes longer than running it.
            return Block.model_construct(stages=stages, results=tuple(writes(stage, reads(stage))), parameters=named)

        return ReferencePilot(self._controller.model_copy(update={"stages": mapped(self._controller.stages, shaken)}))


def _is_coarse(controller: Controller) -> bool:
    """Whether a network rounds to levels or to half precision, so that the least difference may grow to a level."""
    networks = [stage for stage in controller.all_stages.values() if isinstance(stage, Network)]
    return any(
        node.op_type in _QUANTISERS or any(at.name == "to" and at.i == _FLOAT16 for at in node.attribute)
        for stage in networks
        for node in _model(stage.data).graph.node
    )


def _with_factors(formula: Formula) -> Formula:
    """The same formula, with each inexact result multiplied by an entry of one more input."""
    nodes: list[str] = []
    moved: list[int] = []  # where each of the original's nodes is now
    factors = 0

    def add(*words: object) -> int:
        nodes.append(" ".join(map(str, words)))
        return len(nodes) - 1

    for op, *arguments in map(str.split, formula.nodes):
        at = add(op, *(arguments if op in ("input", "const") else (moved[int(old)] for old in arguments)))
        with np.errstate(over="ignore"):
            exact = float(np.float32(arguments[0])) == float(arguments[0]) if op == "const" else op in _EXACT
        if not exact:  # whole numbers are counts and indices, which single precision holds
            at = add("select", add("eq", at, add("floor", at)), at, add("mul", at, add("input", _FACTORS, factors)))
            factors += 1
        moved.append(at)
    outputs = {name: tuple(moved[at] for at in root) for name, root in formula.outputs.items()}
    return Formula(inputs=formula.inputs | {_FACTORS: max(1, factors)}, nodes=tuple(nodes), outputs=outputs)


def _of_operands(stage: Stage) -> Formula:
    """Multiplies each number that a matrix operation reads by a factor: its sums then err as rounding makes them."""
    operands = [(name, index) for name, size in reads(stage).items() for index in range(size)]
    nodes, outputs = list[str](), {_SHAKEN + name: list[int]() for name in reads(stage)}
    for factor, (name, index) in enumerate(operands):
        nodes += [f"input {name} {index}", f"input {_FACTORS} {factor}", f"mul {len(nodes)} {len(nodes) + 1}"]
        outputs[_SHAKEN + name].append(len(nodes) - 1)
    return Formula.parse({"inputs": reads(stage) | {_FACTORS: len(operands)}, "nodes": nodes, "outputs": outputs})


def _on_shaken_operands(stage: Stage) -> Stage:
    named = {field: value for field, value in stage if isinstance(value, str) and field != "type"}
    return stage.model_copy(update={field: _SHAKEN + name for field, name in named.items() if name in reads(stage)})


def _model(data: bytes) -> Any:
    import onnx  # slow to import

    return onnx.load_model_from_string(data)


def _shaken_network(data: bytes, number: int, share: float) -> bytes:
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
