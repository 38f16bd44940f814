"""Which folders a bundle may be written to, so that nothing of the user's is lost."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from auvdock.bundle.manifest import MANIFEST, Manifest, array_files, generated_files, read_manifest
from auvdock.codegen.digest import digest
from auvdock.core.errors import BadInput
from auvdock.core.files import backup_path, require_writable

Folder = str | PathLike[str]


def claim(folder: Folder, replace: bool = False) -> list[str]:
    """Refuse a folder that is neither new, empty nor a bundle, and unless `replace` a bundle whose C was edited.

    Returns the files that an earlier bundle owns.
    """
    folder = Path(folder)
    if nearest := next((path for path in (folder, *folder.parents) if path.exists() and not path.is_dir()), None):
        raise BadInput(f"{nearest} is a file, so a bundle cannot be written there")
    require_writable(folder)
    if not folder.exists() or all(path.name.startswith(".auvdock-") for path in folder.iterdir()):
        return []
    try:
        manifest = read_manifest(folder)
        owned = [MANIFEST, *generated_files(manifest), *array_files(manifest)]
    except (BadInput, KeyError, TypeError, AttributeError):
        raise BadInput(f"{folder} holds files that are not a bundle of this version; choose another folder") from None
    if not replace and "digests" in manifest and (edited := changed(folder, manifest)):
        raise BadInput(f"{folder / edited[0]} was edited by hand; choose another folder, or add --replace to lose that")
    return owned


def changed(folder: Path, manifest: Manifest) -> list[str]:
    """The generated files that are not known to be as they were written. Format 1 kept no digests."""
    present = [name for name in generated_files(manifest) if (folder / name).is_file()]
    return [name for name in present if digest((folder / name).read_bytes()) != manifest.get("digests", {}).get(name)]


def replacing(folder: Path, files: Mapping[str, bytes], replace: bool) -> dict[str, bytes | None]:
    """All that changes when a bundle of these files is put in `folder`: each file's content, or None if it goes."""
    earlier = claim(folder, replace)
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise BadInput(f"{folder / foreign[0]} is not part of the bundle there, and would be overwritten")
    kept = backups(folder, files) if earlier and not replace else {}
    return {**dict.fromkeys(earlier), **kept, **files}


def backups(folder: Path, replacements: Mapping[str, bytes]) -> dict[str, bytes]:
    """Copies, under free names, of the files that may hold edits and are about to go."""
    contents = {name: (folder / name).read_bytes() for name in changed(folder, read_manifest(folder))}
    return {backup_path(folder / name).name: old for name, old in contents.items() if old != replacements.get(name)}
