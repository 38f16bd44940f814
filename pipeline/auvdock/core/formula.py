"""A CasADi expression as plain data, which can be stored, printed as C and turned back into CasADi."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import casadi as ca
import numpy as np
from pydantic import model_validator

from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.instructions import read_instructions
from auvdock.core.record import Array, Record

Symbol = Any  # a CasADi SX expression, or a number

_BLOCK = 512  # cases that CasADi evaluates in one call
_PROBES = 32  # cases on which a traced formula is checked
_UNARY = "fabs sqrt sin cos tan asin acos atan sinh cosh tanh exp expm1 log log1p erf floor ceil sign"
_BINARY = "add sub mul div lt le eq ne and or fmin fmax atan2 pow hypot fmod copysign"
ARITY = dict.fromkeys(["neg", "not", *_UNARY.split()], 1) | dict.fromkeys(_BINARY.split(), 2) | {"select": 3}
_SPELT_OTHERWISE: dict[str, Callable[..., Symbol]] = {
    **{name: getattr(operator, name) for name in ("neg", "add", "sub", "mul", "lt", "le", "eq", "ne", "pow")},
    **{"div": operator.truediv, "not": ca.logic_not, "and": ca.logic_and, "or": ca.logic_or, "select": ca.if_else},
}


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
        function = ca.Function("formula", [ca.vec(symbol) for symbol in inputs.values()], results, {"allow_free": True})
        if function.has_free():
            raise BadInput(f"a formula uses symbols that are not its inputs: {', '.join(function.get_free())}")
        nodes, roots = read_instructions(function, list(inputs))
        if other := next((op for op, *_ in nodes if op not in ARITY and op not in ("input", "const")), None):
            raise BadInput(f"the CasADi operation {other!r} cannot be emitted as C; use only: {', '.join(ARITY)}")
        written = tuple(" ".join(map(str, node)) for node in nodes)
        if "const nan" in written:
            raise BadInput("a formula holds NaN; Python's math gives that for a symbol, so use ca.sin and the like")
        formula = cls(
            inputs={name: symbol.numel() for name, symbol in inputs.items()},
            nodes=written,
            outputs={name: tuple(root) for name, root in zip(outputs, roots, strict=False)},
            terms={name: root[0] for name, root in zip(terms, roots[len(outputs) :], strict=True)},
        )
        formula._require_same_as(function)
        return formula

    def _require_same_as(self, source: ca.Function) -> None:
        """The C and its reference both come from the nodes, so `verify` could not see a mistake in making those.

        The nodes are worked through on numbers: on symbols CasADi would simplify them, and round differently.
        """
        probes = {name: _probes(size, seed) for seed, (name, size) in enumerate(self.inputs.items())}
        values = self._values({name: [ca.DM(row) for row in rows] for name, rows in probes.items()}, ca.DM)
        wanted = source.map(_PROBES).call([ca.DM(rows) for rows in probes.values()])
        for (name, root), rows in zip(self.outputs.items(), wanted, strict=False):
            for index, (at, right) in enumerate(zip(root, rows.full(), strict=False)):
                stored = np.broadcast_to(values[at].full().ravel(), right.shape)
                if (wrong := ~np.isclose(stored, right, rtol=1e-9, atol=1e-12, equal_nan=True)).any():
                    raise CheckFailed(
                        f"a formula was recorded wrongly: {name}[{index}] is {stored[wrong][0]:g} where CasADi gives"
                        f" {right[wrong][0]:g}; this is a fault in auvdock, or a CasADi newer than it knows"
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
        values = self._values(symbols, ca.SX)
        results = [column([values[at] for at in root]) for root in self.outputs.values()]
        return ca.Function("formula", list(symbols.values()), results)

    def _values(self, vectors: Mapping[str, Any], constant: Callable[[float], Symbol]) -> list[Symbol]:
        values: list[Symbol] = []
        for op, *arguments in map(str.split, self.nodes):
            if op == "input":
                values.append(vectors[arguments[0]][int(arguments[1])])
            elif op == "const":
                values.append(constant(float(arguments[0])))
            else:
                values.append((_SPELT_OTHERWISE.get(op) or getattr(ca, op))(*(values[int(at)] for at in arguments)))
        return values

    def evaluate(self, vectors: Mapping[str, Array]) -> dict[str, Array]:
        """Evaluate with CasADi in double precision. Each vector has one row a case."""
        arguments = [np.ascontiguousarray(vectors[name], dtype=float) for name in self.inputs]
        cases = len(next(iter(vectors.values())))
        results = {name: np.empty((cases, len(root))) for name, root in self.outputs.items()}
        for first in range(0, cases, _BLOCK):
            if first == 0 or cases - first < _BLOCK:
                buffer, call = _mapped(self.function, min(_BLOCK, cases - first)).buffer()
            for position, array in enumerate(arguments):
                buffer.set_arg(position, array[first : first + _BLOCK].reshape(-1).data)
            for position, array in enumerate(results.values()):
                buffer.set_res(position, array[first : first + _BLOCK].reshape(-1).data)
            call()
        return results


@lru_cache(maxsize=64)
def _mapped(function: ca.Function, cases: int) -> ca.Function:
    """A map costs as much to make as to run."""
    return function.map(cases)


def column(value: Symbol | Sequence[Symbol]) -> Symbol:
    """A dense SX column of a number, a vector or a list of them."""
    return ca.densify(ca.vec(ca.SX(ca.vertcat(*value) if isinstance(value, list | tuple) else value)))


def clip(value: Symbol, low: Symbol, high: Symbol) -> Symbol:
    return ca.fmin(ca.fmax(value, low), high)


def wrapped(angle: Symbol) -> Symbol:
    """Within half a turn of zero. It may also be an array of numbers."""
    floor = np.floor if isinstance(angle, np.ndarray) else ca.floor
    return angle - math.tau * floor(angle * (1 / math.tau) + 0.5)


def _probes(size: int, seed: int) -> Array:
    """Fractions, which are in every function's domain; whole numbers, for flags and ties; and either sign, wider."""
    rng, shape = np.random.default_rng(seed), (size, _PROBES // 4)
    return np.hstack([rng.random(shape), rng.integers(0, 3, shape), rng.normal(0, 1, shape), rng.normal(0, 30, shape)])
