"""Which column of a log holds which signal, and what its name says of its unit."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

from auvdock.codegen.render import identifiers
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.signal import Signal, names

TIME = Signal(name="time", unit="s")
_TIME_NAMES = ("time", "t", "timestamp", "time_s", "t_s", "seconds")  # the first that a log has is its time
_OTHER_TIME_NAME = re.compile(
    r"(?:mission|sim|elapsed|unix|utc|ros|log|sample|date|header)?(?:timestamp|time|stamp|elapsed|epoch|t)"
    r"(?:boot|utc|unix)?(?:in)?(?P<unit>(?:m|u|mu|n|milli|micro|nano)?(?:s|secs?|seconds))?"
)
_BRACKETED = re.compile(r"(?P<name>.*?)\s*[\[({](?P<unit>[^\[\]{}]*)[])}]")
# Only these, since an ending such as _in or _min is seldom a unit.
_UNIT_ENDING = re.compile(
    r"(?P<name>.+?)[_ ,/]+(?:in[_ ])?"
    r"(?P<unit>(?:deg|degs|degrees|°|rad|[cm]?m|ft)(?:(?:_per_|[_/p])s(?:ec)?)?|dps|rpm|kn|kts?|knots|n_?m)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column:
    at: int  # in a row
    signal: Signal
    unit: str  # as its name states it, if it does


@dataclass(frozen=True)
class Columns:
    """A command that the log lacks has None."""

    obs: list[Column]
    cmd: list[Column | None]
    time: Column | None

    @classmethod
    def find(cls, header: list[str], controller: Controller) -> Self:
        seen, commanded = column_names(controller)
        labels = _Labels(header, {*seen, *commanded})
        obs = list(map(labels.take, seen, controller.observations))
        cmd = list(map(labels.take, commanded, controller.commands))
        if missing := [name for name, column in zip(seen, obs, strict=True) if column is None]:
            raise BadInput(f"the header has no column for {', '.join(missing[:8])}{labels.hint(missing[0])}")
        return cls([column for column in obs if column], cmd, labels.take_time())

    @property
    def used(self) -> list[Column]:
        return [column for column in (*self.obs, *self.cmd, self.time) if column]


def column_names(controller: Controller) -> tuple[list[str], list[str]]:
    """Of the observations and of the commands. A name that is already taken gets obs_ or cmd_ before it."""
    seen = [f"obs_{name}" if name in ("time", "status") else name for name in names(controller.observations)]
    taken = {"time", "status", *seen}
    return seen, [f"cmd_{name}" if name in taken else name for name in names(controller.commands)]


def plain(label: str) -> str:
    """A name without what people vary: letter case, punctuation, and Greek letters for their names."""
    return identifiers([label])[0].replace("_", "")


def count_named(header: list[str], wanted: dict[str, str]) -> int:
    """How many cells name a signal. `wanted` maps each signal's name to its plain form."""
    found = [_name_and_unit(cell, wanted)[0] for cell in header]
    found += [match["name"] for name in found if (match := _UNIT_ENDING.fullmatch(name))]
    return len(set(map(plain, found)) & set(wanted.values()))


class _Labels:
    """The cells of a header. A signal takes the one with its very name, else a like one, else one with a unit after."""

    def __init__(self, header: list[str], wanted: set[str]) -> None:
        self._header, self._wanted = header, wanted
        self._exact, self._like, self._with_ending = (defaultdict[str, dict[int, str]](dict) for _ in range(3))
        for at, cell in enumerate(header):
            name, unit = _name_and_unit(cell, wanted)
            if name in wanted:
                self._exact[name][at] = unit
                continue
            self._like[plain(name)][at] = unit
            if match := _UNIT_ENDING.fullmatch(name):
                ending = re.sub("(?i)(?:_per_|_|(?<=[mt])p)(?=s)", "/", match["unit"]).replace("_", " ")
                self._with_ending[plain(match["name"])][at] = unit or ending
        self._taken = set[int]()

    def take(self, name: str, signal: Signal) -> Column | None:
        for candidates in (self._exact[name], self._like[plain(name)], self._with_ending[plain(name)]):
            match [at for at in candidates if at not in self._taken]:
                case [first, second, *_]:
                    raise BadInput(f"columns {first + 1} and {second + 1} could both be {name!r}; rename one")
                case [at]:
                    self._taken.add(at)
                    return Column(at, signal, candidates[at])
        return None

    def take_time(self) -> Column | None:
        for name in _TIME_NAMES:
            if name not in self._wanted and (column := self.take(name, TIME)):
                from_ros = self._header[column.at].strip() == "%time"  # as `rostopic echo -p` writes it
                return Column(column.at, TIME, "ns") if from_ros else column
        for name, (at, unit) in self._left().items():
            if match := _OTHER_TIME_NAME.fullmatch(name.lower()):
                return Column(at, TIME, unit or (match["unit"] or "").replace("mu", "u"))
        return None

    def hint(self, name: str) -> str:
        left = self._left()
        nearest = get_close_matches(plain(name), left, n=1)
        return f"; is {self._header[left[nearest[0]][0]].strip()!r} meant for {name}?" if nearest else ""

    def _left(self) -> dict[str, tuple[int, str]]:
        cells = ((name, at, unit) for name, places in self._like.items() for at, unit in places.items())
        return {name: (at, unit) for name, at, unit in cells if at not in self._taken}


def _name_and_unit(cell: str, wanted: Collection[str]) -> tuple[str, str]:
    """Without the brackets of the unit, or the quote that keeps a name text in a spreadsheet."""
    name = cell if cell in wanted else cell.strip().lstrip("'")
    if name not in wanted and len(name) < 200 and (match := _BRACKETED.fullmatch(name)):
        return match["name"], match["unit"].strip()
    return name, ""
