"""A bundle: one folder with a saved controller and its C."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from auvdock.codegen.controller import SelfTest, controller_files
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.files import require_writable, write_together
from auvdock.core.formula import Formula
from auvdock.core.task import Task
from auvdock.targets.host import HostPilot
from auvdock.targets.probes import make_selftest

FORMAT = 1
MANIFEST = "bundle.json"
_SUFFIXES = {"network": ".onnx", "table": ".cells"}

Folder = str | PathLike[str]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    controller: Controller
    fingerprint: str
    selftest: SelfTest
    target: str  # what its C is tuned for

    @property
    def task(self) -> Task:
        if self.controller.task is None:
            raise BadInput(f"{self.folder} has no problem attached, so it cannot be flown; import it with --project")
        return self.controller.task

    def sources(self) -> dict[str, str]:
        """The header and the source as they are on disk, edits included."""
        paths = [self.folder / f"{self.controller.name}{suffix}" for suffix in (".c", ".h")]
        if missing := [path for path in paths if not path.is_file()]:
            raise BadInput(f"{missing[0]} is missing; `auvdock generate` writes it again")
        return {path.name: path.read_text(encoding="utf-8", errors="replace") for path in paths}

    @property
    def edited(self) -> bool:
        """Whether the C on disk may differ from what was generated."""
        return not self.sources().keys().isdisjoint(_changed(self.folder, _read_manifest(self.folder)))

    def pilot(self) -> HostPilot:
        """Compile and load the bundle's C."""
        return HostPilot(self.controller, self.sources())


def save(
    controller: Controller,
    folder: Folder,
    target: str = "host",
    check: Callable[[Bundle], None] | None = None,
    replace: bool = False,
) -> Bundle:
    """Write a complete bundle. An earlier bundle in `folder` is replaced; files of the user's beside it stay.

    `check` is first given a scratch copy. If it raises, `folder` is left as it was. C that was edited is
    overwritten only with `replace`.
    """
    folder = Path(folder)
    earlier = claim(folder, replace)
    stored = controller.model_dump_json()
    arrays = {
        name + _SUFFIXES[stage.type]: stage.data
        for name, stage in controller.stages.items()
        if not isinstance(stage, Formula)
    }
    selftest = make_selftest(controller)
    saved = {"controller": json.loads(stored), "selftest": selftest.model_dump(mode="json")}
    fingerprint = _fingerprint(saved, arrays)
    manifest = {"auvdock_bundle": FORMAT, "fingerprint": fingerprint, "target": target, **saved}
    files = arrays | _with_manifest(manifest, controller_files(controller, fingerprint, selftest, target))
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise BadInput(f"{folder / foreign[0]} is not part of the bundle there, and would be overwritten")
    if check:
        with tempfile.TemporaryDirectory() as scratch:
            write_together(Path(scratch), files)
            check(Bundle(Path(scratch), controller, fingerprint, selftest, target))
    backups = _backups(folder, files) if earlier and not replace else {}
    write_together(folder, backups | files, stale=earlier)
    return Bundle(folder, controller, fingerprint, selftest, target)


def load(folder: Folder | Bundle) -> Bundle:
    """Open a bundle and check that it is whole. Nothing in it is compiled or run."""
    if isinstance(folder, Bundle):
        return folder
    folder = Path(folder)
    manifest = _read_manifest(folder)
    try:
        arrays = {name: (folder / name).read_bytes() for name in _array_files(manifest).values()}
        if _fingerprint({key: manifest[key] for key in ("controller", "selftest")}, arrays) != manifest["fingerprint"]:
            raise BadInput("its contents do not match its fingerprint")
        for stage, name in _array_files(manifest).items():
            manifest["controller"]["stages"][stage]["data"] = arrays[name]
        if task := manifest["controller"]["task"]:
            task.setdefault("stop", task["hold"])
        controller, selftest = Controller.parse(manifest["controller"]), SelfTest.parse(manifest["selftest"])
        return Bundle(folder, controller, manifest["fingerprint"], selftest, manifest["target"])
    except FileNotFoundError as error:
        raise BadInput(f"the bundle {folder} is damaged: {error.filename} is missing") from None
    except (BadInput, KeyError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, BadInput) else f"{MANIFEST} is incomplete ({error!r})"
        raise BadInput(f"the bundle {folder} is damaged: {cause}") from None


