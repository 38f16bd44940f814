"""The reference with its rounding made up: every inexact result is moved a little, at random.

What such a reference can answer, right C may answer too. Comparisons, limits and look-ups are exact, and stay so.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from auvdock.core.controller import Controller, Network, Stage
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.targets.reference import ReferencePilot

SHARE = 1e-5  # about the rounding that builds up over a few wide layers in single precision
_EXACT = frozenset("input neg not fabs floor ceil sign lt le eq ne and or fmin fmax copysign select".split())  # noqa: SIM905
_INEXACT_OPERATORS = frozenset(
    "Gemm MatMul Conv Tanh Sigmoid Softmax LogSoftmax Exp Log Erf Sin Cos Elu Selu Celu Gelu Mish Softplus "  # noqa: SIM905
    "ReduceLogSumExp LayerNormalization BatchNormalization".split()
)


def shaken_reference(controller: Controller, number: int) -> ReferencePilot:
    """Each `number` rounds in its own way. In formulas, an odd one errs opposite to the one before."""
    rng = np.random.default_rng(number // 2)
    share = -SHARE if number % 2 else SHARE

    def formula(original: Formula) -> Formula:
        return _shaken_formula(original, 1 + share * rng.uniform(-1, 1, len(original.nodes)))

    def stage(original: Stage) -> Stage:
        if isinstance(original, Network):
            return original.but(data=_shaken_network(original.data, number))
        return formula(original) if isinstance(original, Formula) else original

    task, seed = controller.task, controller.seed
    changes = {
        "stages": {name: stage(original) for name, original in controller.stages.items()},
        "seed": seed and formula(seed),
        "task": task and task.model_copy(update={"hold": formula(task.hold)}),
    }
    pilot = ReferencePilot(controller.model_copy(update=changes))
    if pilot.guard.arrival:
        pilot.guard = replace(pilot.guard, arrival=formula(pilot.guard.arrival))
    return pilot


def _shaken_formula(formula: Formula, factors: Array) -> Formula:
    nodes: list[str] = []
    moved: list[int] = []  # where each of the original's nodes is now

    def add(*words: object) -> int:
        nodes.append(" ".join(map(str, words)))
        return len(nodes) - 1

    for (op, *arguments), factor in zip(map(str.split, formula.nodes), factors.tolist(), strict=True):
        at = add(op, *(arguments if op in ("input", "const") else (moved[int(old)] for old in arguments)))
        with np.errstate(over="ignore"):
            exact = float(np.float32(arguments[0])) == float(arguments[0]) if op == "const" else op in _EXACT
        if not exact:  # whole numbers are counts and indices, which single precision holds
            at = add("select", add("eq", at, add("floor", at)), at, add("mul", at, add("const", factor)))
        moved.append(at)
    outputs = {name: tuple(moved[at] for at in root) for name, root in formula.outputs.items()}
    return Formula(inputs=formula.inputs, nodes=tuple(nodes), outputs=outputs)


def _shaken_network(data: bytes, number: int) -> bytes:
    import onnx  # slow to import

    model = onnx.load_model_from_string(data)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type in _INEXACT_OPERATORS:
            result = node.output[0]
            node.output[0], factor = f"{result} before rounding", f"{result} rounding"
            spread: dict[str, Any] = {"low": 1 - SHARE, "high": 1 + SHARE, "seed": float(number * 10_007 + len(nodes))}
            nodes.append(onnx.helper.make_node("RandomUniformLike", [node.output[0]], [factor], **spread))
            nodes.append(onnx.helper.make_node("Mul", [node.output[0], factor], [result]))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())
