"""Which column of a log holds which signal, and in which unit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

from auvdock.codegen.render import identifiers
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.signal import Signal, names

_TIME_NAMES = ("time", "t", "timestamp", "time_s", "t_s", "seconds")
_SECONDS = {"": 1.0, "S": 1.0, "MS": 1e-3, "US": 1e-6, "NS": 1e-9}
_SPELLINGS = {r"RADIANS?|RADS": "RAD", r"MET(?:ER|RE)S?": "M", r"SEC(?:OND)?S?": "S", r"VOLTS?": "V", "REV/S": "RPS"}


def column_names(controller: Controller) -> tuple[list[str], list[str]]:
    """Of the observations and of the commands. A name that is already taken gets obs_ or cmd_ before it."""
    seen = [f"obs_{name}" if name in ("time", "status") else name for name in names(controller.observations)]
    taken = {"time", "status", *seen}
    return seen, [f"cmd_{name}" if name in taken else name for name in names(controller.commands)]


def plain(label: str) -> str:
    """A name without what people vary: letter case, punctuation, and Greek letters for their names."""
    return identifiers([label])[0].replace("_", "")


@dataclass(frozen=True)
class Columns:
    """Positions in a row. A command that the log lacks has None."""

    header: list[str]
    obs: list[int]
    cmd: list[int | None]
    time: int | None

    @classmethod
    def find(cls, header: list[str], controller: Controller) -> Self:
        seen, commanded = column_names(controller)
        wanted, exact, loose = {*seen, *commanded}, defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for at, cell in enumerate(header):
            name = _name_in(cell, wanted)
            (exact[name] if name in wanted else loose[plain(name)]).append(at)

        def position(name: str) -> int | None:
            match exact.get(name) or loose.pop(plain(name), []):
                case [first, second, *_]:
                    raise BadInput(f"columns {first + 1} and {second + 1} could both be {name!r}; rename one")
                case found:
                    return found[0] if found else None

        obs, cmd = list(map(position, seen)), list(map(position, commanded))
        if missing := [name for name, at in zip(seen, obs, strict=True) if at is None]:
            nearest = get_close_matches(plain(missing[0]), loose, n=1)
            hint = f"; is {header[loose[nearest[0]][0]].strip()!r} meant for {missing[0]}?" if nearest else ""
            raise BadInput(f"the header has no column for {', '.join(missing[:8])}{hint}")
        clocks = (position(name) for name in _TIME_NAMES if name not in wanted)
        time = next((at for at in clocks if at is not None), None)
        return cls(header, [at for at in obs if at is not None], cmd, time)

    def check_units(self, controller: Controller, row_of_units: Sequence[str] | None) -> float:
        """Refuse a stated unit that is not the signal's. Returns the seconds in one unit of the time column."""
        wanted = {name for group in column_names(controller) for name in group}
        units = row_of_units or [cell.strip().lstrip("'").removeprefix(_name_in(cell, wanted)) for cell in self.header]
        signals: list[Signal] = [*controller.observations, *controller.commands]
        for signal, at in zip(signals, [*self.obs, *self.cmd], strict=True):
            if at is not None and signal.unit and _unit(units[at]) not in ("", _unit(signal.unit)):
                raise BadInput(
                    f"{signal.name} is logged in {units[at].strip()} and must be in {signal.unit}; convert it"
                )
        if self.time is not None and _unit(units[self.time]) not in _SECONDS:
            raise BadInput(f"the time is logged in {units[self.time].strip()}; use s, ms, us or ns")
        return 1.0 if self.time is None else _SECONDS[_unit(units[self.time])]


def count_named(header: list[str], wanted: dict[str, str]) -> int:
    """How many cells name a signal. `wanted` maps each signal's name to its plain form."""
    return len({plain(_name_in(cell, set(wanted))) for cell in header} & set(wanted.values()))


def _name_in(cell: str, wanted: set[str]) -> str:
    """A header's cell without a unit in brackets, or the quote that keeps it text in a spreadsheet."""
    if cell in wanted:
        return cell
    name = cell.strip().lstrip("'")
    return name if name in wanted else re.sub(r"\s*[\[(][^\[\]()]*[])]$", "", name)


def _unit(text: str) -> str:
    unit = re.sub(r"[][()\s*·.]", "", text.replace("µ", "u")).upper().strip("-")
    for spelling, symbol in _SPELLINGS.items():
        unit = re.sub(rf"\b(?:{spelling})\b", symbol, unit)
    return unit