def generate(folder: Folder, target: str | None = None) -> Bundle:
    """Write a bundle's C again from its saved controller, tuned for `target` or else as before.

    A file that was edited is kept beside the new one, with .bak after its name.
    """
    bundle = load(folder)
    target = target or bundle.target
    files = controller_files(bundle.controller, bundle.fingerprint, bundle.selftest, target)
    files = _with_manifest(_read_manifest(bundle.folder) | {"target": target}, files)
    write_together(bundle.folder, _backups(bundle.folder, files) | files)
    return Bundle(bundle.folder, bundle.controller, bundle.fingerprint, bundle.selftest, target)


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
        manifest = _read_manifest(folder)
        owned = [MANIFEST, *_generated_files(manifest), *_array_files(manifest).values()]
    except (BadInput, KeyError, TypeError, AttributeError):
        raise BadInput(f"{folder} holds files that are not a bundle of this version; choose another folder") from None
    if not replace and "digests" in manifest and (edited := _changed(folder, manifest)):
        raise BadInput(f"{folder / edited[0]} was edited by hand; choose another folder, or add --replace to lose that")
    return owned


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["auvdock_bundle"]
    except NotADirectoryError:
        raise BadInput(f"{folder} is not a bundle: a bundle is the folder that holds {MANIFEST}") from None
    except FileNotFoundError:
        inside = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
        hint = f"; name one of the bundles in it, such as {inside[0]}" if inside else ""
        cause = f"it has no {MANIFEST}{hint}" if folder.exists() else "there is no such folder"
        raise BadInput(f"{folder} is not a bundle: {cause}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(f"the bundle {folder} is damaged: {MANIFEST} is not a bundle's JSON") from None
    if version != FORMAT:
        raise BadInput(f"the bundle {folder} has format {version!r}, and this auvdock reads {FORMAT}; upgrade auvdock")
    return dict(manifest)


def _array_files(manifest: dict[str, Any]) -> dict[str, str]:
    """The file of each stage that has one."""
    stages = manifest["controller"]["stages"].items()
    return {name: Path(name).name + _SUFFIXES[stage["type"]] for name, stage in stages if stage["type"] in _SUFFIXES}


def _fingerprint(saved: dict[str, Any], arrays: dict[str, bytes]) -> str:
    return hashlib.sha256(json.dumps(saved).encode() + b"".join(arrays.values())).hexdigest()[:16]


def _with_manifest(manifest: dict[str, Any], generated: dict[str, str]) -> dict[str, str | bytes]:
    digests = {name: _digest(text.encode()) for name, text in generated.items()}
    return {MANIFEST: json.dumps(manifest | {"digests": digests}, indent=1) + "\n", **generated}


def _generated_files(manifest: dict[str, Any]) -> list[str]:
    name = Path(manifest["controller"]["name"]).name
    return [f"{name}.c", f"{name}.h", "CMakeLists.txt"]


def _changed(folder: Path, manifest: dict[str, Any]) -> list[str]:
    """The generated files that are not known to be as they were written. Format 1 kept no digests."""
    present = [name for name in _generated_files(manifest) if (folder / name).is_file()]
    return [name for name in present if _digest((folder / name).read_bytes()) != manifest.get("digests", {}).get(name)]


def _backups(folder: Path, replacements: dict[str, str | bytes]) -> dict[str, str | bytes]:
    """Copies, under free names, of the files that may hold edits and are about to go."""
    backups: dict[str, str | bytes] = {}
    for name in _changed(folder, _read_manifest(folder)):
        content = (folder / name).read_bytes()
        if content.decode(errors="replace") != replacements.get(name):
            options = (f"{name}.bak{number or ''}" for number in count())
            backups[next(option for option in options if not (folder / option).exists())] = content
    return backups


def _digest(content: bytes) -> str:
    """A checkout with other line endings is not an edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
