"""Reads logs as loggers, spreadsheets and people save them."""

import csv
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from auvdock.assess.logs.cells import Numbers
from auvdock.assess.logs.columns import Column, Columns, column_names
from auvdock.assess.logs.data import DataRows
from auvdock.assess.logs.degrees import settle_angles
from auvdock.assess.logs.rows import Row, Table, open_text, read_table
from auvdock.assess.logs.stated import stated_units, title_on_degrees
from auvdock.assess.logs.times import clock_seconds, unwrapped
from auvdock.assess.logs.units import SAME
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.record import Array

MOST_BYTES = 1_000_000_000
_ROWS_AT_ONCE = 512  # few enough to stay in the processor's cache
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Log:
    """One row a period, in the bundle's units. A missing value is NaN, and so is every command that was not logged."""

    lines: Array
    times: Array | None  # seconds
    obs: Array
    cmd: Array
    notes: list[str]  # on what was converted, assumed or left out
    doubts: list[str]  # on what was read as documented, and is probably meant otherwise


def read_log(path: Path, controller: Controller) -> Log:
    if not path.is_file():
        raise BadInput(f"there is no log at {path}")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise BadInput(f"{path} has {size:,} bytes, and the limit is {MOST_BYTES:,}; split it into missions")
    if size > 20_000_000:
        log.info("reading %d MB of log", size // 1_000_000)
    try:
        with open_text(path) as file, np.errstate(over="ignore", invalid="ignore"):
            return _read(read_table(file, *column_names(controller)), controller)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from None


def _read(table: Table, controller: Controller) -> Log:
    columns = Columns.find(table.header, controller)
    data = DataRows(table, columns)
    rows, words = iter(data), table.above + data.words
    if (first := next(rows, None)) is None:
        raise BadInput("; ".join(["there are no rows below the header", *data.notes]))
    clock = columns.time if columns.time and ":" in first[1][columns.time.at] else None
    numeric = [column for column in columns.used if column is not clock]
    numbers = Numbers(stated_units(numeric, words))
    parts = _parts(chain([first], rows), columns, numbers, clock)
    lines, times, values = map(np.concatenate, zip(*parts, strict=True))

    notes = [
        f"{column.signal.name} is converted from {stated.unit} to {column.signal.unit}"
        for column in numeric
        if (stated := numbers.stated.get(column.at)) and stated.conversion != SAME
    ]
    assumed, doubts = settle_angles(columns, values, numbers.stated, title_on_degrees(words, table.width))
    obs, cmd = np.hsplit(values, [len(columns.obs)])
    times = unwrapped(times) if clock else times
    return Log(lines, times if columns.time else None, obs, cmd, notes + assumed + data.notes, doubts)


def _parts(
    rows: Iterator[Row], columns: Columns, numbers: Numbers, clock: Column | None
) -> Iterator[tuple[Array, Array, Array]]:
    """The lines, the times, and the observations beside the commands, of some rows at a time."""
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines, cells = zip(*chunk, strict=True)
        by_column, blank = list(zip(*cells, strict=False)), np.full(len(lines), np.nan)
        values = [numbers.read(one, by_column[one.at], lines) if one else blank for one in (*columns.obs, *columns.cmd)]
        times = blank
        if time := columns.time:
            texts = by_column[time.at]
            times = np.array(list(map(clock_seconds, texts))) if clock else numbers.read(time, texts, lines)
            _require_times(times, texts, lines)
        yield np.array(lines), times, np.array(values, np.float32).T


def _require_times(times: Array, cells: Sequence[str], lines: Sequence[int]) -> None:
    if not np.isfinite(times).all():
        at = int(np.argmin(np.isfinite(times)))
        shown = cells[at].strip()[:40]
        raise BadInput(f"line {lines[at]} has {shown!r} for a time; use seconds, or 2030-01-31T12:00:00.2")
