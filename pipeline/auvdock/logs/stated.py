"""The units that a log states for its columns: in their names, and in rows of words above or below the names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from auvdock.core.errors import BadInput
from auvdock.core.signal import Signal
from auvdock.logs.rows import Row
from auvdock.logs.units import Conversion, conversion, is_unit
from auvdock.logs.wanted import Column

_NO_UNIT = ("", "-", "--", "1", "n/a", "na", "none")
_LEAD_IN = re.compile(r"^\s*#?\s*(?:units?\b:?)?", re.IGNORECASE)
_AFTER_NO_NUMBER = r"(?<![\d.])(?<!\d )"
_DEGREES = rf"{_AFTER_NO_NUMBER}(?:\bdeg(?:ree)?s?\b|°)(?! ?(?:[CF]\b|Cel|Fah|of\b))"
_NOT_SI = rf"{_AFTER_NO_NUMBER}\b(?:rpm|knots|feet|ft|[cm]m|ms|(?:centi|milli|micro|nano)(?:met|sec|deg|rad)\w*)\b"
_IN_PROSE = re.compile(rf"(?:{_DEGREES}|{_NOT_SI})(?:(?:/| per )\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Stated:
    unit: str
    conversion: Conversion


def stated_units(columns: list[Column], rows: list[Row]) -> dict[str, Stated]:
    """By the signal's name. Where the log states a column's unit twice, the two must agree. A mapping overrules it."""
    stated: dict[str, Stated] = {}
    in_rows = [pair for _, cells in rows for pair in _units_in(cells, columns) if not pair[0].source.unit]
    for column, unit in [*((column, column.unit) for column in columns), *in_rows]:
        if unit.lower() not in _NO_UNIT and (column.signal.unit or is_unit(unit)):
            this = Stated(unit, required_conversion(unit, column.signal))
            if (first := stated.setdefault(column.signal.name, this)).conversion != this.conversion:
                raise BadInput(f"{column.signal.name} is said to be in {first.unit} and in {unit}; remove one")
    return stated


def required_conversion(unit: str, signal: Signal) -> Conversion:
    if found := conversion(unit, signal.unit):
        return found
    if signal.unit:
        raise BadInput(
            f"{signal.name} is logged in {unit!r}, which cannot be converted to {signal.unit}; "
            f"if a scale does that, give it in the mapping, with unit = {signal.unit!r}"
        )
    raise BadInput(
        f"{signal.name} is logged in {unit!r}, and the bundle gives it no unit to convert to; "
        f"to have it in SI, add --map '{signal.name}=[{unit}]'"
    )


def title_on_degrees(rows: list[Row], width: int) -> int | None:
    """The line of a title such as "angles in degrees", which does not say for which columns."""
    titles = ((line, cells[0] if len(cells) == width else " ".join(cells)) for line, cells in rows)
    return next((line for line, text in titles if re.search(_DEGREES, text, re.IGNORECASE)), None)


def _units_in(cells: list[str], columns: list[Column]) -> Iterator[tuple[Column, str]]:
    """From a row of units, or from one of descriptions such as "Pitch (deg)". A title is neither."""
    texts = ((column, _LEAD_IN.sub("", cells[column.at]).strip()) for column in columns if column.at < len(cells))
    bare = ((column, re.sub(r"^[\[({](.*)[])}]$", r"\1", text).strip()) for column, text in texts)
    words = [(column, text) for column, text in bare if text.lower() not in _NO_UNIT]
    units = [(column, text) for column, text in words if text == column.signal.unit or is_unit(text)]
    is_title = all(column.at == 0 and text.istitle() for column, text in units)  # though "Day" and "Point" are units
    is_setting = len(units) == 1 and len(cells) <= max(column.at for column in columns)  # such as "unit,ft"
    if 2 * len(units) > len(words) and not is_title and not is_setting:
        yield from words
    elif 2 * len(words) > len(columns):
        for column, text in words:
            bracketed = filter(is_unit, re.findall(r"[\[(]([^\[\]()]*)[])]", text))
            yield from ((column, unit) for unit in list(bracketed) or _IN_PROSE.findall(text))
