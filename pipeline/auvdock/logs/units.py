"""Units as people write them, converted by Pint."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from auvdock.core.rounding import significant

# Pint would read Nm as a count of yarn, nm (nautical miles?) as nanometres, and rads as a dose.
_SPELLINGS = {
    r"\s+since\s.*": "",
    r"(?i)\bnm\b": "N m",
    r"\b([mk])Nm\b": r"\1N m",
    r"\bdeg(?:heading|latitude|longitude)\b": "deg",  # ArduPilot's
    r"(?i)\brads\b": "rad",
    r"(?i)\b(?:d|deg)ps\b": "deg/s",
    r"(?i)\bradps\b": "rad/s",
    r"(?i)\brevs?\b": "revolution",
    r"(?i)\b(milli|micro|nano)s\b": r"\1seconds",
    r"(?<=[^\W\d])\^?(-?\d)(?!\d)": r"^\1",  # m/s2, m s-1
    r"(?<=[^\W\d])[-.⋅](?=[^\W\d])": " ",  # N-m
}
_POWER = r"(?<=[^\W\d])\^-?\d(?![\^*]\*?\d)|^1(?=/)"


@dataclass(frozen=True)
class Conversion:
    scale: float = 1.0
    offset: float = 0.0


SAME = Conversion()


@cache
def conversion(stated: str, wanted: str) -> Conversion | None:
    """None if they are not units of one quantity. With no `wanted` unit, only an SI unit is taken, as it is."""
    if stated == wanted:
        return SAME
    for unit in _readings(stated):
        for target in _readings(wanted)[::-1] if wanted else [(1 * unit).to_base_units().units]:
            if _root(unit) == _root(target):
                zero, one = (_registry().convert(value, unit, target) for value in (0.0, 1.0))
                found = Conversion(significant(one - zero, 13), significant(zero, 13))
                return found if wanted or found == SAME else None
    return SAME if wanted and _letters(stated) == _letters(wanted) else None


def si_unit(unit: str) -> str:
    """Of the same quantity, or `unit` itself if Pint does not know it."""
    return next((f"{(1 * known).to_base_units().units:~C}" for known in _readings(unit)), unit)


def is_unit(text: str) -> bool:
    return bool(_readings(text))


def _readings(text: str) -> list[Any]:
    """In lower case first, since M/S and MS mean metres a second and milliseconds."""
    text = unicodedata.normalize("NFKC", re.sub("[°º˚]", "deg", text)).replace("−", "-").replace("**", "^")
    for spelling, meaning in _SPELLINGS.items():
        text = re.sub(spelling, meaning, text)
    if not text.strip() or len(text) > 60 or re.search(r"\d", re.sub(_POWER, "", text)):  # Pint would do any sum
        return []
    return [unit for spelt in (text.lower(), text) if (unit := _parse(spelt)) is not None]


def _parse(text: str) -> Any:
    try:
        return _registry().parse_units(text)
    except Exception:  # Pint's parser lets through the errors of Python's tokenizer and arithmetic
        return None


def _root(unit: Any) -> Any:
    """Unlike a dimension this keeps the radian, so that Hz is not taken for rad/s."""
    return _registry().get_root_units(unit)[1]


def _letters(text: str) -> str:
    return re.sub(r"[\s*·.-]", "", text).casefold()


@cache
def _registry() -> Any:
    import pint  # slow, and a log in the bundle's own units does without

    return pint.UnitRegistry(autoconvert_offset_to_baseunit=True)
