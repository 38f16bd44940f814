"""A task, with what its author knows about solving it."""

from dataclasses import dataclass
from typing import TypeVar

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
