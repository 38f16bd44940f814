"""Writing a package over an earlier export of it, so that nothing of the user's is lost."""

import json
from collections.abc import Mapping
from pathlib import Path

from auvdock.codegen.digest import digest
from auvdock.core.errors import BadInput
from auvdock.core.files import require_writable
from auvdock.workflows.staging import Changes, swap_in

_DIGESTS = "auvdock-export.json"


def write_package(folder: Path, files: Mapping[str, str], replace: bool) -> None:
    require_writable(folder)
    earlier, wanted = _earlier_digests(folder), {name: digest(text.encode()) for name, text in files.items()}
    changes: Changes = {}
    for name in earlier | wanted:
        path = folder / name
        if path.is_dir():
            raise BadInput(f"{path} is a folder, so it cannot be written")
        edited = path.exists() and digest(path.read_bytes()) not in (earlier.get(name), wanted.get(name))
        if edited and not replace:
            if earlier.get(name) == wanted.get(name):
                continue
            raise BadInput(f"{path} was edited by hand and must change; move it away, or add --replace to lose it")
        changes[path] = files[name].encode() if name in files else None
    swap_in(changes | {folder / _DIGESTS: f"{json.dumps(wanted, indent=1)}\n".encode()})
    for script in (folder / name for name, text in files.items() if text.startswith("#!")):
        script.chmod(script.stat().st_mode | 0o111)  # `colcon build --symlink-install` runs it from here


def _earlier_digests(folder: Path) -> dict[str, str]:
    if not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir()):
        return {}
    try:
        digests = dict(json.loads((folder / _DIGESTS).read_bytes()))
        if not any(Path(name).is_absolute() or ".." in Path(name).parts for name in digests):
            return digests
    except (FileNotFoundError, ValueError, TypeError):
        pass
    raise BadInput(f"{folder} is neither empty nor an earlier export; name the package's own folder, such as src/dock")
