"""Changing files in several folders at once: all of them, or none."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from auvdock.core.errors import BadInput

Changes = dict[Path, bytes | None]  # a file's new content, or None to delete it


def swap_in(changes: Mapping[Path, bytes | None]) -> None:
    """Write everything aside, and only then rename. An error or an interruption undoes what was done.

    The last file is the first to go and the last to come, so even a power cut never leaves it beside a mixture.
    """
    folders = {path.parent for path in changes}
    created = sorted({at for folder in folders for at in (folder, *folder.parents) if not at.exists()})
    asides: dict[Path, Path] = {}  # one in each folder, since a rename cannot cross file systems
    renames: list[tuple[Path, Path]] = []
    try:
        for path, content in changes.items():
            if path.parent not in asides:
                path.parent.mkdir(parents=True, exist_ok=True)
                asides[path.parent] = Path(tempfile.mkdtemp(prefix=".auvdock-", dir=path.parent))
            old, new = (asides[path.parent] / f"{age}-{path.name}" for age in ("old", "new"))
            if content is not None:
                new.write_bytes(content)
                renames.append((new, path))
            if os.path.lexists(path):
                renames.insert(0, (path, old))
        for source, target in renames:
            path = source if source in changes else target
            source.rename(target)
    except BaseException as error:
        for source, target in reversed(renames):
            if not os.path.lexists(source):
                target.rename(source)
        _remove(asides, created)  # not in a `finally`: if undoing fails, the old files are still in there
        if isinstance(error, OSError):
            raise BadInput(f"{path} could not be written ({error.strerror}), so nothing was changed") from None
        raise
    _remove(asides, [])


def _remove(asides: Mapping[Path, Path], created: list[Path]) -> None:
    for aside in asides.values():
        shutil.rmtree(aside)
    for folder in reversed(created):
        with suppress(OSError):  # it was never made, or someone else has put a file there
            folder.rmdir()
