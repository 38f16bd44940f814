"""Which rows of a log are data. One that might be, and is left out, is named."""

import re
from collections.abc import Iterator
from itertools import chain

from auvdock.core.errors import BadInput
from auvdock.logs.cells import MISSING
from auvdock.logs.columns import Columns
from auvdock.logs.rows import Row, Table

_COMMENT = re.compile(r"\s*#(?![A-Z][A-Z/0]*[!?]?$)")  # a spreadsheet's errors, such as #DIV/0!, are not
_NUMBER = re.compile(r"\s*[-+−.,]*\d+(?!/)|\s*\d+/\d")
_MOST_ROWS_OF_WORDS = 4


class DataRows:
    """Iterates over rows with a cell for each column. `words` are the comments and rows of words before the first."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self.words: list[Row] = []
        self._table, self._timed = table, columns.time is not None
        self._used = [column.at for column in columns.used]
        self._named: dict[str, list[int]] = {}  # lines, by what was done with them
        self._rows = table.below
        for line, cells in table.below:
            if self._is_comment(cells) or (self._holds_words(cells) and len(self.words) < _MOST_ROWS_OF_WORDS):
                self.words.append((line, cells[1:] if cells[0] == "#" and len(cells) > table.width else cells))
                self._name_if_it_could_be_data(line, cells)
            elif "".join(cells).strip():
                self._rows = chain([(line, cells)], table.below)
                break

    def __iter__(self) -> Iterator[Row]:
        width, short = self._table.width, None
        for row in self._rows:
            line, cells = row
            if len(cells) != width or "#" in cells[0] or not cells[0].strip():  # seldom, so the rest is quick
                if not "".join(cells).strip(" \t\n\0\x1a") or self._is_comment(cells):
                    self._name_if_it_could_be_data(line, cells)
                    continue
                if len(cells) < width and not short:
                    short = row
                    continue
                if "".join(cells[max(width, len(self._table.header)) :]).strip():
                    raise self._misfit(short or row)
                if _COMMENT.match(cells[0]) and 0 not in self._used:
                    self._name(line, "read as data despite the #, since the first column is not used")
            if short:
                raise self._misfit(short)
            yield row
        if short:
            self._name(short[0], "left out, since the log ends before the row does")

    @property
    def notes(self) -> list[str]:
        return [
            f"line {lines[0]}{f' and {len(lines) - 1:,} more' if lines[1:] else ''}: {what}"
            for what, lines in self._named.items()
        ]

    def _is_comment(self, cells: list[str]) -> bool:
        """In a first column that is not used, such as one of labels, a # is only text."""
        return bool(cells and _COMMENT.match(cells[0])) and (0 in self._used or not self._holds_numbers(cells))

    def _holds_numbers(self, cells: list[str]) -> bool:
        return len(cells) >= self._table.width and any(_NUMBER.match(cells[at]) for at in self._used)

    def _holds_words(self, cells: list[str]) -> bool:
        if len(cells) < self._table.width or self._holds_numbers(cells):
            return False
        return any(cells[at].strip().lower() not in {*MISSING, "nan", "inf", "-inf"} for at in self._used)

    def _name_if_it_could_be_data(self, line: int, cells: list[str]) -> None:
        if self._holds_numbers(cells):
            self._name(line, "left out as a comment")
        elif self._holds_words(cells) and not self._is_comment(cells):
            self._name(line, "read as units or descriptions")
        elif len(cells) >= self._table.width and not self._timed and not "".join(cells).strip():
            self._name(line, "left out as empty; write nan for a lost reading")

    def _name(self, line: int, what: str) -> None:
        self._named.setdefault(what, []).append(line)

    def _misfit(self, row: Row) -> BadInput:
        return BadInput(f"line {row[0]} has {len(row[1])} cells, and the header has {self._table.width}")
