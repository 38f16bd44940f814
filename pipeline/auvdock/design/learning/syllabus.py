"""Which runs a learner flies."""

from dataclasses import dataclass
from typing import Self

from auvdock.core.problem import Practice, Problem
from auvdock.core.scenario import Scenario

Mixture = list[tuple[Scenario, float]]  # scenarios, each with its share of the runs


@dataclass(frozen=True)
class Syllabus:
    exam: Scenario  # on which checkpoints are compared
    missions: Mixture  # whole runs: mostly the exam; some with less delay; some in milder scenarios, to stay fast there
    drills: Mixture  # those, and short runs from close to the goal

    @classmethod
    def of(cls, problem: Problem, scenario: str | None) -> Self:
        """For the named scenario, or the hardest. A milder one with a fixed start is never trained on."""
        task = problem.task
        name = scenario or task.hardest
        exam = task.scenario(name)
        earlier = list(task.scenarios.values())[: list(task.scenarios).index(name)]
        milder = [other for other in earlier if any(low < high for low, high in other.start.values())]
        # Without these, a policy learns that prompt commands mean calm water, and takes risks when they are prompt.
        prompter = [(exam.but(delay=delay), 0.15 / exam.delay) for delay in range(exam.delay)]
        missions = [(exam, 0.6), *prompter, *((other, 0.25 / len(milder)) for other in milder)]
        near = [(exam.but(start=practice.scenario.start), 0.3) for practice in problem.hints_of(Practice)]
        return cls(exam, missions, missions + near)
