"""The user's own word on which column holds a signal, and in which unit, sign and offset."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import FiniteFloat, model_validator

from auvdock.core.errors import BadInput, blaming
from auvdock.core.files import read_toml
from auvdock.core.record import Record

_SHORT_FORM = re.compile(r"\s*(?P<minus>[-−]?)\s*(?P<column>.*?)\s*(?:\[(?P<unit>(?!\d+\])[^\[\]]*)\])?\s*", re.DOTALL)


class Source(Record):
    """A signal is `scale` times its column, converted from `unit` to the signal's own, plus `offset`.

    By default the column has the signal's name, and the unit is what the log states. "-Pitch [deg]" is short for a
    column, a unit and a scale of -1, and false for a signal that is `absent`, whatever the columns are called.
    """

    column: str = ""
    unit: str = ""
    scale: FiniteFloat = 1.0
    offset: FiniteFloat = 0.0
    absent: bool = False

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        if given is False:
            return {"absent": True}
        if isinstance(given, str) and (short := _SHORT_FORM.fullmatch(given)):
            return {"column": short["column"], "unit": (short["unit"] or "").strip(), "scale": 1 - 2 * bool(short[1])}
        if not isinstance(given, dict | Source):
            raise ValueError('give a column, such as "-Pitch [deg]", or a table of column, unit, scale and offset')
        return given


LogMapping = dict[str, Source]  # by the name of a signal, or "time"
MappingLike = Mapping[str, Any] | str | PathLike[str] | None


class _Table(Record):
    log: LogMapping


def load_mapping(*given: MappingLike) -> LogMapping:
    """From tables, from texts such as `theta=Pitch [deg]`, and from TOML files. A later entry replaces an earlier."""
    mapping: LogMapping = {}
    for one in filter(None, given):
        if isinstance(one, Mapping):
            mapping |= _parse(one)
        elif Path(one).is_file():
            mapping |= _read(Path(one))
        elif isinstance(one, str) and "=" in one:
            name, _, text = (part.strip() for part in one.partition("="))
            mapping |= _parse({name: text != "false" and text})
        else:
            raise BadInput(f"a mapping is a TOML file or NAME=COLUMN, and there is no file at {one}")
    return mapping


def _read(path: Path) -> LogMapping:
    """The table `log`, as a project file has it, or else the whole file."""
    with blaming(path):
        table = read_toml(path)
        if "log" not in table and "problem" in table:
            raise BadInput("this project has no [log] table")
        return _parse(table.get("log", table))


def _parse(table: Any) -> LogMapping:
    return _Table.parse({"log": table}).log
