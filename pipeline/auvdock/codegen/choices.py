"""Modes by name: in a formula, the numbers that a state with a `choice` port is compared with or is given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from auvdock.codegen.expressions import Expression, Statements

Names = Sequence[str]


def with_named_choices(body: Statements, choices: Mapping[str, Names]) -> Statements:
    """`choices` has the macros of each vector that holds a choice."""
    values, of_locals = dict(body.locals), dict[str, Names]()

    def follow(value: Expression, names: Names) -> None:
        if value.op == "local" and value.args[0] not in of_locals:
            of_locals[value.args[0]] = names
            follow(values[value.args[0]], names)
        for branch in value.args[1:] if value.op == "select" else ():
            follow(branch, names)

    def names_of(value: Expression) -> Names:
        known = choices if value.op == "input" else of_locals
        return known.get(value.args[0], ()) if value.op in ("input", "local") else ()

    def named(value: Expression, names: Names = ()) -> Expression:
        match value.op, value.args:
            case "const", [number] if str(number) in (str(float(at)) for at in range(len(names))):
                return Expression("local", (f"(float){names[int(number)]}",))
            case "const" | "input" | "local", _:
                return value
            case "select", [condition, *branches]:
                return replace(value, args=(named(condition), *(named(branch, names) for branch in branches)))
            case "eq" | "ne", [left, right] if compared := names_of(left) or names_of(right):
                sides = sorted((left, right), key=lambda side: side.op == "const")
                return replace(value, args=tuple(named(side, compared) for side in sides))
        return replace(value, args=tuple(map(named, value.args)))

    for vector, _, value in body.results:
        if vector in choices:
            follow(value, choices[vector])
    return replace(
        body,
        locals=[(name, named(value, of_locals.get(name, ()))) for name, value in body.locals],
        results=[(vector, at, named(value, choices.get(vector, ()))) for vector, at, value in body.results],
    )
