"""The program that is analysed: the bundle's two files, and a caller that may do anything that the header allows."""

import re
from collections.abc import Mapping

from auvdock.assess.proof.regions import regions
from auvdock.assess.proof.state import members, with_arrays_apart, without_comments
from auvdock.codegen.render import render
from auvdock.core.controller import Controller
from auvdock.core.guard import Guard

Calls = dict[str, list[str] | None]  # the driver's arguments for each function, or None where it cannot know an array

MAIN = "auvdock-driver.c"
_ANNOTATION = r"(?<=/[*/])@(?! loop unroll \d+; \*/)"  # but for a hint, which cannot change what is true
_STOP = r"(?<![\w.>])(?:abort|exit|_Exit|quick_exit)(?=\s*\()"
_FUNCTION = r"(?m)^\w[\w \t*]*?[ \t*](\w+)\s*\(([^()]*)\)\s*[;{]"
_USUAL_BOUNDS = {2**bits - 1 for bits in range(2, 17)}


def files(controller: Controller, sources: Mapping[str, str], calls: Calls) -> dict[str, str]:
    name = controller.name
    header = sources[f"{name}.h"]
    # An annotation could have the analyser take something on trust, and it would see nothing wrong in a call of abort.
    plain = {
        file: re.sub(_STOP, "Frama_C_show_each_stop", re.sub(_ANNOTATION, " ", text))
        for file, text in with_arrays_apart(name, sources).items()
    }
    # The self-test's steps are among those that the driver takes, and would each take as long to analyse again.
    plain[f"{name}.c"] = re.sub(
        rf"(?ms)^int {name}_selftest\(void\)\s*\{{.*?^\}}",
        lambda selftest: re.sub(rf"\b{name}_step\(", "auvdock_any_step(", selftest[0]),
        plain[f"{name}.c"],
    )
    marked = {file: "".join(region.marked for region in regions({file: text})) for file, text in plain.items()}
    lengths = [int(number) for number in re.findall(r"(?:\[|#define \w+ +\(?)(\d{1,9})u?\b(?!\.)", header)]
    context = {"calls": calls, "members": members(name, header), "guard": Guard.of(controller)}
    bounds = sorted(_USUAL_BOUNDS | {length - 1 for length in lengths if length})
    return marked | {MAIN: render("proof/driver.c.j2", name=name, NAME=name.upper(), bounds=bounds, **context)}


def calls_of(name: str, header: str) -> Calls:
    found: Calls = {}
    for function, parameters in re.findall(_FUNCTION, without_comments(header)):
        has_size = f"{name.upper()}_N{function.removeprefix(name).upper()} " in header
        given = (at for at in map(str.strip, parameters.split(",")) if at not in ("", "void"))
        arguments = [_argument(name, parameter, has_size) for parameter in given]
        found[function] = arguments if all(arguments) else None
    return found


def _argument(name: str, parameter: str, has_size: bool) -> str:
    """A variable or an expression of proof/driver.c.j2, or nothing."""
    words = re.findall(r"\w+|[*\[]", parameter)
    match words:
        case [*_, kind, "*", _] if kind == f"{name}_state":
            return "&state"
        case ["const", "float", "*", "cmd"]:
            return "handover"
        case ["const", "float", "*", "obs"] | ["float", "*", "cmd"]:
            return words[-1]
        case ["float", "*", "values"] if has_size:
            return "values"
        case ["float", "*", "value"]:
            return "&value"
        case ["float" | "int" as kind, _] | ["const", "float" | "int" as kind, _]:
            return f"auvdock_any_{kind}"
    return ""
