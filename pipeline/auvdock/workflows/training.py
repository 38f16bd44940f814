"""From a project to the bundle of one controller."""

from collections.abc import Mapping
from typing import Any

from auvdock import bundle
from auvdock.core.tables import merged
from auvdock.design import method_of
from auvdock.project import ProjectLike, load_project
from auvdock.sizing import design_for, tuning_for


def train(
    kind: str,
    out: bundle.Folder,
    project: ProjectLike = "auv",
    seed: int | None = None,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    replace: bool = False,
) -> bundle.Bundle:
    """Design a controller and write its bundle. `settings` outrank the project's, which outrank the preset's.

    The project's budget chooses any size that they leave open. C in `out` that was edited by hand is overwritten
    only with `replace`.
    """
    project = load_project(project)
    bundle.claim(out, replace)
    changes = merged(project.controllers.get(kind, {}), settings or {})
    controller = design_for(project, method_of(kind), project.seed if seed is None else seed, preset, changes)
    return bundle.save(controller, out, tuning_for(project), replace=replace)
