"""Finds each signal's column, by the mapping or by its name."""

import re
from itertools import chain

from auvdock.core.errors import BadInput
from auvdock.core.signal import Signal, names
from auvdock.logs.labels import Labels, listed, name_and_unit, topic
from auvdock.logs.quaternions import ANGLES, COMPONENTS
from auvdock.logs.units import is_unit, si_unit
from auvdock.logs.wanted import TIME, Column, Wanted

_TIME_NAMES = ("time", "t", "timestamp", "time_s", "t_s", "seconds")  # the first that a log has is its time
_OTHER_TIME_NAME = re.compile(
    r"(?:mission|sim|elapsed|unix|utc|ros|log|sample|date|header)?(?:timestamp|time|stamp|elapsed|epoch|t)"
    r"(?:boot|utc|unix)?(?:in)?(?P<unit>(?:m|u|mu|n|milli|micro|nano)?(?:s|secs?|seconds))?"
)


class Finder:
    def __init__(self, header: list[str], wanted: Wanted) -> None:
        self._wanted, self.notes, self.by_path = wanted, list[str](), list[str]()
        self.labels, self._for_mapped = Labels(header, set(names(wanted.signals))), Labels(header, ())
        self._fullest = self.labels.fullest_topic(names(wanted.required), names([*wanted.optional, *wanted.together]))
        has_first = wanted.together and self.labels.candidates(wanted.together[0].name).places
        self._passed_over = () if has_first else wanted.together

    def take(self, signal: Signal, name: str | None = None) -> Column | None:
        source = self._wanted.source(signal)
        if source.absent or signal in self._passed_over:
            return None
        if (quaternion := self._quaternion(source.column)) and source.unit in ("", "rad"):
            angle = next(filter(source.column.endswith, ANGLES))
            return Column(quaternion[0], signal, "rad", source, angle, quaternion)
        place = self._mapped(signal, source.column) if source.column else self._named(signal, name or signal.name)
        if place is None:
            return None
        if source.unit and not signal.unit:
            signal = signal.but(unit=si_unit(source.unit))
        return Column(place[0], signal, source.unit or place[1], source)

    def take_time(self) -> Column | None:
        source = self._wanted.source(TIME)
        free = [name for name in _TIME_NAMES if name not in names(self._wanted.signals)]
        named = (self.take(TIME, name) for name in free if source.column or not self.labels.candidates(name).by_path)
        others = (pair for name, pair in self.labels.left.items() if _OTHER_TIME_NAME.fullmatch(name.lower()))
        like = (Column(at, TIME, source.unit or unit, source) for at, unit in others if not source.absent)
        by_path = (self.take(TIME, name) for name in ("time", "timestamp"))
        column = next(filter(None, chain(named, like, by_path)), None)
        if column is None or column.unit:
            return column
        label = self.labels.header[column.at].strip().lower()
        spelt = _OTHER_TIME_NAME.fullmatch(re.sub("[^a-z]", "", label.replace("μ", "u").replace("µ", "u")))
        unit = "ns" if label == "%time" else spelt and spelt["unit"]  # the first as `rostopic echo -p` writes it
        return Column(column.at, TIME, (unit or "").replace("mu", "u"), source)

    def _named(self, signal: Signal, name: str) -> tuple[int, str] | None:
        found, header = self.labels.candidates(name), self.labels.header
        places = list(found.places.items())
        if found.by_path:
            places = [place for place in places if topic(header[place[0]]) == self._fullest] or places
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

    def _quaternion(self, label: str) -> tuple[int, ...]:
        """The columns of orientation.x to orientation.w, for an orientation.pitch that the log lacks."""
        stem = next((label.removesuffix(angle) for angle in ANGLES if label.endswith(angle)), "")
        if not stem or self._for_mapped.candidates(label).places:
            return ()
        found = [self._for_mapped.candidates(stem + component).places for component in COMPONENTS]
        return tuple(min(places) for places in found) if all(len(places) == 1 for places in found) else ()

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
