"""A project: a problem, the controllers to make for it, and where they must fit."""

from os import PathLike
from pathlib import Path

from auvdock.core.errors import BadInput, unknown
from auvdock.core.problem import Problem
from auvdock.core.task import Task
from auvdock.problems import PROBLEMS, built_in
from auvdock.project.file import read_project
from auvdock.project.project import Project
from auvdock.project.soundness import require_sound
from auvdock.project.template import init

__all__ = ["Project", "ProjectLike", "init", "load_project"]

ProjectLike = str | PathLike[str] | Task | Problem | Project


def load_project(project: ProjectLike) -> Project:
    """A registered problem by name, a TOML file, or one's own task. Whatever can be refused early is refused here."""
    if isinstance(project, Project):
        return require_sound(project)
    if isinstance(project, Task | Problem):
        return require_sound(Project.of(project if isinstance(project, Problem) else Problem(project)))
    if isinstance(project, str) and project in PROBLEMS:
        return Project.of(built_in(project))
    path = Path(project)
    if path.is_dir():
        raise BadInput(f"{path} is a folder; a project is a TOML file or one of: {', '.join(PROBLEMS)}")
    if path.exists():
        return read_project(path)
    if path.suffix or len(path.parts) > 1:
        raise BadInput(f"{path} does not exist; `auvdock init` writes a project file")
    raise unknown("project", str(project), [*PROBLEMS, *sorted(map(str, Path().glob("*.toml")))])
