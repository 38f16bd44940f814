"""Which column of a log holds which signal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from auvdock.core.errors import BadInput
from auvdock.core.signal import Signal, names
from auvdock.logs.labels import Labels, listed, name_and_unit, topic
from auvdock.logs.mapping import LogMapping, Source
from auvdock.logs.units import is_unit, si_unit

TIME = Signal(name="time", unit="s")
_TIME_NAMES = ("time", "t", "timestamp", "time_s", "t_s", "seconds")  # the first that a log has is its time
_OTHER_TIME_NAME = re.compile(
    r"(?:mission|sim|elapsed|unix|utc|ros|log|sample|date|header)?(?:timestamp|time|stamp|elapsed|epoch|t)"
    r"(?:boot|utc|unix)?(?:in)?(?P<unit>(?:m|u|mu|n|milli|micro|nano)?(?:s|secs?|seconds))?"
)
_AS_IT_IS = Source()


@dataclass(frozen=True)
class Wanted:
    required: Sequence[Signal]
    optional: Sequence[Signal]
    mapping: LogMapping

    @property
    def signals(self) -> list[Signal]:
        return [*self.required, *self.optional]

    def label(self, signal: Signal) -> str:
        return self.mapping.get(signal.name, _AS_IT_IS).column or signal.name


@dataclass(frozen=True)
class Column:
    at: int  # in a row
    signal: Signal
    unit: str  # as the mapping or else its name states it, if either does
    source: Source = _AS_IT_IS


@dataclass(frozen=True)
class Columns:
    """An optional signal that the log lacks has None."""

    signals: list[Column | None]
    time: Column | None
    notes: list[str]

    @classmethod
    def find(cls, header: list[str], wanted: Wanted, timed: bool = True) -> Self:
        finder = _Finder(header, wanted)
        columns = list(map(finder.take, wanted.signals))
        if missing := [signal.name for signal, column in zip(wanted.required, columns, strict=False) if not column]:
            raise BadInput(
                f"there is no column for {listed(missing, 8)} (name one with --map {missing[0]}=COLUMN); "
                + finder.labels.hint(missing[0])
            )
        by_path = [f"taken by the ends of their names: {listed(finder.by_path, 8)}"] if finder.by_path else []
        return cls(columns, finder.take_time() if timed else None, by_path + finder.notes)

    @property
    def used(self) -> list[Column]:
        return [column for column in (*self.signals, self.time) if column]


class _Finder:
    def __init__(self, header: list[str], wanted: Wanted) -> None:
        self._wanted, self.notes, self.by_path = wanted, list[str](), list[str]()
        self.labels, self._for_mapped = Labels(header, set(names(wanted.signals))), Labels(header, ())
        self._fullest = self.labels.fullest_topic(names(wanted.required), names(wanted.optional))

    def take(self, signal: Signal, name: str | None = None) -> Column | None:
        source = self._wanted.mapping.get(signal.name, _AS_IT_IS)
        if source.absent:
            return None
        place = self._mapped(signal, source.column) if source.column else self._named(signal, name or signal.name)
        if place is None:
            return None
        if source.unit and not signal.unit:
            signal = signal.but(unit=si_unit(source.unit))
        return Column(place[0], signal, source.unit or place[1], source)

    def take_time(self) -> Column | None:
        source = self._wanted.mapping.get(TIME.name, _AS_IT_IS)
        columns = (self.take(TIME, name) for name in _TIME_NAMES if name not in names(self._wanted.signals))
        others = (pair for name, pair in self.labels.left.items() if _OTHER_TIME_NAME.fullmatch(name.lower()))
        column = next(filter(None, columns), None)
        if column is None and not source.absent:
            column = next((Column(at, TIME, source.unit or unit, source) for at, unit in others), None)
        if column is None or column.unit:
            return column
        label = self.labels.header[column.at].strip()
        spelt = _OTHER_TIME_NAME.fullmatch(re.sub("[^a-z]", "", label.lower().replace("μ", "u").replace("µ", "u")))
        unit = "ns" if label == "%time" else spelt and spelt["unit"]  # the first as `rostopic echo -p` writes it
        return Column(column.at, TIME, (unit or "").replace("mu", "u"), source)

    def _named(self, signal: Signal, name: str) -> tuple[int, str] | None:
        found, header = self.labels.candidates(name), self.labels.header
        places = list(found.places.items())
        if found.by_path:
            places = [place for place in places if topic(header[place[0]]) == self._fullest] or places
            if signal is TIME and not re.fullmatch("(?i)time(stamp)?", name):
                return None
        if places[1:] and not found.by_path:
            raise BadInput(f"columns {places[0][0] + 1} and {places[1][0] + 1} could both be {name!r}; rename one")
        if places[1:]:
            doubt = f"{name} could be any of {listed((header[at].strip() for at, _ in places), 12)}"
            if signal in self._wanted.required or signal is TIME:
                raise BadInput(f"{doubt}; choose one with --map {signal.name}=COLUMN")
            self.notes.append(f"{doubt}, and is left out until one is chosen")
        if len(places) != 1:
            return None
        self.labels.taken.add(places[0][0])
        self.by_path += [header[places[0][0]].strip()] * found.by_path
        return places[0]

    def _mapped(self, signal: Signal, label: str) -> tuple[int, str]:
        """Any number of signals may be made of one column."""
        labels = self._for_mapped
        split = ((at, cell.strip(), *name_and_unit(cell, ())) for at, cell in enumerate(labels.header))
        exact = {at: unit for at, cell, name, unit in split if label in (cell, name)}
        places = exact or labels.candidates(label).places
        if not places:
            raise BadInput(
                f"there is no column {label!r}, which the mapping gives for {signal.name}; {labels.hint(label)}"
            )
        if len(places) > 1:
            options = listed((labels.header[at].strip() for at in places), 12)
            raise BadInput(f"{label!r}, which the mapping gives for {signal.name}, could be any of {options}")
        ((at, unit),) = places.items()
        is_part_of_name = unit and label == labels.header[at].strip() and not is_unit(unit)  # as in Heading (true)
        return at, "" if is_part_of_name else unit
