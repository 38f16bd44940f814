"""Every problem that has a name: the built-in ones, and those that a user's program adds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from auvdock.core.controller import require_identifier
from auvdock.core.errors import BadInput, require_known
from auvdock.core.problem import Problem
from auvdock.core.record import Record
from auvdock.core.task import Task


@dataclass(frozen=True)
class Registration:
    name: str
    build: Callable[..., Problem | Task]
    settings: type[Record] | None
    based_on: Mapping[str, str]
    check: Callable[[Mapping[str, float]], None] | None
    template: Callable[[Problem], str] | None

    @property
    def keys(self) -> list[str]:
        """What a project file may say of this problem, beyond what it may say of any."""
        return list(self.settings.model_fields) if self.settings else []

    def problem(self, given: Mapping[str, Any]) -> Problem:
        require_known(f"setting of {self.name}:", given, self.keys)
        built = self.build(self.settings.parse(dict(given))) if self.settings else self.build()
        if not isinstance(built, Problem | Task):
            raise BadInput(f"the builder of {self.name} must return a Task or a Problem, not {type(built).__name__}")
        problem = built if isinstance(built, Problem) else Problem(built)
        require_known("scenario in based_on:", [*self.based_on, *self.based_on.values()], problem.task.scenarios)
        return problem


PROBLEMS: dict[str, Registration] = {}
_listeners: list[Callable[[str], None]] = []


def register_problem(
    name: str,
    build: Callable[..., Problem | Task],
    settings: type[Record] | None = None,
    *,
    based_on: Mapping[str, str] | None = None,
    check: Callable[[Mapping[str, float]], None] | None = None,
    template: Callable[[Problem], str] | None = None,
) -> None:
    """Make `name` a project, a value of `problem` in a project file, and the environment `auvdock/<name>-v0`.

    `build` takes an instance of `settings`, whose fields a project file fills, or nothing if there are no settings.
    `based_on` names, for a scenario, the one that it extends, so that a project's changes to that one reach it.
    `check` gets the plant's parameters at the ends of each scenario's ranges, and may raise `BadInput`.
    `template` gives the lines of TOML that `init` writes for the settings.
    """
    require_identifier(name)
    if name in PROBLEMS:
        raise BadInput(f"a problem called {name!r} is already registered")
    if settings is not None and not (isinstance(settings, type) and issubclass(settings, Record)):
        raise BadInput(f"the settings of {name} must be a subclass of auvdock.Record")
    PROBLEMS[name] = Registration(name, build, settings, based_on or {}, check, template)
    for listener in _listeners:
        listener(name)


def registered(name: str) -> Registration:
    require_known("problem", [name], PROBLEMS)
    return PROBLEMS[name]


def for_each_problem(listener: Callable[[str], None]) -> None:
    """Call `listener` with the name of every problem, whether it is registered already or later."""
    _listeners.append(listener)
    for name in PROBLEMS:
        listener(name)
