"""The state, with each of its arrays as a variable of its own.

Eva bounds a pointer by its whole variable, so within one struct an overrun would reach the next member unseen.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_COMMENT = r"/\*.*?\*/|//[^\n]*"
_TOKEN = r"(?P<opens>\{)|\}\s*(?P<closed>\w*\s*\[?)|(?P<type>\w+)\s+(?P<member>\w+)\s*(?P<sizes>(?:\[[^]]*\])*)"


class Member(NamedTuple):
    path: str  # such as law.memory
    type: str
    sizes: str  # such as [4], or nothing
    place: int  # of its name in the header


def without_comments(text: str) -> str:
    """With every other character in its place."""
    return re.sub(_COMMENT, lambda comment: re.sub(".", " ", comment[0]), text, flags=re.S)


def members(name: str, header: str) -> list[Member]:
    """One that is missed stays in the struct, and is followed from the reset on."""
    text = without_comments(header)
    struct = re.search(rf"typedef struct\s*\{{((?:(?!typedef).)*)\}}\s*{name}_state;", text, re.S)
    nested: list[list[Member]] = [[]]
    for token in re.compile(_TOKEN).finditer(text, *struct.span(1)) if struct else ():
        if token["opens"]:
            nested.append([])
        elif token["member"]:
            nested[-1].append(Member(token["member"], token["type"], token["sizes"], token.start("member")))
        else:
            inner, outer = nested.pop(), token["closed"].strip()
            nested[-1] += [at._replace(path=f"{outer}.{at.path}") for at in inner if outer.isidentifier()]
    return nested[0]


def with_arrays_apart(name: str, sources: Mapping[str, str]) -> dict[str, str]:
    """`float last[2]` becomes `float (*last)[2]`, and `state->last` becomes `state->last[0]`, of the same type."""
    header = sources[f"{name}.h"]
    arrays = [member for member in members(name, header) if member.sizes]
    for array in reversed(arrays):
        header = header[: array.place] + re.sub(r"\w+", r"(*\g<0>)", header[array.place :], count=1)
    paths = "|".join(re.escape(array.path) for array in arrays) or "(?!)"
    used = rf"\b(?:{_variables(name, sources)})\s*(?:->|\.)\s*(?:{paths})\b"
    return {
        file: re.sub(rf"(?<=[\s{{;]){name}_state +(\w+) *;", r"AUVDOCK_STATE(\1);", re.sub(used, r"\g<0>[0]", text))
        for file, text in {**sources, f"{name}.h": header}.items()
    }


def whole_uses(name: str, sources: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """Each file and line that clears, copies or measures a state at once, which would mean something else here."""
    state = rf"(?:{_variables(name, sources)}|{name}_state)\b(?!\s*(?:->|\.))"
    whole = rf"\bsizeof[\s(*]*{state}|(?:^|[=;{{])\s*\*\s*{state}|\b{name}_state +\w+ *="
    for file, text in sources.items():
        for line, code in enumerate(without_comments(text).split("\n"), start=1):
            yield from [(file, line)] if re.search(whole, code) else ()


def _variables(name: str, sources: Mapping[str, str]) -> str:
    """A pattern for the names that states and pointers to them have."""
    declared = rf"\b{name}_state\b(?:[\s*]|const\b|restrict\b)+(\w+)"
    return "|".join({"state", *re.findall(declared, without_comments("\n".join(sources.values())))})
