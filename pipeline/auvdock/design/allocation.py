"""For a plant whose actuators share the work, as an ROV's thrusters do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from auvdock.core.formula import Symbol
from auvdock.core.problem import Problem
from auvdock.core.signal import Actuator


class Allocation(ABC):
    """A hint. A law then chooses forces or the like, the `efforts`, and this turns them into commands."""

    @property
    @abstractmethod
    def efforts(self) -> Sequence[Actuator]: ...

    @abstractmethod
    def commands(self, efforts: Symbol) -> Symbol: ...

    @abstractmethod
    def of(self, commands: Symbol) -> Symbol:
        """The efforts that these commands give."""


class Direct(Allocation):
    """Each command is an effort of its own."""

    def __init__(self, commands: Sequence[Actuator]) -> None:
        self._commands = commands

    @property
    def efforts(self) -> Sequence[Actuator]:
        return self._commands

    def commands(self, efforts: Symbol) -> Symbol:
        return efforts

    def of(self, commands: Symbol) -> Symbol:
        return commands


def allocation_of(problem: Problem) -> Allocation:
    return next((hint for hint in problem.hints if isinstance(hint, Allocation)), Direct(problem.task.commands))
