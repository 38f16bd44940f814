"""Logs of messages, such as bags: a column is a topic and a field, as /odom.twist.twist.linear.x or ATT.Pitch."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.logs.columns import Columns
from auvdock.logs.labels import listed
from auvdock.logs.log import Log
from auvdock.logs.mapping import Source
from auvdock.logs.settling import settled
from auvdock.logs.stated import Stated, stated_units
from auvdock.logs.units import SAME
from auvdock.logs.wanted import TIME, Column, Wanted

STAMP = "header.stamp"


@dataclass(frozen=True)
class Message:
    topic: str
    time: float  # at which it was recorded, in seconds
    fields: Mapping[str, float]


class Recording(Protocol):
    def units(self) -> dict[str, dict[str, str]]:
        """By topic and field; empty where none is stated."""

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...


def read_recording(recording: Recording, wanted: Wanted) -> Log:
    units = recording.units()
    places = [(topic, field) for topic, fields in units.items() for field in fields]
    if not places:
        raise BadInput("it has no message with a number in it")
    header = [f"{topic}.{field}" + (f" [{unit}]" if (unit := units[topic][field]) else "") for topic, field in places]
    found = Columns.find(header, wanted, timed=False)
    by_topic = defaultdict[str, list[tuple[int, str]]](list)
    for at, column in enumerate(found.signals):
        if column:
            by_topic[places[column.at][0]].append((at, places[column.at][1]))

    source = wanted.mapping.get(TIME.name, Source())
    clock, clock_unit = _clock(source, {topic: units[topic] for topic in by_topic})
    times, values, sent = _gather(recording.messages(by_topic), by_topic, clock, len(found.signals))
    columns = Columns(found.signals, Column(-1, TIME, source.unit or clock_unit, source), found.notes)
    stated = stated_units(columns.used, [])
    for name, series in zip([TIME.name, *names(wanted.signals)], [times, *values.T], strict=True):
        by = stated.get(name, Stated("", SAME)).conversion
        series[:] = series * by.scale + by.offset
    log = Log(names(wanted.signals), np.arange(1, len(times) + 1), times, values, sent, row="message")
    return settled(log, columns, stated)


def _clock(source: Source, units: dict[str, dict[str, str]]) -> tuple[str, str]:
    """The field that holds the time, if any, and its unit. The stamps of different senders may not agree."""
    field = source.column or (STAMP if len(units) == 1 and all(STAMP in fields for fields in units.values()) else "")
    if lacking := [topic for topic, fields in units.items() if field and field not in fields]:
        raise BadInput(f"the time must be a field of every topic that is read, and {listed(lacking)} has no {field!r}")
    return field, next((fields[field] for fields in units.values() if field), "")


def _gather(
    messages: Iterator[Message], by_topic: Mapping[str, list[tuple[int, str]]], clock: str, width: int
) -> tuple[Array, Array, Array]:
    times, rows, columns, numbers = array("d"), array("q"), array("q"), array("d")
    for message in messages:
        for column, field in by_topic[message.topic]:
            if field in message.fields:
                rows.append(len(times))
                columns.append(column)
                numbers.append(message.fields[field])
        times.append(message.fields.get(clock, np.nan) if clock else message.time)
    if not np.isfinite(times).all():
        raise BadInput(f"message {np.argmin(np.isfinite(times)) + 1} has no time in {clock}")
    values, sent = np.full((len(times), width), np.nan), np.zeros((len(times), width), bool)
    values[rows, columns], sent[rows, columns] = numbers, True
    return np.array(times), values, sent


@contextmanager
def through(library: str, extra: str, what: str) -> Iterator[None]:
    """Around the use of an optional library, which meets a damaged file with errors of any kind."""
    try:
        yield
    except ImportError:
        raise BadInput(f"reading {what} needs {library}; install it with: pip install 'auvdock[{extra}]'") from None
    except (BadInput, MemoryError):
        raise
    except Exception as error:
        raise BadInput(f"{library} cannot read it as {what}: {str(error) or type(error).__name__}") from None
