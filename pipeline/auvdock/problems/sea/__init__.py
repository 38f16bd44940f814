"""The whole mission, `auv_sea`: from raw sensors far away into a funnel, with abort and retry."""

from auvdock.core.problem import Problem
from auvdock.problems.docking import docking_problem
from auvdock.problems.note import Note
from auvdock.problems.sea.settings import Sea
from auvdock.problems.sea.task import mission_task

__all__ = ["Sea", "sea_problem"]


def sea_problem(name: str, settings: Sea) -> Problem:
    docking = docking_problem(name, False, settings.of_the_vehicle)
    return Problem(mission_task(name, docking.task, settings), ("pid", "apg"), (*docking.hints_of(Note),))
