"""Docking a torpedo-shaped vehicle: `auv` in the vertical plane, `auv3d` in space."""

from dataclasses import replace

from auvdock.codegen.render import render
from auvdock.core.problem import Problem
from auvdock.problems.docking.described import provenance
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.guidance import line_of_sight
from auvdock.problems.docking.remus import coefficient_table
from auvdock.problems.docking.rigging import rigged
from auvdock.problems.docking.schedule import approach_schedule
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.tables import suits_tables, table_plan
from auvdock.problems.docking.task import docking_task, practice
from auvdock.problems.marine.checks import require_physical
from auvdock.problems.note import Note

__all__ = ["Dockable", "Docking", "docking_of", "docking_problem", "require_physical", "settings_template"]


def docking_problem(name: str, planar: bool, settings: Docking) -> Problem:
    problem = docking_of(name, rigged(planar, settings), settings)
    return replace(problem, hints=(*problem.hints, provenance(planar, settings, problem.task.plant)))


def docking_of(name: str, vehicle: Dockable, settings: Docking) -> Problem:
    task, dock = docking_task(name, vehicle, settings), settings.dock
    hints: list[object] = [vehicle, practice(task, vehicle, dock), line_of_sight(vehicle, dock)]
    as_in_the_paper = len(task.commands) == 2
    if as_in_the_paper:
        hints.append(approach_schedule(task, vehicle, dock))
    if suits_tables(vehicle):
        hints.append(table_plan(task, vehicle, dock))
    in_the_plane, tables = ("parametric", "dqn", "mpc") * as_in_the_paper, ("cells",) * suits_tables(vehicle)
    kinds = ("pid", *in_the_plane, "ddpg", "apg", *tables)
    return Problem(task, kinds, (*hints, *map(Note, vehicle.notes)))


def settings_template(planar: bool, problem: Problem) -> str:
    context = {"task": problem.task, "settings": Docking(), "coefficients": coefficient_table(planar)}
    return render("project/docking.toml.j2", **context)
