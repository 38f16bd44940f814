"""Reads CSV as loggers, spreadsheets and people save it."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.logs.cells import Numbers
from auvdock.logs.columns import Columns
from auvdock.logs.data import DataRows
from auvdock.logs.log import Log
from auvdock.logs.quaternions import euler_angles
from auvdock.logs.rows import Row, Table, open_text, read_table
from auvdock.logs.settling import settled
from auvdock.logs.stated import stated_units, title_on_degrees
from auvdock.logs.times import clock_seconds, unwrapped
from auvdock.logs.wanted import Column, Wanted

_ROWS_AT_ONCE = 512  # few enough to stay in the processor's cache


def read_text(path: Path, wanted: Wanted) -> Log:
    with _table(path, wanted) as table:
        return _read(table, wanted)


def read_header(path: Path, wanted: Wanted) -> list[str]:
    with _table(path, wanted) as table:
        return table.header


@contextmanager
def _table(path: Path, wanted: Wanted) -> Iterator[Table]:
    try:
        with open_text(path) as file:
            yield read_table(file, list(map(wanted.label, [*wanted.required, *wanted.optional])))
    except csv.Error as error:
        raise BadInput(str(error)) from None


def _read(table: Table, wanted: Wanted) -> Log:
    columns = Columns.find(table.header, wanted)
    data = DataRows(table, columns)
    rows, words = iter(data), table.above + data.words
    if (first := next(rows, None)) is None:
        raise BadInput("; ".join(["there are no rows below the header", *data.notes]))
    clock = columns.time if columns.time and ":" in first[1][columns.time.at] else None
    numbers = Numbers(stated_units([column for column in columns.used if column is not clock], words))
    parts = _parts(chain([first], rows), columns, numbers, clock)
    lines, times, values = map(np.concatenate, zip(*parts, strict=True))
    times = unwrapped(times) if clock else times
    log = Log(names(wanted.signals), lines, times if columns.time else None, values, ~np.isnan(values), data.notes)
    return settled(log, columns, numbers.stated, title_on_degrees(words, table.width))


def _parts(
    rows: Iterator[Row], columns: Columns, numbers: Numbers, clock: Column | None
) -> Iterator[tuple[Array, Array, Array]]:
    """The lines, the times, and the values of some rows at a time."""
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines, cells = zip(*chunk, strict=True)
        by_column, blank = list(zip(*cells, strict=False)), np.full(len(lines), np.nan)
        values = [_values(one, numbers, by_column, lines) if one else blank for one in columns.signals]
        times = blank
        if time := columns.time:
            texts = by_column[time.at]
            times = np.array(list(map(clock_seconds, texts))) if clock else numbers.read(time, texts, lines)
            _require_times(times, texts, lines)
        yield np.array(lines), times, np.array(values).T


def _values(column: Column, numbers: Numbers, cells: Sequence[Sequence[str]], lines: Sequence[int]) -> Array:
    if not column.quaternion:
        return numbers.read(column, cells[column.at], lines)
    return euler_angles(*(numbers.read(column, cells[at], lines) for at in column.quaternion))[column.angle]


def _require_times(times: Array, cells: Sequence[str], lines: Sequence[int]) -> None:
    if not np.isfinite(times).all():
        at = int(np.argmin(np.isfinite(times)))
        shown = cells[at].strip()[:40]
        raise BadInput(f"line {lines[at]} has {shown!r} for a time; use seconds, or 2030-01-31T12:00:00.2")
