"""Writing a commented project file, whose every value is the default that the code has."""

import os
from os import PathLike
from pathlib import Path

from auvdock.codegen.render import render
from auvdock.core.errors import BadInput
from auvdock.core.files import write_together
from auvdock.problems import PROBLEMS, registered


def init(path: str | PathLike[str] = "auv.toml", problem: str | None = None) -> Path:
    """Write a project, whole or not at all, and never over a file. Given only a problem's name, write <name>.toml."""
    path = Path(path)
    registration = registered(problem or (path.stem if path.stem in PROBLEMS else "auv"))
    if path.name and not path.suffix:
        path = path.with_suffix(".toml")
    if os.path.lexists(path):
        raise BadInput(f"{path} already exists, and init never overwrites; choose another name")
    default = registration.problem({})
    settings = registration.template(default) if registration.template else ""
    text = render("project/file.toml.j2", name=registration.name, problem=default, settings=settings.strip())
    write_together(path.parent, {path.name: text})
    return path
