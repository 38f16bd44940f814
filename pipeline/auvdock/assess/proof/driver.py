"""The program that is analysed: the bundle's two files, and a caller that may do anything that the header allows."""

import re
from collections.abc import Mapping

from auvdock.assess.proof.regions import regions
from auvdock.codegen.render import render
from auvdock.core.controller import Controller
from auvdock.core.guard import Guard

MAIN = "auvdock-driver.c"
_ANNOTATION = r"(?<=/[*/])@(?! loop unroll \d+; \*/)"  # but for a hint, which cannot change what is true
_COMMENT = r"/\*.*?\*/|//[^\n]*"


def files(controller: Controller, sources: Mapping[str, str]) -> dict[str, str]:
    name = controller.name
    header = sources[f"{name}.h"]
    # An annotation could have the analyser take something on trust, so each becomes a plain comment.
    plain = {file: re.sub(_ANNOTATION, " ", text) for file, text in sources.items()}
    # The self-test's steps are among those that the driver takes, and would each take as long to analyse again.
    plain[f"{name}.c"] = re.sub(
        rf"(?ms)^int {name}_selftest\(void\)\s*\{{.*?^\}}",
        lambda selftest: re.sub(rf"\b{name}_step\(", "auvdock_any_step(", selftest[0]),
        plain[f"{name}.c"],
    )
    marked = {file: "".join(region.marked for region in regions({file: text})) for file, text in plain.items()}
    context = {"calls": calls(name, header), "floats": _floats_of_state(name, header), "guard": Guard.of(controller)}
    return marked | {MAIN: render("proof/driver.c.j2", name=name, NAME=name.upper(), **context)}


def calls(name: str, header: str) -> dict[str, list[str] | None]:
    """The driver's arguments for each function that the header declares, or None where it cannot know an array."""
    found: dict[str, list[str] | None] = {}
    for function, parameters in re.findall(rf"\b({name}_\w+)\s*\(([^()]*)\)\s*;", _without_comments(header)):
        arguments = [_argument(name, at) for at in map(str.strip, parameters.split(",")) if at not in ("", "void")]
        found[function] = arguments if all(arguments) else None
    return found


def _argument(name: str, parameter: str) -> str:
    """A variable or an expression of proof/driver.c.j2, or nothing."""
    words = re.findall(r"\w+|[*\[]", parameter)
    match words:
        case [*_, kind, "*", _] if kind == f"{name}_state":
            return "&state"
        case ["const", "float", "*", "cmd"]:
            return "handover"
        case ["const", "float", "*", "obs"] | ["float", "*", "cmd" | "values"]:
            return words[-1]
        case ["float", "*", "value"]:
            return "&value"
        case ["float" | "int" as kind, _]:
            return f"auvdock_any_{kind}"
    return ""


def _floats_of_state(name: str, header: str) -> list[str]:
    """Members, such as law.memory. One that is missed is followed from the reset on, which only takes longer."""
    struct = re.search(rf"typedef struct\s*\{{((?:(?!typedef).)*)\}}\s*{name}_state;", _without_comments(header), re.S)
    nested: list[list[str]] = [[]]
    for opens, member, closed in re.findall(r"(\{)|\bfloat\s+(\w+)|\}\s*(\w*\[?)", struct[1] if struct else ""):
        if opens:
            nested.append([])
        elif member:
            nested[-1].append(member)
        else:
            inner = nested.pop()
            nested[-1] += [f"{closed}.{at}" for at in inner if closed.isidentifier()]
    return nested[0]


def _without_comments(text: str) -> str:
    return re.sub(_COMMENT, " ", text, flags=re.S)
