"""A bundle: one folder with a saved controller and its C."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from auvdock.bundle.folder import Folder, backups, changed, claim, replacing
from auvdock.bundle.manifest import (
    FORMAT,
    MANIFEST,
    SUFFIXES,
    array_files,
    fingerprint_of,
    read_manifest,
    with_manifest,
)
from auvdock.bundle.migration import from_format_1
from auvdock.codegen.controller import SelfTest, controller_files
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.files import write_together
from auvdock.core.stages import Network, Table, walk
from auvdock.core.task import Task
from auvdock.core.tunable import checked_values
from auvdock.supervision import supervised
from auvdock.targets.host import HostPilot
from auvdock.targets.probes import make_selftest

__all__ = ["MANIFEST", "Bundle", "Folder", "claim", "generate", "load", "save"]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    controller: Controller
    fingerprint: str
    selftest: SelfTest
    target: str  # what its C is tuned for
    format: int = FORMAT
    parameters: dict[str, float] = field(default_factory=dict)  # that its C is flown with, in place of the design's

    def tuned(self, parameters: Mapping[str, float] | None) -> Self:
        """The same bundle, to be flown with these values too. Nothing on disk changes."""
        given = checked_values(self.controller.name, self.controller.tunables, parameters or {})
        return replace(self, parameters=self.parameters | given)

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
        return {path.name: path.read_text(encoding="utf-8-sig", errors="replace") for path in paths}

    @property
    def edited(self) -> bool:
        """Whether the C on disk may differ from what was generated."""
        return not self.sources().keys().isdisjoint(changed(self.folder, read_manifest(self.folder)))

    def pilot(self) -> HostPilot:
        """Compile and load the bundle's C."""
        return HostPilot(self.controller, self.sources(), parameters=self.parameters)


def save(
    controller: Controller,
    folder: Folder,
    target: str = "host",
    check: Callable[[Bundle], None] | None = None,
    replace: bool = False,
) -> Bundle:
    """Write a complete bundle, with a monitor and a supervisor around the law of a controller that has a task.

    An earlier bundle in `folder` is replaced; files of the user's beside it stay. `check` is first given a
    scratch copy. If it raises, `folder` is left as it was. C that was edited is overwritten only with `replace`.
    """
    folder = Path(folder)
    claim(folder, replace)
    controller = supervised(controller)
    arrays = {
        path[-1] + SUFFIXES[stage.type]: stage.data
        for path, stage in walk(controller.stages)
        if isinstance(stage, Network | Table)
    }
    selftest = make_selftest(controller)
    saved = {"controller": json.loads(controller.model_dump_json()), "selftest": selftest.model_dump(mode="json")}
    fingerprint = fingerprint_of(saved, arrays)
    manifest = {"auvdock_bundle": FORMAT, "fingerprint": fingerprint, "target": target, **saved}
    files = arrays | with_manifest(manifest, controller_files(controller, fingerprint, selftest, target))
    changes = replacing(folder, files, replace)
    if check:
        with tempfile.TemporaryDirectory() as scratch:
            write_together(Path(scratch), files)
            check(Bundle(Path(scratch), controller, fingerprint, selftest, target))
    write_together(folder, {name: content for name, content in changes.items() if content is not None}, stale=changes)
    return Bundle(folder, controller, fingerprint, selftest, target)


def load(folder: Folder | Bundle) -> Bundle:
    """Open a bundle and check that it is whole. Nothing in it is compiled or run."""
    if isinstance(folder, Bundle):
        return folder
    folder = Path(folder)
    manifest = read_manifest(folder)
    try:
        arrays = {name: (folder / name).read_bytes() for name in array_files(manifest)}
        if fingerprint_of(manifest, arrays) != manifest["fingerprint"]:
            raise BadInput("its contents do not match its fingerprint")
        for name, stage in array_files(manifest).items():
            stage["data"] = arrays[name]
        version, stored = manifest["auvdock_bundle"], manifest["controller"]
        controller = from_format_1(stored) if version == 1 else Controller.parse(stored)
        selftest = SelfTest.parse(manifest["selftest"])
        return Bundle(folder, controller, manifest["fingerprint"], selftest, manifest["target"], version)
    except FileNotFoundError as error:
        raise BadInput(f"the bundle {folder} is damaged: {error.filename} is missing") from None
    except (BadInput, KeyError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, BadInput) else f"{MANIFEST} is incomplete ({error!r})"
        raise BadInput(f"the bundle {folder} is damaged: {cause}") from None


def generate(folder: Folder, target: str | None = None) -> Bundle:
    """Write a bundle's C again from its saved controller, tuned for `target` or else as before.

    A file that may have been edited is kept beside the new one, with .bak after its name. A bundle of an earlier
    format is saved again in today's, which gives it the monitor and the supervisor.
    """
    bundle = load(folder)
    target = target or bundle.target
    if bundle.format < FORMAT:
        return save(bundle.controller, bundle.folder, target)
    generated = controller_files(bundle.controller, bundle.fingerprint, bundle.selftest, target)
    files = with_manifest(read_manifest(bundle.folder) | {"target": target}, generated)
    write_together(bundle.folder, backups(bundle.folder, files) | files)
    return Bundle(bundle.folder, bundle.controller, bundle.fingerprint, bundle.selftest, target)
