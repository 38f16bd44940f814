"""Cells to numbers, in the units of their signals."""

import re
from collections.abc import Sequence

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.logs.stated import Stated, required_conversion
from auvdock.logs.units import SAME, Conversion, is_unit
from auvdock.logs.wanted import Column

MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none", "nan(ind)", "-nan(ind)"}
_WITH_UNIT = re.compile(r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?![eE][-+]?\d)([^\d\s.+-].*)")


class Numbers:
    """Either a point or a comma may mark decimals, but with both, one may group thousands."""

    def __init__(self, stated: dict[str, Stated]) -> None:
        self.stated = dict(stated)  # and in time, what cells state
        self._in_header = stated
        self._marks: dict[str, str] = {}  # where each decimal mark was first seen
        self._bare: dict[str, int] = {}  # for a column with no unit in the header, a line with none in its cell
        self._in_cells: dict[tuple[str, str], Conversion] = {}

    def read(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> Array:
        text = "".join(cells)
        for mark in ".,":
            if mark in text and mark not in self._marks:
                self._meet(mark, column, cells, lines)
        with_points = [cell.replace(",", ".") for cell in cells] if "," in text else cells
        try:
            values = self._convert_bare(column, np.fromiter(map(float, with_points), float), lines)
        except ValueError:
            values, with_unit = np.array([self._one(column, *pair) for pair in zip(cells, lines, strict=True)]).T
            values = np.where(with_unit, values, self._convert_bare(column, np.where(with_unit, 0, values), lines))
        name = column.signal.name
        if name in self._bare and (stated := self.stated.get(name)) and stated.conversion != SAME:
            raise BadInput(
                f"line {self._bare[name]} has no unit for {name}, and other lines have {stated.unit}; "
                "state it in the header"
            )
        return values

    def _convert_bare(self, column: Column, values: Array, lines: Sequence[int]) -> Array:
        if stated := self._in_header.get(column.signal.name):
            return values * stated.conversion.scale + stated.conversion.offset if stated.conversion != SAME else values
        if column.signal.name not in self._bare and (telling := np.abs(values) > 0).any():
            self._bare[column.signal.name] = lines[int(telling.argmax())]
        return values

    def _meet(self, mark: str, column: Column, cells: Sequence[str], lines: Sequence[int]) -> None:
        line, cell = next((line, cell) for line, cell in zip(lines, cells, strict=True) if mark in cell)
        self._one(column, cell, line)
        self._marks[mark] = f"{cell.strip()!r} on line {line}"
        if len(self._marks) > 1:
            raise BadInput(f"{' and '.join(self._marks.values())} mix points and commas; write numbers as 1234.5")

    def _one(self, column: Column, cell: str, line: int) -> tuple[float, bool]:
        """The number, and whether the cell has a unit of its own, from which it has been converted."""
        text = cell.strip().replace(",", ".").replace("−", "-")
        try:
            if match := _WITH_UNIT.fullmatch(text):
                by = self._in_cells.get((column.signal.name, match[2])) or self._learn(column, match[2], line)
                return float(match[1]) * by.scale + by.offset, True
            return np.nan if text.lower() in MISSING else float(text), False
        except ValueError:
            shown, name = cell.strip()[:40], column.signal.name
            raise BadInput(f"line {line} has {shown!r} for {name}, which is not a number like -1234.5") from None

    def _learn(self, column: Column, unit: str, line: int) -> Conversion:
        if unit != column.signal.unit and not is_unit(unit):
            raise ValueError(unit)
        try:
            by = self._in_cells[column.signal.name, unit] = required_conversion(unit, column.signal)
        except BadInput as error:
            raise BadInput(f"on line {line}, {error}") from None
        if column.signal.name not in self.stated or by != SAME:
            self.stated[column.signal.name] = Stated(unit, by)
        return by
