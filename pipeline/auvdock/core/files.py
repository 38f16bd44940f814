"""Where the package's own files are, and how it reads and writes the user's."""

import os
import re
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from auvdock.core.errors import BadInput

MOST_TOML_BYTES = 100_000


def resource(folder: str) -> Path:
    """`templates` or `firmware_sim`: inside the package in a wheel, else at the top of the checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder


def read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        data = stream.read(MOST_TOML_BYTES + 1)
    if len(data) > MOST_TOML_BYTES:
        raise BadInput(f"it may have {MOST_TOML_BYTES:,} bytes at most")
    if not data.strip():
        raise BadInput("it is empty")
    try:
        text = data.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        # The line, escaped, shows what an editor hides, such as a no-break space.
        place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(place[1]) - 1][:60] if place else ""
        raise BadInput(f"it is not valid TOML: {error}" + (f": {line!a}" if line else "")) from None
    except RecursionError:
        raise BadInput("it is nested too deeply") from None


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
