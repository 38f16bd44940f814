"""Reads logs as loggers, spreadsheets and people save them."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from auvdock.assess.logs.columns import Columns, column_names, count_named, plain
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.record import Array

MOST_BYTES = 1_000_000_000
_HEADER_WITHIN = 200  # lines
_LONGEST_HEADER = 10_000_000  # characters, with all that is above it
_ROWS_AT_ONCE = 512  # few enough to stay in the processor's cache
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none", "nan(ind)", "-nan(ind)"}
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # a spreadsheet's errors, such as #DIV/0!, are not
log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True)
class Log:
    """One row a period. A value that is missing is NaN, and so is every command that was not logged."""

    lines: Array
    times: Array | None  # seconds
    obs: Array
    cmd: Array


def read_log(path: Path, controller: Controller) -> Log:
    if not path.is_file():
        raise BadInput(f"there is no log at {path}")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise BadInput(f"{path} has {size:,} bytes, and the limit is {MOST_BYTES:,}; split it into missions")
    if size > 20_000_000:
        log.info("reading %d MB of log", size // 1_000_000)
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return _read(file, controller)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from None


def _read(file: TextIO, controller: Controller) -> Log:
    rows = _rows_from_header(file, controller)
    columns = Columns.find(next(rows)[1], controller)
    first = list(islice(rows, 1))
    units = first.pop()[1] if first and _holds_units(first[0][1], columns) else None
    seconds = columns.check_units(controller, units)

    parser, rows, parts = _Parser(columns.header), chain(first, rows), []
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines, cells = zip(*chunk, strict=True)
        by_column = parser.split(lines, cells)
        blank = np.full(len(lines), np.nan)
        values = [blank if at is None else parser.numbers(at, by_column[at], lines) for at in columns.obs + columns.cmd]
        times = blank if columns.time is None else parser.times(columns.time, by_column[columns.time], lines)
        with np.errstate(over="ignore"):
            parts.append((np.array(lines), times * seconds, np.array(values, np.float32).T))
    if not parts:
        raise BadInput("there are no rows below the header")
    numbered, times, table = map(np.concatenate, zip(*parts, strict=True))
    return Log(numbered, None if columns.time is None else times, *np.hsplit(table, [len(columns.obs)]))


def _rows_from_header(file: TextIO, controller: Controller) -> Iterator[Row]:
    """The header is the line, and the separator the one, that name the most signals. Titles may stand above it."""
    seen, commanded = column_names(controller)
    wanted = {name: plain(name) for name in (*seen, *commanded)}
    best, start, separator = 0, 0, ","
    for number, line in enumerate(islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), _HEADER_WITHIN)):
        for mark in ",;\t| " if re.search("[^\\W\\deE]", line) or not best else "":
            if (count := count_named(next(csv.reader([line], delimiter=mark, skipinitialspace=True)), wanted)) > best:
                best, start, separator = count, number, mark
    if not best:
        raise BadInput(f"no header in the first {_HEADER_WITHIN} lines names {', '.join(seen[:8])}; is it UTF-8 CSV?")
    file.seek(0)
    reader = csv.reader(islice(file, start, None), delimiter=separator, skipinitialspace=True, strict=False)
    header = next(reader)
    yield start + 1, header[1:] if header[0] == "#" and separator == " " else header
    for cells in reader:
        if cells and not _COMMENT.match(cells[0]) and (cells[0].strip() or "".join(cells).strip()):
            yield start + reader.line_num, cells


def _holds_units(cells: list[str], columns: Columns) -> bool:
    """Whether the row below the header is words, where a row of data would have numbers."""
    used = [
        cells[at].strip() for at in (*columns.obs, *columns.cmd, columns.time) if at is not None and at < len(cells)
    ]
    words = [cell for cell in used if cell.lower() not in {*_MISSING, "nan", "inf", "-inf"}]
    return (
        len(cells) >= len(columns.header) and bool(words) and not any(re.match(r"[-+.,]*\d+(?!/s)", w) for w in words)
    )


class _Parser:
    """Cells to numbers. Either a point or a comma may mark decimals, but with both, one may group thousands."""

    def __init__(self, header: list[str]) -> None:
        self._header = header
        self._width = max(at for at, name in enumerate(header) if name.strip()) + 1
        self._marks: dict[str, str] = {}  # where each decimal mark was first seen

    def split(self, lines: Sequence[int], rows: Sequence[list[str]]) -> list[tuple[str, ...]]:
        if set(map(len, rows)) != {self._width}:
            for line, cells in zip(lines, rows, strict=True):
                if len(cells) < self._width or "".join(cells[max(self._width, len(self._header)) :]).strip():
                    raise BadInput(f"line {line} has {len(cells)} cells, and the header has {self._width}")
        return list(zip(*rows, strict=False))

    def numbers(self, column: int, cells: Sequence[str], lines: Sequence[int]) -> Array:
        text = "".join(cells)
        for mark in ".,":
            if mark in text and mark not in self._marks:
                line, cell = next((line, cell) for line, cell in zip(lines, cells, strict=True) if mark in cell)
                self._number(column, cell, line)
                self._marks[mark] = f"{cell!r} on line {line}"
                if len(self._marks) > 1:
                    raise BadInput(
                        f"{' and '.join(self._marks.values())} mix points and commas; write numbers as 1234.5"
                    )
        try:
            return np.fromiter(map(float, [cell.replace(",", ".") for cell in cells] if "," in text else cells), float)
        except ValueError:
            return np.array([self._number(column, cell, line) for line, cell in zip(lines, cells, strict=True)])

    def times(self, column: int, cells: Sequence[str], lines: Sequence[int]) -> Array:
        if ":" in cells[0]:
            times = np.array([_timestamp(cell.strip()) for cell in cells])
        else:
            times = self.numbers(column, cells, lines)
        if not np.isfinite(times).all():
            at = int(np.argmin(np.isfinite(times)))
            raise BadInput(f"line {lines[at]} has {cells[at]!r} for a time; use seconds, or 2030-01-31T12:00:00.2")
        return times

    def _number(self, column: int, cell: str, line: int) -> float:
        try:
            return np.nan if cell.strip().lower() in _MISSING else float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            name = self._header[column].strip()
            raise BadInput(f"line {line} has {cell[:40]!r} for {name}, which is not a number like -1234.5") from None


def _timestamp(text: str) -> float:
    """The seconds of an ISO 8601 date and time, or of a time of day; NaN if it is neither."""
    try:
        moment = datetime.fromisoformat(f"1970-01-01T{text}" if text[2:3] == ":" else text)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
