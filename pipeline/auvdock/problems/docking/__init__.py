"""Docking a torpedo-shaped vehicle: `auv` in the vertical plane, `auv3d` in space."""

from auvdock.core.problem import Problem
from auvdock.problems.docking.guidance import line_of_sight
from auvdock.problems.docking.schedule import approach_schedule
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.tables import table_plan
from auvdock.problems.docking.task import docking_task, practice


def docking_problem(name: str, settings: Docking | None = None) -> Problem:
    settings, planar = settings or Docking(), name == "auv"
    task = docking_task(name, planar, settings)
    kinds = ("pid", "parametric", "dqn", "ddpg", "apg", "cells") if planar else ("pid", "ddpg", "apg", "cells")
    hints: list[object] = [practice(task, settings), line_of_sight(planar, settings), table_plan(task, settings)]
    if planar:
        hints.append(approach_schedule(task, settings))
    return Problem(task, kinds, tuple(hints))
