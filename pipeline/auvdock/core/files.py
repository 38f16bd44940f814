"""Where the package's own files are, and how it writes the user's."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from auvdock.core.errors import BadInput


def resource(folder: str) -> Path:
    """`templates` or `firmware_sim`: inside the package in a wheel, else at the top of the checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder


def cache_folder(name: str) -> Path:
    """A folder of files that can be made again. Safe to delete at any time between commands."""
    folder = Path(os.environ.get("AUVDOCK_CACHE") or user_cache_path("auvdock")).expanduser().absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise BadInput(f"{nearest} is not a folder, so nothing can be written there")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise BadInput(f"{nearest} is not writable; choose another folder")


def backup_path(path: Path) -> Path:
    """The first free one of <path>.bak, <path>.bak1 and so on."""
    options = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    return next(option for option in options if not option.exists())


def write_together(folder: Path, files: Mapping[str, str | bytes], stale: Iterable[str] = ()) -> None:
    """Replace all of `files` in `folder` and delete `stale`, or change nothing. Other files stay."""
    if blocked := [name for name in files if (folder / name).is_dir()]:
        raise BadInput(f"{folder / blocked[0]} is a folder, so it cannot be written")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".auvdock-", dir=folder) as staging:
        for name, content in files.items():
            Path(staging, name).write_bytes(content.encode() if isinstance(content, str) else content)

        def move_in() -> None:
            for path in list(Path(staging).iterdir()):
                path.replace(folder / path.name)
            for name in set(stale) - set(files):
                (folder / name).unlink(missing_ok=True)

        try:
            move_in()
        except KeyboardInterrupt:  # half old and half new is worse than either, so finish first
            move_in()
            raise
