"""The registry of design methods. Each takes a problem to a controller, and has the same three parts:

`Settings`, a record with good defaults; `PRESETS`, named changes to them; and `design(problem, settings, seed)`.
It may also have `check(problem, settings)`, which refuses early what its `Settings` cannot judge alone.

One that a budget can shape has `sizes(problem, settings, stated)`, and `sketch(problem, settings)`, which quickly gives
a controller that costs what the designed one will.
"""

from __future__ import annotations  # so that the command line's help can list the kinds without loading CasADi

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from auvdock.core.errors import BadInput, require_known
from auvdock.core.tables import merged

if TYPE_CHECKING:
    from auvdock.core.controller import Controller
    from auvdock.core.problem import Problem
    from auvdock.core.record import Record

PRESETS = ("default", "quick", "paper")
Changes = Mapping[str, Any]


@dataclass(frozen=True)
class Defaults:
    """A hint: the settings that suit this problem, in place of a method's own. Presets and users outrank them."""

    kind: str
    changes: Changes


@dataclass(frozen=True)
class Method:
    """A worker process is handed this, and not its name, since it knows nothing of what its parent registered."""

    kind: str
    slowness: int = 0  # `run` starts the slowest first
    needs_torch: bool = False
    own_parts: SimpleNamespace | None = None  # of a method from outside; ours are modules, imported on demand

    @property
    def parts(self) -> Any:
        return self.own_parts or import_module(f"{__name__}.{self.kind}")

    def settings(
        self, preset: str = "default", changes: Changes | None = None, hints: Sequence[Defaults] = ()
    ) -> Record:
        require_known("preset", [preset], PRESETS)
        suited = {key: value for hint in hints if hint.kind == self.kind for key, value in hint.changes.items()}
        return self.parts.Settings.parse(merged(suited, {**self.parts.PRESETS.get(preset, {}), **(changes or {})}))

    def check(self, problem: Problem, changes: Changes) -> None:
        if changes or not self.needs_torch:  # a learner's defaults are not worth importing torch for
            settings = self.settings(changes=changes)
            if check := getattr(self.parts, "check", None):
                from auvdock.supervision.mission import law_problem

                check(law_problem(problem), settings)

    def sizes(self, problem: Problem, preset: str, changes: Changes) -> Mapping[str, Changes]:
        """Further changes that give each size, from the smallest to the usual one. Empty if the size was stated."""
        from auvdock.supervision.mission import law_problem

        settings = self.settings(preset, changes, problem.hints_of(Defaults))
        stated = {*self.parts.PRESETS.get(preset, {}), *changes}
        return self.parts.sizes(law_problem(problem), settings, stated) if hasattr(self.parts, "sizes") else {}

    def sketch(self, problem: Problem, preset: str, changes: Changes) -> Controller:
        from auvdock.supervision.mission import deployed, law_problem

        settings = self.settings(preset, changes, problem.hints_of(Defaults))
        return deployed(problem, self.parts.sketch(law_problem(problem), settings))

    def design(self, problem: Problem, seed: int, preset: str, changes: Changes | None) -> Controller:
        from auvdock.supervision.mission import deployed, law_problem

        if not 0 <= seed < 2**31:
            raise BadInput(f"the seed must be from 0 to {2**31 - 1}, not {seed}")
        settings = self.settings(preset, changes, problem.hints_of(Defaults))
        controller: Controller = self.parts.design(law_problem(problem), settings, seed)
        if getattr(controller, "name", None) != f"{problem.task.name}_{self.kind}":
            raise BadInput(f"the method {self.kind} must return Controller.for_task(problem.task, {self.kind!r}, ...)")
        origin = {"seed": seed, "settings": settings.model_dump(mode="json"), **controller.origin}
        return deployed(problem, controller.but(origin=origin))


_BUILT_IN = (
    Method("pid", slowness=2),
    Method("parametric", slowness=1),
    Method("dqn", slowness=4, needs_torch=True),
    Method("ddpg", slowness=5, needs_torch=True),
    Method("apg", slowness=6, needs_torch=True),
    Method("mpc", slowness=3),
    Method("cells", slowness=3),
)
METHODS = {method.kind: method for method in _BUILT_IN}


def register_method(
    kind: str,
    design: Callable[[Problem, Any, int], Controller],
    settings: type[Record] | None = None,
    presets: Mapping[str, Changes] | None = None,
    check: Callable[[Problem, Any], object] | None = None,
) -> None:
    """Make `kind` known to projects, `run`, `train` and `train_seeds`. Registering it again replaces it."""
    from auvdock.core.record import Record

    if not re.fullmatch("[a-z][a-z0-9_]*", kind):
        raise BadInput(f"a kind is part of a C name, so {kind!r} needs a lower-case letter, then those, digits or _")
    if kind == "plant" or METHODS.get(kind) in _BUILT_IN:
        raise BadInput(f"the name {kind!r} is taken; choose another for your method")
    if settings and not issubclass(settings, Record):
        raise BadInput(f"the settings of {kind} must be a subclass of auvdock.Record")
    require_known("preset", presets or {}, PRESETS)
    parts = SimpleNamespace(Settings=settings or Record, PRESETS=presets or {}, design=design, check=check)
    METHODS[kind] = Method(kind, own_parts=parts)


def method_of(kind: str) -> Method:
    require_known("kind of controller", [kind], METHODS)
    return METHODS[kind]


def credit(controller: Controller) -> str:
    """The kind and whatever else made it, to be shown with every result."""
    kind, origin = controller.kind, controller.origin
    method = str(origin.get("method", kind))
    return method if method.partition(",")[0] == kind else f"{kind}, {method}"


def design(
    problem: Problem, kind: str, seed: int = 0, preset: str = "default", changes: Changes | None = None
) -> Controller:
    return method_of(kind).design(problem, seed, preset, changes)
