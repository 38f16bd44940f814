"""What a law is designed on, where that is not the task itself, and how it then becomes the task's controller.

A law never reads sensors. Where a task is too long for one law, it gets a leg, and a supervisor strings legs together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from auvdock.core.controller import Controller
from auvdock.core.problem import Problem
from auvdock.core.stages import Stage
from auvdock.core.task import Task
from auvdock.supervision.estimated import without_sensors
from auvdock.supervision.modes import law_of, supervised


@dataclass(frozen=True)
class Mission:
    """A hint. Both take the whole task, which a project may have changed."""

    leg: Callable[[Task], Problem]
    stages: Callable[[Task, Stage], dict[str, Stage]]  # of the whole controller, around a law that was made for the leg


def law_problem(problem: Problem) -> Problem:
    """What a law for this problem is designed on."""
    if missions := problem.hints_of(Mission):
        return missions[0].leg(problem.task)
    return replace(problem, task=without_sensors(problem.task)) if problem.task.sensors else problem


def deployed(problem: Problem, law: Controller) -> Controller:
    """A law that was made for `law_problem`, as a controller of the problem itself."""
    task, missions = problem.task, problem.hints_of(Mission)
    if not missions:
        return supervised(law.but(task=task)) if task.sensors else law
    return law.but(task=task, observations=task.readings, stages=missions[0].stages(task, law_of(law)))
