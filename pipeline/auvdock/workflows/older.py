"""What an earlier command left in an output folder stays there, with a note beside it that says so."""

from collections.abc import Iterable
from pathlib import Path

from auvdock.workflows.staging import Changes

SUFFIX = ".OLDER.txt"
_NOTE = """\
The folder {name} is older than the latest output here, and no report or table of that output describes it.
It may have been made for another plant, other limits or other settings. auvdock keeps it, and you may delete it.
"""


def notes(older: Iterable[Path], earlier_notes: Iterable[Path]) -> Changes:
    """A note for each folder that is older, and none for any other."""
    needed = {folder.with_name(folder.name + SUFFIX): _NOTE.format(name=folder.name) for folder in older}
    obsolete: Changes = {path: None for path in earlier_notes if path not in needed and _is_note(path)}
    return obsolete | {path: text.encode() for path, text in needed.items() if not path.exists()}


def _is_note(path: Path) -> bool:
    """One that the user has written in is theirs."""
    text = _NOTE.format(name=path.name.removesuffix(SUFFIX))
    return path.is_file() and path.read_text(encoding="utf-8", errors="replace") == text
