"""Docking a torpedo-shaped vehicle: `auv` in the vertical plane, `auv3d` in space."""

from auvdock.codegen.render import render
from auvdock.core.problem import Problem
from auvdock.problems.docking.coefficients import completed
from auvdock.problems.docking.conventions import require_conventions, require_terms_of_the_model
from auvdock.problems.docking.guidance import line_of_sight
from auvdock.problems.docking.propulsion import Propulsion
from auvdock.problems.docking.remus import coefficient_table
from auvdock.problems.docking.schedule import approach_schedule
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.tables import table_plan
from auvdock.problems.docking.task import docking_task, practice
from auvdock.problems.docking.vehicle import require_physical
from auvdock.problems.note import Note

__all__ = ["Docking", "docking_problem", "require_physical", "settings_template"]


def docking_problem(name: str, planar: bool, settings: Docking) -> Problem:
    require_terms_of_the_model(planar, settings.vehicle)
    coefficients, notes = completed(planar, settings.vehicle)
    require_physical(planar, coefficients)
    require_conventions(settings.vehicle, coefficients)
    settings = settings.but(vehicle=coefficients)
    task = docking_task(name, planar, settings)
    kinds = ("pid", "parametric", "dqn", "ddpg", "apg", "cells") if planar else ("pid", "ddpg", "apg", "cells")
    hints: list[object] = [practice(task, settings), line_of_sight(planar, settings), table_plan(task, settings)]
    if planar:
        hints.append(approach_schedule(task, settings))
    if notes or settings.motor.command == "speed":  # a figure that users know, so a wrong unit shows
        notes.append(f"The vehicle's top speed is {Propulsion(settings).speed(task.commands[0].high):.3g} m/s.")
    return Problem(task, kinds, (*hints, *map(Note, notes)))


def settings_template(planar: bool, problem: Problem) -> str:
    context = {"task": problem.task, "settings": Docking(), "coefficients": coefficient_table(planar)}
    return render("project/docking.toml.j2", **context)
