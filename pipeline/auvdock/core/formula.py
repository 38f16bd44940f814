"""A CasADi expression as plain data, which can be stored, printed as C and turned back into CasADi."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import casadi as ca
import numpy as np
from pydantic import model_validator

from auvdock.core.errors import BadInput
from auvdock.core.record import Array, Record

Symbol = Any  # a CasADi SX expression, or a number

_BLOCK = 512  # cases that CasADi evaluates in one call
_UNARY = "fabs sqrt sin cos tan asin acos atan sinh cosh tanh exp expm1 log log1p erf floor ceil sign"
_BINARY = "add sub mul div lt le eq ne and or fmin fmax atan2 pow hypot fmod copysign"
ARITY = dict.fromkeys(["neg", "not", *_UNARY.split()], 1) | dict.fromkeys(_BINARY.split(), 2) | {"select": 3}
_SPELT_OTHERWISE: dict[str, Callable[..., Symbol]] = {
    **{name: getattr(operator, name) for name in ("neg", "add", "sub", "mul", "lt", "le", "eq", "ne", "pow")},
    **{"div": operator.truediv, "not": ca.logic_not, "and": ca.logic_and, "or": ca.logic_or, "select": ca.if_else},
}
_CASADI_NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}


class Formula(Record):
    """Named vectors in, named vectors out.

    Each node is `input NAME INDEX`, `const VALUE`, or an operation of `ARITY` followed by the positions of earlier
    nodes. `terms` names some nodes, so that the C can call them what their author did.
    """

    type: Literal["formula"] = "formula"
    inputs: dict[str, int]
    nodes: tuple[str, ...]
    outputs: dict[str, tuple[int, ...]]
    terms: dict[str, int] = {}

    @classmethod
    def trace(
        cls, inputs: Mapping[str, Symbol], outputs: Mapping[str, Symbol], terms: Mapping[str, Symbol] | None = None
    ) -> Self:
        """Record `outputs` (SX vectors, or lists of scalars) as a function of the SX symbols `inputs`."""
        terms = terms or {}
        results = [column(value) for value in (*outputs.values(), *terms.values())]
        function = ca.Function("formula", list(inputs.values()), results, {"allow_free": True})
        if function.has_free():
            raise BadInput(f"a formula uses symbols that are not its inputs: {', '.join(function.get_free())}")
        nodes, roots = _read_instructions(function, list(inputs))
        if "const nan" in nodes:
            raise BadInput("a formula holds NaN; Python's math gives that for a symbol, so use ca.sin and the like")
        return cls(
            inputs={name: symbol.numel() for name, symbol in inputs.items()},
            nodes=nodes,
            outputs={name: tuple(root) for name, root in zip(outputs, roots, strict=False)},
            terms={name: root[0] for name, root in zip(terms, roots[len(outputs) :], strict=True)},
        )

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        for position, (op, *arguments) in enumerate(map(str.split, self.nodes)):
            if op == "input":
                sound = len(arguments) == 2 and 0 <= int(arguments[1]) < self.inputs.get(arguments[0], 0)
            elif op == "const":
                sound = len(arguments) == 1 and not np.isnan(float(arguments[0]))
            else:
                sound = len(arguments) == ARITY.get(op) and all(0 <= int(at) < position for at in arguments)
            if not sound:
                raise ValueError(f"node {position} of a formula, {self.nodes[position]!r}, is not valid")
        if not all(0 <= at < len(self.nodes) for root in self.outputs.values() for at in root):
            raise ValueError("an output of a formula is not one of its nodes")
        if not all(name.isascii() and name.isidentifier() for name in (*self.inputs, *self.outputs)):
            raise ValueError("the vectors of a formula must have identifiers for names")
        return self

    @cached_property
    def function(self) -> ca.Function:
        """The formula in CasADi, with inputs and outputs in their stored order."""
        symbols = {name: ca.SX.sym(name, size) for name, size in self.inputs.items()}
        values: list[Symbol] = []
        for op, *arguments in map(str.split, self.nodes):
            if op == "input":
                values.append(symbols[arguments[0]][int(arguments[1])])
            elif op == "const":
                values.append(ca.SX(float(arguments[0])))
            else:
                values.append((_SPELT_OTHERWISE.get(op) or getattr(ca, op))(*(values[int(at)] for at in arguments)))
        results = [column([values[at] for at in root]) for root in self.outputs.values()]
        return ca.Function("formula", list(symbols.values()), results)

    def evaluate(self, vectors: Mapping[str, Array]) -> dict[str, Array]:
        """Evaluate with CasADi in double precision. Each vector has one row a case."""
        arguments = [np.ascontiguousarray(vectors[name], dtype=float) for name in self.inputs]
        cases = len(next(iter(vectors.values())))
        results = {name: np.empty((cases, len(root))) for name, root in self.outputs.items()}
        for first in range(0, cases, _BLOCK):  # a map costs as much to make as to run, so one serves many blocks
            if first == 0 or cases - first < _BLOCK:
                buffer, call = self.function.map(min(_BLOCK, cases - first)).buffer()
            for position, array in enumerate(arguments):
                buffer.set_arg(position, array[first : first + _BLOCK].reshape(-1).data)
            for position, array in enumerate(results.values()):
                buffer.set_res(position, array[first : first + _BLOCK].reshape(-1).data)
            call()
        return results


def column(value: Symbol | Sequence[Symbol]) -> Symbol:
    """A dense SX column of a number, a vector or a list of them."""
    return ca.densify(ca.vec(ca.SX(ca.vertcat(*value) if isinstance(value, list | tuple) else value)))


def clip(value: Symbol, low: Symbol, high: Symbol) -> Symbol:
    return ca.fmin(ca.fmax(value, low), high)


def _read_instructions(function: ca.Function, inputs: list[str]) -> tuple[tuple[str, ...], list[list[int]]]:
    """The nodes of an SX function, each distinct one once, and the nodes of each of its outputs."""
    nodes: list[tuple[Any, ...]] = []
    positions: dict[tuple[Any, ...], int] = {}
    registers: dict[int, int] = {}
    roots = [[0] * function.numel_out(index) for index in range(function.n_out())]

    def intern(*node: Any) -> int:
        if node not in positions:
            positions[node] = len(nodes)
            nodes.append(node)
        return positions[node]

    def is_zero_unless(at: int) -> bool:
        return nodes[at][0] == "select" and nodes[nodes[at][3]] == ("const", 0.0)

    def simplest(op: str, *args: int) -> int:
        if op == "sq":
            return intern("mul", args[0], args[0])
        if op in ("twice", "inv"):
            return intern("mul" if op == "twice" else "div", intern("const", 2.0 if op == "twice" else 1.0), *args)
        if op == "if_else_zero":
            return intern("select", *args, intern("const", 0.0))
        if op == "add" and all(map(is_zero_unless, args)):  # how CasADi spells if_else
            (_, condition, then, _), (_, opposite, otherwise, _) = nodes[args[0]], nodes[args[1]]
            if nodes[opposite] == ("not", condition):
                return intern("select", condition, then, otherwise)
        op = "pow" if op == "constpow" else op
        if op not in ARITY:
            raise BadInput(f"the CasADi operation {op!r} cannot be emitted as C; use only: {', '.join(ARITY)}")
        return intern(op, *args)

    for step in range(function.n_instructions()):
        op = _CASADI_NAMES[function.instruction_id(step)]
        sources, targets = function.instruction_input(step), function.instruction_output(step)
        if op == "output":
            roots[targets[0]][targets[1]] = registers[sources[0]]
        elif op == "input":
            registers[targets[0]] = intern("input", inputs[sources[0]], sources[1])
        elif op == "const":
            registers[targets[0]] = intern("const", function.instruction_constant(step))
        else:
            position = simplest(op, *(registers.get(source, 0) for source in sources))
            registers[targets[0]] = position
    return tuple(" ".join(map(str, node)) for node in nodes), roots
