"""Writing a commented project file, whose every value is the default that the code has."""

from os import PathLike
from pathlib import Path

from auvdock.codegen.render import render
from auvdock.core.errors import BadInput, require_known
from auvdock.problems import BUILT_IN, VEHICLES
from auvdock.problems.docking import docking_problem
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.vehicle import coefficient_table


def init(path: str | PathLike[str] = "auv.toml", problem: str | None = None) -> Path:
    """Write a project for `auv` or `auv3d`, never over a file. Given only one of those names, write <name>.toml."""
    path = Path(path)
    problem = problem or (path.stem if path.stem in BUILT_IN else "auv")
    require_known("vehicle problem", [problem], VEHICLES)
    if path.name and not path.suffix:
        path = path.with_suffix(".toml")
    text = render(
        "project.toml.j2",
        problem=docking_problem(problem),
        settings=Docking(),
        coefficients=coefficient_table(planar=problem == "auv"),
    )
    if path.exists():
        raise BadInput(f"{path} already exists, and init never overwrites; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return path
