"""Docking a torpedo-shaped vehicle: `auv` in the vertical plane, `auv3d` in space."""

from auvdock.codegen.render import render
from auvdock.core.problem import Problem
from auvdock.problems.docking.guidance import line_of_sight
from auvdock.problems.docking.schedule import approach_schedule
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.tables import table_plan
from auvdock.problems.docking.task import docking_task, practice
from auvdock.problems.docking.vehicle import coefficient_table, require_physical

__all__ = ["Docking", "docking_problem", "require_physical", "settings_template"]


def docking_problem(name: str, planar: bool, settings: Docking) -> Problem:
    task = docking_task(name, planar, settings)
    kinds = ("pid", "parametric", "dqn", "ddpg", "apg", "cells") if planar else ("pid", "ddpg", "apg", "cells")
    hints: list[object] = [practice(task, settings), line_of_sight(planar, settings), table_plan(task, settings)]
    if planar:
        hints.append(approach_schedule(task, settings))
    return Problem(task, kinds, tuple(hints))


def settings_template(planar: bool, problem: Problem) -> str:
    context = {"task": problem.task, "settings": Docking(), "coefficients": coefficient_table(planar)}
    return render("project/docking.toml.j2", **context)
