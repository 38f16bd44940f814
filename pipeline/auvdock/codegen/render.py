"""The Jinja environment, and the filters that keep numbers exact and users' text inert."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2
import numpy as np

from auvdock.codegen.layout import within_width
from auvdock.codegen.spelling import in_ascii
from auvdock.core.cache import cache_entry
from auvdock.core.files import resource


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def render_c(template: str, **context: Any) -> str:
    """For C that people will read."""
    return within_width(render(template, **context))


def single(value: float) -> str:
    """The shortest C literal of a float. C has none for infinity without math.h, so that becomes the largest."""
    largest = float(np.finfo(np.float32).max)
    return f"{np.float32(min(max(float(value), -largest), largest))!s}f"


def singles(values: np.ndarray) -> list[str]:
    """The same for an array of finite floats, several times faster."""
    return [f"{value!s}f" for value in values.astype(np.float32)]


def double(value: float) -> str:
    return repr(math.copysign(float(np.finfo(float).max), value) if math.isinf(value) else float(value))


def comment(text: str) -> str:
    """Text that cannot end a C comment, start another, or form a trigraph or a line splice."""
    printable = re.sub(r"[^ -~]|\\", " ", in_ascii(text))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)", " ", printable)


def identifiers(labels: Iterable[str]) -> list[str]:
    """Distinct upper-case endings for C names, one a label."""
    taken: dict[str, None] = {}
    for index, label in enumerate(labels):
        word = re.sub("[^A-Z0-9]+", "_", _by_unicode_names(label).upper()).strip("_")[:40] or str(index)
        while word in taken:
            word += f"_{index}"
        taken[word] = None
    return list(taken)


def rows(items: Iterable[str], indent: int = 4) -> str:
    """The entries of an initialiser, as many to a line as fit. The template indents the first line."""
    words = list(items)
    a_line = max(1, (116 - indent) // (max(map(len, words), default=0) + 2))
    lines = (", ".join(words[at : at + a_line]) for at in range(0, len(words), a_line))
    return (",\n" + " " * indent).join(lines)


def _by_unicode_names(text: str) -> str:
    """Cruder than `in_ascii`, but firmware depends on the identifiers that it gives."""
    return re.sub(r"[^\x00-\x7f]", lambda match: unicodedata.name(match[0], "x").split()[-1].lower(), text)


def offset(*terms: int | str | tuple[int | str, int | str]) -> str:
    """A sum of counts and of products of two, bracketed, with no factor of one and no term of zero."""
    products = [term if isinstance(term, tuple) else (term, 1) for term in terms]
    constant = sum(a * b for a, b in products if isinstance(a, int) and isinstance(b, int))
    variable = [pair for pair in products if 0 not in pair and any(isinstance(factor, str) for factor in pair)]
    parts = [" * ".join(str(factor) for factor in pair if factor != 1) for pair in variable]
    parts += [str(constant)] if constant or not parts else []
    return parts[0] if len(parts) == 1 else " + ".join(f"({part})" if " " in part else part for part in parts)


def _prefixed(words: Iterable[str], prefix: str) -> list[str]:
    return [prefix + word for word in words]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates")),
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(cache_entry("templates", str(resource("templates"))))),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(single=single, singles=singles, double=double)
    environment.filters.update(comment=comment, rows=rows, prefixed=_prefixed)
    environment.globals.update(offset=offset)
    return environment
