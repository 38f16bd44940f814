"""Files that can be made again, kept within a limit. The least recently used go first.

A process lists the entries that it uses, and holds a lock on that list while it lives. As it ends, it adds their sizes
to a running total, and only when that passes the limit is the whole cache measured and pruned.
"""

import atexit
import hashlib
import math
import os
import re
import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from platformdirs import user_cache_path

from auvdock.core.errors import BadInput

Kind = Literal["builds", "checkpoints", "minimum-time", "templates"]

DEFAULT_MEGABYTES = 1000
_PRUNED_TO = 0.8  # of the limit, so that the next commands need not measure it again
_LEAST_BYTES = 4096  # that a file or a folder takes
_LONGEST_WAIT = 30  # seconds, for another process to prune
_OURS = re.compile(r"([0-9a-f]{32}|__jinja2_[0-9a-f]{40})(\.\w+)*")  # the folder may hold a user's own files too
_BOOKS = "auvdock-usage"  # the folder of the lists, the total and their lock


def cache_entry(kind: Kind, key: str | bytes) -> Path:
    """The folder for whatever follows from `key`. It stays at least until this process ends."""
    root = Path(os.environ.get("AUVDOCK_CACHE") or user_cache_path("auvdock")).expanduser().absolute()
    name, limit = f"{kind}/{hashlib.sha256(key.encode() if isinstance(key, str) else key).hexdigest()[:32]}", _limit()
    with suppress(OSError, sqlite3.Error):  # a cache that cannot be written is still read, and nothing prunes it
        (root / _BOOKS).mkdir(parents=True, exist_ok=True)
        with closing(_lock(root / _BOOKS / "lock")), _own_list(root, limit, os.getpid()).open("a") as used:
            print(name, file=used)
        os.utime(root / name)
    (root / name).mkdir(parents=True, exist_ok=True)
    return root / name


def _limit() -> float:
    given = os.environ.get("AUVDOCK_CACHE_MB") or str(DEFAULT_MEGABYTES)
    with suppress(ValueError):
        if float(given) >= 0:
            return 1e6 * float(given)
    raise BadInput(f"AUVDOCK_CACHE_MB must be a number of megabytes, such as {DEFAULT_MEGABYTES}, not {given!r}")


def _lock(path: Path, wait: float = _LONGEST_WAIT) -> sqlite3.Connection:
    """Held until it is closed or the process dies. SQLite's are the standard library's only portable file locks."""
    with ExitStack() as unless_locked:
        connection = unless_locked.enter_context(closing(sqlite3.connect(path, wait, check_same_thread=False)))
        connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        unless_locked.pop_all()
    return connection


@cache
def _own_list(root: Path, limit: float, process: int) -> Path:
    path = root / _BOOKS / f"{process}-{os.urandom(8).hex()}.used"
    alive = _lock(path.with_suffix(".alive"))

    @atexit.register
    def finish() -> None:
        with suppress(OSError, sqlite3.Error):
            if os.getpid() == process and path.exists():
                alive.close()
                with closing(_lock(root / _BOOKS / "lock")):
                    _keep_within(root, limit)

    return path


def _keep_within(root: Path, limit: float) -> None:
    """The lists of processes that were killed are closed here too."""
    needed, total_path = set[Path](), root / _BOOKS / "total"
    try:
        total = float(total_path.read_text())
    except (OSError, ValueError):
        total = math.inf
    for path in (root / _BOOKS).glob("*.used"):
        entries = {root / name for name in path.read_text().split()}
        try:
            _lock(path.with_suffix(".alive"), wait=0).close()
        except sqlite3.OperationalError:
            needed |= entries
        else:
            total += sum(map(_size, entries))  # too much, if they were there before
            path.unlink()
            path.with_suffix(".alive").unlink()
    total_path.write_text(str(_prune(root, limit, needed) if total > limit else total))


def _prune(root: Path, limit: float, needed: set[Path]) -> float:
    """Returns the bytes that are left."""
    entries = [path for kind in get_args(Kind) for path in (root / kind).glob("*") if _OURS.fullmatch(path.name)]
    sizes = {path: _size(path) for path in entries}
    total = sum(sizes.values())
    for path in sorted(sizes.keys() - needed, key=os.path.getmtime):
        if total <= _PRUNED_TO * limit:
            break
        with suppress(OSError):
            if path.is_dir():  # renamed first, or an interruption could leave half an entry in use
                shutil.rmtree(path.rename(path.with_suffix(f".{os.urandom(8).hex()}")))
            else:
                path.unlink()
            total -= sizes[path]
    return total


def _size(path: Path) -> int:
    try:
        return max(path.lstat().st_size, _LEAST_BYTES) + (sum(map(_size, path.iterdir())) if path.is_dir() else 0)
    except OSError:  # gone, as a running build's scratch files soon are
        return 0
