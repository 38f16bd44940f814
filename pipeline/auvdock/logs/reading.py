"""The one reader of logs, whatever their format."""

import logging
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput, blaming, misspelt
from auvdock.core.signal import Signal, names
from auvdock.logs.ardupilot import read_ardupilot
from auvdock.logs.folder import csv_files, read_folder
from auvdock.logs.labels import listed
from auvdock.logs.log import Log
from auvdock.logs.mapping import MappingLike, load_mapping
from auvdock.logs.ros import read_bag
from auvdock.logs.text import read_text
from auvdock.logs.wanted import TIME, Wanted

MOST_BYTES = 1_000_000_000
progress = logging.getLogger(__name__)


def read_log(
    path: str | PathLike[str],
    signals: Sequence[Signal],
    optional: Sequence[Signal] = (),
    mapping: MappingLike = None,
    together: Sequence[Signal] = (),
) -> Log:
    """A column for each of `signals` and then of `optional`, in the signal's unit. Nothing is resampled.

    `together` are more optional signals, which are looked for only if the log has the first of them.
    """
    path, wanted = Path(path), Wanted(signals, optional, load_mapping(mapping), together)
    unused = _unused(wanted)
    if not path.exists():
        raise BadInput(f"there is no log at {path}")
    with blaming(path), np.errstate(over="ignore", invalid="ignore"):
        log = _reader(path)(path, wanted)
    log.notes.extend([f"the mapping's {listed(unused)} went unused: no signal here has that name"] if unused else [])
    return log


def _reader(path: Path) -> Callable[[Path, Wanted], Log]:
    """A bag may be of any size, since only the topics that are needed are read."""
    if (path / "metadata.yaml").exists() or path.suffix in (".bag", ".mcap", ".db3"):
        return read_bag
    files = csv_files(path) if path.is_dir() else [path]
    if (size := sum(file.stat().st_size for file in files)) > MOST_BYTES:
        raise BadInput(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}; split it into missions")
    if size > 20_000_000:
        progress.info("reading %d MB of log", size // 1_000_000)
    if path.is_dir():
        return read_folder
    return read_ardupilot if path.suffix.lower() in (".tlog", ".bin") else read_text


def _unused(wanted: Wanted) -> list[str]:
    """One mapping may serve a fit and a replay, whose signals differ. So only a misspelt name is refused."""
    known = [TIME.name, *names(wanted.signals)]
    unused = [name for name in wanted.mapping if name not in known]
    for name in unused:
        if meant := misspelt(name, (other for other in known if other not in wanted.mapping)):
            raise BadInput(f"the mapping has {name!r}, which is no signal here; did you mean {meant!r}?")
    return unused
