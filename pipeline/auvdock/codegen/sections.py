"""The sections of a source file, each with the declarations that it is the first to need.

So the law can come first, and a caller before what it calls, with nothing ahead of them that they do not use.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from auvdock.codegen.function import Struct
from auvdock.codegen.stages import Program

_HEADING = re.compile(r"^(/\* ---- .*)\n", re.MULTILINE)
_DEFINITION = re.compile(r"^(static [\w *]*?(\w+)\([^(){};]*\))\n\{", re.MULTILINE)
_NAME = re.compile(r"[A-Za-z]\w+")


@dataclass(frozen=True)
class Section:
    heading: str
    numbers: list[dict[str, str]]  # for each kind of vector, those of its indices that the file uses
    structs: list[Struct]
    prototypes: list[str]
    code: str


def sections(text: str, program: Program) -> Iterator[Section]:
    """`text` starts with a heading."""
    _, *parts = _HEADING.split(text)
    headings, codes = parts[::2], parts[1::2]
    names = [dict.fromkeys(_NAME.findall(re.sub(r"(?s)/\*.*?\*/", "", code))) for code in codes]
    used = set[str]().union(*names)
    numbers = [{name: at for name, at in group.items() if name in used} for group in program.indices.numbers.values()]
    structs = {function.struct.name: function.struct for function in program.functions if function.struct}
    signatures = {name: signature for signature, name in _DEFINITION.findall(text)}
    for heading, code, needed in zip(headings, codes, names, strict=True):
        for _, name in _DEFINITION.findall(code):
            signatures.pop(name, None)
        prototypes = [signatures.pop(name) for name in needed if name in signatures]
        needed |= dict.fromkeys(_NAME.findall(" ".join(prototypes)))
        first = [group for group in numbers if group.keys() & needed]
        numbers = [group for group in numbers if group not in first]
        yield Section(
            heading, first, [structs.pop(name) for name in needed if name in structs], prototypes, code.strip()
        )
