"""A task that is too long for one law: the law is designed on a leg of it, and a supervisor strings legs together."""

from collections.abc import Callable
from dataclasses import dataclass

from auvdock.core.controller import LAW, Controller
from auvdock.core.problem import Problem
from auvdock.core.stages import Block, Stage
from auvdock.core.task import Task


@dataclass(frozen=True)
class Mission:
    """A hint. Both take the whole task, which a project may have changed."""

    leg: Callable[[Task], Problem]
    stages: Callable[[Task, Stage], dict[str, Stage]]  # of the whole controller, around a law that was made for the leg


def law_problem(problem: Problem) -> Problem:
    """What a law for this problem is designed on."""
    missions = problem.hints_of(Mission)
    return missions[0].leg(problem.task) if missions else problem


def deployed(problem: Problem, law: Controller) -> Controller:
    """A law that was made for `law_problem`, as a controller of the problem itself."""
    task, missions = problem.task, problem.hints_of(Mission)
    if not missions:
        return law
    return law.but(task=task, observations=task.readings, stages=missions[0].stages(task, law_of(law)))


def law_of(controller: Controller) -> Stage:
    """All the stages of a controller that has no monitor yet, as one."""
    stages = controller.stages
    return stages[LAW] if list(stages) == [LAW] else Block(stages=stages, results=("cmd",))
