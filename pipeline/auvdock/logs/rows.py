"""A log's text as rows of cells. Every line below the header gives a row, or is part of a quoted cell."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from auvdock.core.errors import BadInput
from auvdock.logs.labels import Labels

Row = tuple[int, list[str]]  # its line in the file, and its cells

# A log has too few words to tell all code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
_HEADER_WITHIN = 200  # lines
_LONGEST_HEADER = 10_000_000  # characters
_MOST_LINES_A_CELL = 100
_WORD = r"[^\W\deE]"


@dataclass(frozen=True)
class Table:
    above: list[Row]
    header: list[str]
    width: int  # up to the last column with a name
    below: Iterator[Row]


def open_text(path: Path) -> TextIO:
    from charset_normalizer import from_path

    match = from_path(path, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise BadInput("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV")
    return path.open(encoding=match.encoding, errors="replace")


def read_table(file: TextIO, wanted: list[str]) -> Table:
    """The header is the line, and the separator the one, that name the most signals. Titles may stand above it."""
    top = [line.lstrip("\ufeff") for line in islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), _HEADER_WITHIN)]
    worded = [(at, line) for at, line in enumerate(top) if re.search(_WORD, line) or at == 0]
    options = {(at, mark): _cells(line, mark) for at, line in worded for mark in ",;\t| "}
    scores = {place: _score(cells, place[1], wanted) for place, cells in options.items()}
    if not any(map(any, scores.values())):
        opening = top[0].strip()[:60] if top else ""
        raise BadInput(f"there is no header of names in the first {_HEADER_WITHIN} lines; the file starts {opening!r}")
    start, separator = max(scores, key=scores.__getitem__)
    *above, (_, header) = [(at + 1, _heading(line, separator)) for at, line in enumerate(top[: start + 1])]
    width = max(at for at, name in enumerate(header) if name.strip()) + 1
    return Table(above, header, width, _rows(deque(top[start + 1 :]), file, start + 1, separator, width))


def _score(cells: list[str], separator: str, wanted: list[str]) -> tuple[int, int]:
    """How many signals the cells name. Failing any, how many are words, so that a message can list them."""
    words = [cell for cell in cells if re.search("[^\\W\\d]", cell)]
    labels = Labels(words, set(wanted))
    named = sum(name in words or bool(labels.candidates(name).places) for name in wanted)
    return named, 0 if named or separator == " " else len(words)


def _heading(line: str, separator: str) -> list[str]:
    cells = _cells(line.rstrip("\n"), separator)
    if separator != " ":
        return cells
    joined: list[str] = []
    for cell in cells[cells[:1] == ["#"] :]:
        if joined and re.fullmatch(r"[\[(].*[])]", cell) and not joined[-1].endswith(("]", ")")):
            joined[-1] += cell  # a unit, after its name
        else:
            joined.append(cell)
    return joined


def _rows(ahead: deque[str], file: TextIO, number: int, separator: str, width: int) -> Iterator[Row]:
    """`ahead` holds the lines that have been taken from `file` and are still to come."""
    mark = separator if separator != " " else None
    while line := ahead.popleft() if ahead else file.readline():
        number += 1
        if '"' not in line:
            yield number, line.split(mark)
            continue
        cells = _cells(line, separator)
        if not cells[-1].endswith("\n"):
            yield number, cells
            continue
        ahead.extend(islice(file, max(0, _MOST_LINES_A_CELL - len(ahead))))
        cells, further = _with_open_quote(line, ahead, separator, width)
        yield number, cells
        for _ in range(further):
            ahead.popleft()
        number += further


def _with_open_quote(line: str, ahead: deque[str], separator: str, width: int) -> tuple[list[str], int]:
    """The cells, and how many more lines they take. A quote that would swallow a row is a stray one."""
    alone = _cells(line, separator)
    reader = csv.reader([line, *ahead], delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:  # it ran on past the longest cell
        cells = []
    if len(cells) >= width and all(cell.count(separator) < width - 1 for cell in cells if "\n" in cell) and width > 1:
        return cells, reader.line_num - 1
    return (alone if len(alone) >= width else alone[:-1] + alone[-1].split(separator)), 0


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
