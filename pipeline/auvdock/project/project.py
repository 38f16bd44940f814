"""What `run` and `train` work from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from auvdock.core.budget import Budget
from auvdock.core.outside import Outside
from auvdock.core.problem import Problem
from auvdock.logs import LogMapping
from auvdock.problems.note import Note
from auvdock.project.fit_summary import FitSummary


@dataclass(frozen=True)
class Project:
    title: str  # free text, shown in the report
    problem: Problem
    controllers: Mapping[str, Mapping[str, Any]]  # the kinds to make, in order, and the changes to their settings
    seed: int = 0
    targets: tuple[str, ...] = ()  # if empty, the host, and the Cortex-M4F when its toolchain is there
    budget: Budget = field(default_factory=Budget)
    log: LogMapping = field(default_factory=dict)  # the user's own columns, for `fit` and `replay`
    simulator: Outside | None = None  # the user's own, in which `run` judges the controllers too
    fit: FitSummary | None = None  # of the fit that made it

    @property
    def notes(self) -> list[str]:
        """What the user should know before trusting a verdict."""
        task, notes = self.problem.task, [note.text for note in self.problem.hints_of(Note)]
        if task.hardest not in task.required:
            notes.append(f"Controllers are designed for {task.hardest}, but `required` asks nothing of them there.")
        return notes

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """The problem's own controllers, with default settings."""
        return cls(problem.task.name, problem, {kind: {} for kind in problem.kinds})
