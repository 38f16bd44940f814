"""One log as a folder with a CSV file for each kind of message, as `rostopic echo -p` and Neptus write them."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput, blaming
from auvdock.core.signal import Signal, names
from auvdock.logs.columns import Columns
from auvdock.logs.log import Log
from auvdock.logs.mapping import LogMapping
from auvdock.logs.text import read_header, read_text
from auvdock.logs.wanted import TIME, Wanted


def csv_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() == ".csv" and ".replay" not in path.suffixes)


def read_folder(folder: Path, wanted: Wanted) -> Log:
    """A column is called FILE.COLUMN. The rows of all the files that are needed are joined in order of time."""
    files = csv_files(folder)
    if not files:
        raise BadInput("it is a folder with no CSV file, and with no metadata.yaml of a ROS 2 bag")
    places = [(path, cell.strip()) for path in files for cell in _header(path, wanted)]
    found = Columns.find([f"{path.stem}.{cell.removeprefix('field.')}" for path, cell in places], wanted, timed=False)
    signals, mappings = defaultdict[Path, list[Signal]](list), defaultdict[Path, LogMapping](dict)
    for signal, column in zip(wanted.signals, found.signals, strict=True):
        if column:
            path, cell = places[column.at]
            label = cell[:-1] + column.angle if column.angle else cell
            signals[path].append(signal)
            mappings[path][signal.name] = column.source.but(column=label)
    time = {name: source for name, source in wanted.mapping.items() if name == TIME.name}
    logs = {path: _part(path, Wanted(signals[path], (), mappings[path] | time)) for path in signals}
    return _joined(logs, names(wanted.signals), found.notes)


def _header(path: Path, wanted: Wanted) -> list[str]:
    """A file that is no log, such as an empty one, has no columns."""
    try:
        return read_header(path, wanted)
    except BadInput:
        return []


def _part(path: Path, wanted: Wanted) -> Log:
    with blaming(path.name):
        log = read_text(path, wanted)
    if log.times is None:
        raise BadInput(f"{path.name} has no time, by which to join it to the other files")
    return log


def _joined(logs: dict[Path, Log], signals: list[str], notes: list[str]) -> Log:
    spans = {path: (log.times.min(), log.times.max()) for path, log in logs.items() if log.times is not None}
    early, late = min(spans, key=lambda path: spans[path][1]), max(spans, key=lambda path: spans[path][0])
    if spans[early][1] < spans[late][0]:
        raise BadInput(f"{early.name} ends before {late.name} begins; the files must share one clock")
    times = np.concatenate([log.times for log in logs.values() if log.times is not None])
    blocks = [np.full((len(log.lines), len(signals)), np.nan) for log in logs.values()]
    for block, log in zip(blocks, logs.values(), strict=True):
        block[:, list(map(signals.index, log.names))] = log.values
    order = np.argsort(times, kind="stable")
    values = np.vstack(blocks)[order]
    notes = notes + [f"{path.name}: {note}" for path, log in logs.items() for note in log.notes]
    doubts = [f"{path.name}: {doubt}" for path, log in logs.items() for doubt in log.doubts]
    return Log(signals, np.arange(1, len(times) + 1), times[order], values, ~np.isnan(values), notes, doubts, "message")
