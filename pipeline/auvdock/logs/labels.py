"""The names of a log's columns: which signal each could be, and what it says of its unit."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from auvdock.codegen.spelling import in_ascii

_BRACKETED = re.compile(r"(?!.*\S\[\d+]$)(?P<name>.*?)\s*[\[({](?P<unit>[^\[\]{}]*)[])}]")  # data[3] is an index
# Only these, since an ending such as _in or _min is seldom a unit.
_UNIT_ENDING = re.compile(
    r"(?P<name>.+?)[_ ,/]+(?:in[_ ])?"
    r"(?P<unit>(?:deg|degs|degrees|°|rad|[cm]?m|ft)(?:(?:_per_|[_/p])s(?:ec)?)?|dps|rpm|kn|kts?|knots|n_?m)",
    re.IGNORECASE,
)
_LONGEST_NAME, _MOST_LISTED = 200, 60

Places = dict[int, str]  # the position of a cell in the header, and the unit that it states


@dataclass(frozen=True)
class Candidates:
    places: Places
    by_path: bool = False  # only the end of their paths is the name, as of /nav/depth


class Labels:
    """The cells of a header. A cell that has the very name of one of `wanted` can be no other."""

    def __init__(self, header: list[str], wanted: Collection[str]) -> None:
        self.header, self.taken = header, set[int]()
        self._exact, self._like, self._with_ending, self._tails = (defaultdict[str, Places](dict) for _ in range(4))
        plain_names = set(map(plain, wanted))  # with Q_m among them, /steps.q_m is no q in metres
        for at, cell in enumerate(header):
            name, unit = name_and_unit(cell, wanted)
            if name in wanted:
                self._exact[name][at] = unit
                continue
            self._like[plain(name)][at] = unit
            for tail in (tails := _tails(name)):
                self._tails[tail][at] = unit
            if plain_names.isdisjoint(tails) and (match := _UNIT_ENDING.fullmatch(name)):
                ending = re.sub("(?i)(?:_per_|_|(?<=[mt])p)(?=s)", "/", match["unit"]).replace("_", " ")
                self._with_ending[plain(match["name"])][at] = unit or ending
                for tail in _tails(match["name"]):
                    self._tails[tail][at] = unit or ending

    def candidates(self, name: str) -> Candidates:
        """The free cells with this very name, else a like one, else one with a unit after it, else a path to it."""
        for places in (self._exact[name], self._like[plain(name)], self._with_ending[plain(name)]):
            if free := self._free(places):
                return Candidates(free)
        return Candidates(self._free(self._tails[name if len(name) == 1 else plain(name)]), by_path=True)

    def fullest_topic(self, required: list[str], optional: list[str]) -> str | None:
        """The one that has all that is required, and more of the signals than any other."""
        topics = [{topic(self.header[at]) for at in self.candidates(name).places} for name in required + optional]
        counts = Counter(one for of_signal in topics for one in of_signal)
        (best, most), (_, second), *_ = [*counts.most_common(2), (None, 0), (None, 0)]
        return best if most > second and all(best in of_signal for of_signal in topics[: len(required)]) else None

    @property
    def left(self) -> dict[str, tuple[int, str]]:
        """The position and the unit of each free cell, by its plain name."""
        return {name: pair for name, places in self._like.items() for pair in self._free(places).items()}

    def hint(self, name: str) -> str:
        """For a name that is not there: its likely misspelling, and what the log has."""
        left, cells = self.left, [cell.strip()[:_LONGEST_NAME] for cell in self.header if cell.strip()]
        nearest = get_close_matches(plain(name), left, n=1)
        guess = f"is {self.header[left[nearest[0]][0]].strip()!r} meant for {name}? " if nearest else ""
        topics = sorted(set(map(topic, cells)) - {""})
        if len(cells) <= _MOST_LISTED or not topics:
            return f"{guess}the log has: {listed(cells)}"
        stem = plain(topic(name) or name)
        if related := [cell for cell in cells if len(stem) > 1 and stem in plain(cell)]:
            return f"the log has, among others: {listed(related)}"
        return f"the log has these topics, and mapping a signal to one lists its fields: {listed(topics, 200)}"

    def _free(self, places: Places) -> Places:
        return {at: unit for at, unit in places.items() if at not in self.taken}


def plain(label: str) -> str:
    """A name without what people vary: letter case, punctuation, and Greek letters for their names."""
    return re.sub("[^A-Z0-9]", "", in_ascii(label[:_LONGEST_NAME]).upper()) or label


def topic(label: str) -> str:
    """Of /nav/odom.pose.x, ATT.Pitch or /nav/depth; empty if the label is no path."""
    name = name_and_unit(label, ())[0]
    return name.partition(".")[0] if "." in name else name.rpartition("/")[0]


def listed(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def name_and_unit(cell: str, wanted: Collection[str]) -> tuple[str, str]:
    """Without the brackets of the unit, or the quote that keeps a name text in a spreadsheet."""
    name = cell if cell in wanted else cell.strip().lstrip("'")
    if name not in wanted and len(name) < _LONGEST_NAME and (match := _BRACKETED.fullmatch(name)):
        return match["name"], match["unit"].strip()
    return name, ""


def _tails(path: str) -> list[str]:
    """The ends of a path, made plain. One letter keeps its case, since ArduPilot's RATE.R is roll, and r is yaw."""
    parts = re.split("[./]", path[:_LONGEST_NAME].strip("./"))
    parts = parts[:-1] if parts[-1] == "data" and parts[1:] else parts  # the one field of a plain ROS message
    tails = ["".join(parts[at:]) for at in range(len(parts))] if re.search("[./]", path) else []
    if parts[-1] in ("x", "y", "z", "w") and parts[:-1] != ["field"]:  # of any vector
        tails = tails[:-1]
    return [tail if len(tail) == 1 else plain(tail) for tail in tails]
