"""The last steps for a log of any format: the mapping's signs and offsets, and what its numbers give away."""

from dataclasses import replace

import numpy as np

from auvdock.core.record import Array
from auvdock.logs.columns import Columns
from auvdock.logs.degrees import settle_angles
from auvdock.logs.log import Log
from auvdock.logs.stated import Stated
from auvdock.logs.units import SAME
from auvdock.logs.wanted import Column


def settled(log: Log, columns: Columns, stated: dict[str, Stated], title_line: int | None = None) -> Log:
    """`log` is converted from the `stated` units already. A title on `title_line` speaks of degrees."""
    for column, series in (*zip(columns.signals, log.values.T, strict=True), (columns.time, log.times)):
        if column and series is not None and (column.source.scale, column.source.offset) != (1, 0):
            series[:] = series * column.source.scale + column.source.offset
    changes = [change for column in columns.used if (change := _change(column, stated.get(column.signal.name)))]
    assumed, doubts = settle_angles(columns, log, stated, title_line)
    return replace(log, notes=columns.notes + changes + assumed + log.notes, doubts=doubts + _disorder(log))


def _change(column: Column, stated: Stated | None) -> str:
    signal, source = column.signal, column.source
    steps = [f"converted from {stated.unit} to {signal.unit}"] if stated and stated.conversion != SAME else []
    steps += [f"multiplied by {source.scale:g}"] * (source.scale != 1)
    steps += [f"offset by {source.offset:g} {signal.unit}".rstrip()] * (source.offset != 0)
    return f"{signal.name} is {', then '.join(steps)}" if steps else ""


def _disorder(log: Log) -> list[str]:
    """Messages of different kinds often overtake each other. Those of one signal do so when a clock is reset."""
    if log.times is None:
        return []
    back: Array = np.zeros(len(log.times), bool)
    for sent in log.sent.T:
        rows = np.flatnonzero(sent)
        back[rows[1:][np.diff(log.times[rows]) < 0]] = True
    lines = log.lines[back]
    return [f"time goes back in {len(lines):,} of the rows, first on {log.row} {lines[0]}"] if len(lines) else []
