"""What is asked of a log, and where a signal was found in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from auvdock.core.signal import Signal
from auvdock.logs.mapping import LogMapping, Source

TIME = Signal(name="time", unit="s")


@dataclass(frozen=True)
class Wanted:
    required: Sequence[Signal]
    optional: Sequence[Signal]
    mapping: LogMapping
    together: Sequence[Signal] = ()  # optional too, and looked for only if the log has the first of them

    @property
    def signals(self) -> list[Signal]:
        return [*self.required, *self.optional, *self.together]

    def source(self, signal: Signal) -> Source:
        return self.mapping.get(signal.name) or Source()

    def label(self, signal: Signal) -> str:
        return self.source(signal).column or signal.name


@dataclass(frozen=True)
class Column:
    at: int  # in a row
    signal: Signal
    unit: str  # as the mapping or else its name states it, if either does
    source: Source
    angle: str = ""  # roll, pitch or yaw, if it is worked out from
    quaternion: tuple[int, ...] = ()  # these columns, of which `at` is the first
