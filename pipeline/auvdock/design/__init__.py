"""Design methods. Each takes a problem to a controller, and has the same three parts:

`Settings`, a record with good defaults; `PRESETS`, named changes to them; and `design(problem, settings, seed)`.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, require_known
from auvdock.core.problem import Problem
from auvdock.core.record import Record

KINDS = ("pid", "parametric", "dqn", "ddpg", "apg", "cells")
PRESETS = ("default", "quick", "paper")


def settings_for(kind: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Record:
    require_known("kind of controller", [kind], KINDS)
    require_known("preset", [preset], PRESETS)
    method = import_module(f"{__name__}.{kind}")  # on demand: the learners bring in torch
    settings: Record = method.Settings.parse({**method.PRESETS.get(preset, {}), **(changes or {})})
    return settings


def design(
    problem: Problem, kind: str, seed: int = 0, preset: str = "default", changes: Mapping[str, Any] | None = None
) -> Controller:
    if not 0 <= seed < 2**31:
        raise BadInput(f"the seed must be from 0 to {2**31 - 1}, not {seed}")
    settings = settings_for(kind, preset, changes)
    controller: Controller = import_module(f"{__name__}.{kind}").design(problem, settings, seed)
    return controller.but(origin={"seed": seed, "settings": settings.model_dump(mode="json"), **controller.origin})
