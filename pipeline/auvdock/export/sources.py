"""The C that is exported: a bundle's or a plant's as it is on disk, edits included."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from auvdock.bundle import MANIFEST, Bundle, load
from auvdock.codegen.digest import without_digest
from auvdock.codegen.plant import plant_files
from auvdock.core.errors import BadInput
from auvdock.core.task import Task
from auvdock.problems import PROBLEMS, built_in
from auvdock.targets import toolchain

_PLANT_HEADER = "_plant.h"


def checked_sources(bundle: Bundle) -> dict[str, str]:
    bundle.pilot()  # refuses C that does not compile, or that has other sizes than the saved controller
    return bundle.sources()


def is_plant(folder: Path) -> bool:
    return not (folder / MANIFEST).exists() and any(folder.glob(f"*{_PLANT_HEADER}"))


def read_plant(folder: Path) -> tuple[Task, dict[str, str]]:
    """The C in <problem>/plant/, and the task that it is the plant of, with the C's own nominal values."""
    headers = sorted(folder.glob(f"*{_PLANT_HEADER}"))
    if len(headers) > 1:
        raise BadInput(f"{folder} holds more than one plant: {headers[0].name} and {headers[1].name}")
    paths = (headers[0], headers[0].with_suffix(".c"))
    if not paths[1].is_file():
        raise BadInput(f"{paths[1]} is missing; export a bundle of this problem with --plant instead")
    sources = {path.name: path.read_text(encoding="utf-8-sig", errors="replace") for path in paths}
    name, fitting = headers[0].name.removesuffix(_PLANT_HEADER), []
    for task in _tasks_called(name, folder):
        files = plant_files(task)
        if all(without_digest(files[file]) == without_digest(text) for file, text in sources.items()):
            return task, sources
        if _defines(files[headers[0].name]) == _defines(sources[headers[0].name]):
            fitting.append(task)
    if not fitting:
        raise BadInput(f"no bundle beside {folder} has this plant's task; export such a bundle with --plant instead")
    return _with_nominal_values(fitting[0], sources), sources


def _tasks_called(name: str, folder: Path) -> Iterator[Task]:
    """A plant's folder has no task of its own, but `run` writes it beside bundles that do."""
    for manifest in sorted(folder.resolve().parent.glob(f"*/{MANIFEST}")):
        with suppress(BadInput):
            if (task := load(manifest.parent).task).name == name:
                yield task
    if name in PROBLEMS:
        yield built_in(name).task


def _defines(header: str) -> list[str]:
    """The step, and each index with its unit and limits, wherever its comment is broken into lines."""
    return [line for line in re.sub(r"\n +\* ", " ", header).splitlines() if line.startswith("#define")]


def _with_nominal_values(task: Task, sources: dict[str, str]) -> Task:
    parameters, array = task.plant.parameters, f"{task.name}_plant_nominal"
    _, library = toolchain.load(sources, f"extern const double {array}[{max(1, len(parameters))}];")
    edited = [at.but(value=value) for at, value in zip(parameters, getattr(library, array), strict=False)]
    return task.but(plant=task.plant.but(parameters=edited))
