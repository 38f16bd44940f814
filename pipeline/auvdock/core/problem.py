"""A task, with what its author knows about solving it."""

from dataclasses import dataclass
from typing import TypeVar

from auvdock.core.formula import Formula
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task

Hint = TypeVar("Hint")


@dataclass(frozen=True)
class Problem:
    """`hints` hold the structure that a design method cannot guess, such as the loops of a PID. Each finds its own."""

    task: Task
    kinds: tuple[str, ...] = ("apg", "cells")  # the controllers that `run` makes by default
    hints: tuple[object, ...] = ()

    def hints_of(self, kind: type[Hint]) -> list[Hint]:
        return [hint for hint in self.hints if isinstance(hint, kind)]


@dataclass(frozen=True)
class Practice:
    """A hint for the learners."""

    scenario: Scenario  # starts close to the goal, from which even a poor policy sees a reward
    changes: tuple[float, ...]  # by how much one action of DQN moves each command
    published: "Published | None" = None


@dataclass(frozen=True)
class Published:
    """How a paper trained on this task, for the learners' `paper` preset."""

    scenario: Scenario
    ranges: tuple[tuple[float, float], ...]  # that normalise the observations
    reward: Formula  # (x, obs, cmd, docked, failed) to reward
