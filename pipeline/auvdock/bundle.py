"""A bundle: one folder with a saved controller and its C."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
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
        """Whether the C on disk differs from what `generate` would write."""
        generated = controller_files(self.controller, self.fingerprint, self.selftest, self.target)
        return not self.sources().items() <= generated.items()

    def pilot(self) -> HostPilot:
        """Compile and load the bundle's C."""
        return HostPilot(self.controller, self.sources())


def save(
    controller: Controller, folder: Folder, target: str = "host", check: Callable[[Bundle], None] | None = None
) -> Bundle:
    """Write a complete bundle. An earlier bundle in `folder` is replaced; files of the user's beside it stay.

    `check` is first given a scratch copy. If it raises, `folder` is left as it was.
    """
    folder = Path(folder)
    earlier = claim(folder)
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
    files = {MANIFEST: _as_json(manifest), **arrays, **controller_files(controller, fingerprint, selftest, target)}
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise BadInput(f"{folder / foreign[0]} is not part of the bundle there, and would be overwritten")
    if check:
        with tempfile.TemporaryDirectory() as scratch:
            write_together(Path(scratch), files)
            check(Bundle(Path(scratch), controller, fingerprint, selftest, target))
    write_together(folder, files, stale=earlier)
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
    """Write a bundle's C again from its saved controller, tuned for `target` or else as before."""
    bundle = load(folder)
    target = target or bundle.target
    files = controller_files(bundle.controller, bundle.fingerprint, bundle.selftest, target)
    if target != bundle.target:
        files[MANIFEST] = _as_json(_read_manifest(bundle.folder) | {"target": target})
    write_together(bundle.folder, files)
    return Bundle(bundle.folder, bundle.controller, bundle.fingerprint, bundle.selftest, target)


def claim(folder: Folder) -> list[str]:
    """Refuse a folder that is neither new, empty nor a bundle. Returns the files that an earlier bundle owns."""
    folder = Path(folder)
    if nearest := next((path for path in (folder, *folder.parents) if path.exists() and not path.is_dir()), None):
        raise BadInput(f"{nearest} is a file, so a bundle cannot be written there")
    require_writable(folder)
    if not folder.exists() or all(path.name.startswith(".auvdock-") for path in folder.iterdir()):
        return []
    try:
        manifest = _read_manifest(folder)
        name = Path(manifest["controller"]["name"]).name
        return [MANIFEST, "CMakeLists.txt", f"{name}.c", f"{name}.h", *_array_files(manifest).values()]
    except (BadInput, KeyError, TypeError, AttributeError):
        raise BadInput(f"{folder} holds files that are not a bundle of this version; choose another folder") from None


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


def _as_json(manifest: dict[str, Any]) -> str:
    return json.dumps(manifest, indent=1) + "\n"
