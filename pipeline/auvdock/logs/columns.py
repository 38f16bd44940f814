"""Which column of a log holds which signal."""

from dataclasses import dataclass
from typing import Self

from auvdock.core.errors import BadInput
from auvdock.logs.finder import Finder
from auvdock.logs.labels import listed
from auvdock.logs.wanted import Column, Wanted


@dataclass(frozen=True)
class Columns:
    """A signal that the log lacks has None."""

    signals: list[Column | None]
    time: Column | None
    notes: list[str]

    @classmethod
    def find(cls, header: list[str], wanted: Wanted, timed: bool = True) -> Self:
        finder = Finder(header, wanted)
        columns = list(map(finder.take, wanted.signals))
        lacking = (signal for signal, column in zip(wanted.required, columns, strict=False) if not column)
        if missing := [signal.name for signal in lacking if not wanted.source(signal).absent]:
            raise BadInput(
                f"there is no column for {listed(missing, 8)} (name one with --map {missing[0]}=COLUMN); "
                + finder.labels.hint(missing[0])
            )
        if not any(columns):
            raise BadInput("it has none of the signals, or the mapping leaves them all out")
        by_path = [f"taken by the ends of their names: {listed(finder.by_path, 8)}"] if finder.by_path else []
        return cls(columns, finder.take_time() if timed else None, by_path + finder.notes)

    @property
    def used(self) -> list[Column]:
        return [column for column in (*self.signals, self.time) if column]
