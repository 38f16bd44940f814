"""A formula as a list of statements: which values get a name, and which are written in place."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from auvdock.core.formula import Formula
from auvdock.core.stages.wiring import C_KEYWORDS

CONDITIONS = {"lt", "le", "eq", "ne", "and", "or", "not"}
_ARITHMETIC = {"add", "sub", "mul", "div", "neg"}
_OPERATORS = CONDITIONS | _ARITHMETIC | {"input", "const", "select"}
_LONGEST_IN_PLACE = 9  # operands in one statement
_MOST_ZEROS_WRITTEN = 24  # to one vector, one by one


@dataclass(frozen=True)
class Expression:
    """`op` is an operation on the expressions `args`, or a leaf: ("input", vector, index), ("const", value) or
    ("local", name).
    """

    op: str
    args: tuple[Any, ...]
    is_condition: bool = False
    operands: int = 1


@dataclass(frozen=True)
class Statements:
    """What `formula.c.j2` prints."""

    locals: list[tuple[str, Expression]]
    results: list[tuple[str, int, Expression]]  # vector, index, value
    reads: list[str]  # the input vectors that matter
    writes: list[str]
    functions: set[str]  # the elementary functions called
    cleared: dict[str, int] = field(default_factory=dict)  # vectors that a loop first fills with zeros, and their sizes

    def sparse(self) -> "Statements":
        """The same, with a loop in place of the many zeros of a sparse matrix."""
        zero = [value.op == "const" and str(value.args[0]) == "0.0" for _, _, value in self.results]
        sizes = Counter(vector for vector, _, _ in self.results)
        zeros = Counter(vector for (vector, _, _), is_zero in zip(self.results, zero, strict=True) if is_zero)
        cleared = {vector: sizes[vector] for vector, count in zeros.items() if count > _MOST_ZEROS_WRITTEN}
        kept = [at for at, is_zero in zip(self.results, zero, strict=True) if not (is_zero and at[0] in cleared)]
        return replace(self, results=kept, cleared=cleared)


def statements(formula: Formula) -> Statements:
    nodes, outputs = _without_repetitions(formula)
    uses = Counter(at for root in outputs.values() for at in root)
    for position in reversed(range(len(nodes))):
        if uses[position] and nodes[position][0] not in ("input", "const"):
            uses.update(map(int, nodes[position][1:]))
    live = sorted(+uses)
    given = _term_names(formula)
    written: dict[int, Expression] = {}
    named: list[tuple[str, Expression]] = []

    def as_local(at: int) -> None:
        name = given.get(at, f"t{len(named)}")
        named.append((name, written[at]))
        written[at] = Expression("local", (name,), written[at].is_condition)

    for position in live:
        op, *args = nodes[position]
        if op in ("input", "const"):
            written[position] = Expression(op, (args[0], int(args[1])) if op == "input" else (float(args[0]),))
            continue
        operands = list(map(int, args))
        while sum(written[at].operands for at in operands) > _LONGEST_IN_PLACE:
            as_local(max(operands, key=lambda at: written[at].operands))
        if op == "select" and _is_bare_arithmetic(written[operands[1]], formula):
            as_local(operands[1])
        parts = tuple(written[at] for at in operands)
        written[position] = Expression(
            op, parts, op in CONDITIONS, sum(part.operands for part in parts) + (len(parts) == 1)
        )
        if uses[position] > 1 or position in given:
            as_local(position)

    read = {nodes[at][1] for at in live if nodes[at][0] == "input"}
    return Statements(
        locals=named,
        results=[(name, index, written[at]) for name, root in outputs.items() for index, at in enumerate(root)],
        reads=[name for name in formula.inputs if name in read],
        writes=list(formula.outputs),
        functions={nodes[at][0] for at in live} - _OPERATORS,
    )


def _is_bare_arithmetic(value: Expression, formula: Formula) -> bool:
    """On plain names and numbers. After a `?`, cppcheck drops the brackets of that, and then misses them."""

    def is_bare(part: Expression) -> bool:
        if part.op == "input":
            return formula.inputs[part.args[0]] == 1  # in a network, that is a plain name
        return part.op in ("local", "const") or (part.op in _ARITHMETIC and all(map(is_bare, part.args)))

    return value.op in _ARITHMETIC - {"neg"} and is_bare(value)


def _without_repetitions(formula: Formula) -> tuple[list[list[str]], dict[str, list[int]]]:
    """The nodes and outputs, less what a static checker takes for a slip: c ? a : a, c && c and c ? (c ? a : b) : d."""
    nodes, stands_for = list[list[str]](), list[str]()
    for position, (op, *args) in enumerate(map(str.split, formula.nodes)):
        args = args if op in ("input", "const") else [stands_for[int(at)] for at in args]
        for side in (1, 2) if op == "select" else ():
            if (inner := nodes[int(args[side])])[:2] == ["select", args[0]]:
                args[side] = inner[1 + side]
        nodes.append([op, *args])
        stands_for.append(_same_as(nodes, op, args) or str(position))
    return nodes, {name: [int(stands_for[at]) for at in root] for name, root in formula.outputs.items()}


def _same_as(nodes: list[list[str]], op: str, args: list[str]) -> str | None:
    """The operand that already has this node's value, as in (b && c) && c."""
    if op == "select" and args[1] == args[2]:
        return args[1]
    for one, other in (args, args[::-1]) if op in ("and", "or") else ():
        inner, *operands = nodes[int(one)]
        if (inner in CONDITIONS and one == other) or (inner == op and other in operands):
            return one
    return None


def _term_names(formula: Formula) -> dict[int, str]:
    """By node, the author's names that a C variable can have. The other terms go unnamed."""
    taken = {*C_KEYWORDS, "io", *formula.inputs, *formula.outputs}
    usable = re.compile("(?!math_)[a-z][a-z_]*")
    return {at: name for name, at in formula.terms.items() if usable.fullmatch(name) and name not in taken}
