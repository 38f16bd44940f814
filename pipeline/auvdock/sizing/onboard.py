"""Where a project's controllers are checked, and what they are held to there."""

from dataclasses import dataclass
from typing import Self

from auvdock.assess.verify import require_tools
from auvdock.core.budget import Budget
from auvdock.core.errors import BadInput
from auvdock.project import Project
from auvdock.targets.emulated import missing_tools

_USUAL_TARGET = "cortex-m4f"


@dataclass(frozen=True)
class Onboard:
    targets: list[str]  # that the budget is for. The host is one only if there is no other.
    budget: Budget
    missing: str | None  # what to install, if the usual target had to be left out

    @classmethod
    def of(cls, project: Project) -> Self:
        """A target that is named is a must. Whatever else is asked, a step must fit its period."""
        require_tools(list(project.targets))
        missing = None if project.targets else missing_tools(_USUAL_TARGET)
        targets = _emulated(project) if project.targets or missing else [_USUAL_TARGET]
        if project.budget.instructions and not targets:
            remedy = missing or "add one to targets"
            raise BadInput(f"budget.instructions can be counted only on an emulated processor: {remedy}")
        budget = project.budget.but(deadline=project.budget.deadline or project.problem.task.period)
        return cls(targets or ["host"], budget, missing)


def tuning_for(project: Project) -> str:
    return next(iter(_emulated(project)), "host")


def _emulated(project: Project) -> list[str]:
    return [target for target in dict.fromkeys(project.targets) if target != "host"]
