"""Reading the instructions of a CasADi SX function into the nodes of a formula."""

from collections.abc import Sequence
from typing import Any

import casadi as ca

from auvdock.core.expansions import expanded, remainder

Node = tuple[Any, ...]

_CASADI_NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}
_WITH_CONSTANT = {"twice": ("mul", 2.0), "inv": ("div", 1.0)}
_READS_SIGN_OF_ZERO = {"div": (1,), "atan2": (0, 1), "copysign": (1,), "pow": (0,)}  # in these arguments
_DROPS_SIGN_OF_ZERO = {"fabs", "hypot", "cos", "acos", "cosh", "exp", "log", "lt", "le", "eq", "ne", "and", "or", "not"}


def read_instructions(function: ca.Function, inputs: Sequence[str]) -> tuple[list[Node], list[list[int]]]:
    """The nodes of `function`, each distinct one once, and the nodes of each of its outputs."""
    reader = _Reader()
    arguments = [[("input", name, at) for at in range(function.nnz_in(index))] for index, name in enumerate(inputs)]
    roots = reader.read(function, arguments)
    reader.keep_signs_of_zeros()
    return reader.nodes, roots


class _Reader:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._positions: dict[Node, int] = {}
        self._sums: dict[int, Node] = {}  # how CasADi spelt each selection

    def read(self, function: ca.Function, arguments: Sequence[Sequence[Node]]) -> list[list[int]]:
        registers: dict[int, int] = {}
        roots = [[0] * function.nnz_out(index) for index in range(function.n_out())]
        expressions = None
        for step in range(function.n_instructions()):
            op = _CASADI_NAMES[function.instruction_id(step)]
            sources, targets = function.instruction_input(step), function.instruction_output(step)
            if op == "output":
                roots[targets[0]][targets[1]] = registers[sources[0]]
            elif op == "input":
                registers[targets[0]] = self._intern(*arguments[sources[0]][sources[1]])
            elif op == "const":
                registers[targets[0]] = self._intern("const", function.instruction_constant(step))
            elif op == "call":
                expressions = function.instructions_sx() if expressions is None else expressions
                results = self._inline(expanded(expressions[step].which_function()), [registers[at] for at in sources])
                registers.update(zip(targets, results, strict=True))
            else:
                registers[targets[0]] = self._simplest(op, *(registers.get(source, 0) for source in sources))
        return roots

    def keep_signs_of_zeros(self) -> None:
        """CasADi's if_else is a sum, which turns -0 into 0. It stays one wherever a result could depend on that."""
        matters: set[int] = set()
        for at in reversed(range(len(self.nodes))):
            if at in matters and at in self._sums:
                self.nodes[at] = self._sums[at]
                continue
            op, *args = self.nodes[at]
            matters.update(args[which] for which in _READS_SIGN_OF_ZERO.get(op, ()))
            if at in matters and op not in ("input", "const") and op not in _DROPS_SIGN_OF_ZERO:
                shifted = op in ("add", "sub") and any(self.nodes[arg][0] == "const" for arg in args)
                matters.update(() if shifted else args)

    def _intern(self, *node: Any) -> int:
        if node not in self._positions:
            self._positions[node] = len(self.nodes)
            self.nodes.append(node)
        return self._positions[node]

    def _inline(self, function: ca.Function, args: Sequence[int]) -> list[int]:
        given = (self.nodes[at] for at in args)
        arguments = [[next(given) for _ in range(function.nnz_in(index))] for index in range(function.n_in())]
        return [at for root in self.read(function, arguments) for at in root]

    def _simplest(self, op: str, *args: int) -> int:
        if op == "sq":
            return self._intern("mul", args[0], args[0])
        if op in _WITH_CONSTANT:
            binary, constant = _WITH_CONSTANT[op]
            return self._intern(binary, self._intern("const", constant), *args)
        if op == "remainder":
            return self._inline(remainder(), args)[0]
        if op == "if_else_zero":
            return self._intern("select", *args, self._intern("const", 0.0))
        if op == "add" and all(map(self._is_zero_unless, args)):  # how CasADi spells if_else
            (_, condition, then, _), (_, opposite, otherwise, _) = self.nodes[args[0]], self.nodes[args[1]]
            if self.nodes[opposite] == ("not", condition):
                position = self._intern("select", condition, then, otherwise)
                if position > max(args):
                    self._sums[position] = ("add", *args)
                return position
        return self._intern("pow" if op == "constpow" else op, *args)

    def _is_zero_unless(self, at: int) -> bool:
        return self.nodes[at][0] == "select" and self.nodes[self.nodes[at][3]] == ("const", 0.0)
