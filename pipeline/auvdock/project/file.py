"""Reading a project's TOML file."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from auvdock.core.budget import Budget
from auvdock.core.errors import BadInput, require_known, unknown
from auvdock.core.problem import Problem
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.problems import BUILT_IN, VEHICLES, built_in
from auvdock.problems.docking import docking_problem
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.vehicle import OUT_OF_PLANE, coefficient_table, vehicle
from auvdock.project.project import Project
from auvdock.project.soundness import blaming, require_sound
from auvdock.project.tables import merged

MOST_BYTES = 100_000
MOST_SCENARIOS = 50


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_tables(value: Any) -> Any:
    """A plain list of controllers has no settings."""
    return {str(kind): {} for kind in _as_list(value)} if isinstance(value, str | list) else value


class ScenarioEntry(Scenario):
    based_on: str | None = None


class ProjectFile(Docking):
    name: str | None = None
    problem: str = "auv"
    seed: int = Field(0, ge=0, lt=2**31)
    targets: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    train_on: str | None = None
    scenarios: dict[str, ScenarioEntry] = Field({}, max_length=MOST_SCENARIOS)
    required: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    controllers: Annotated[dict[str, dict[str, Any]], BeforeValidator(_as_tables)] = {}
    budget: Budget = Budget()


def read_project(path: Path) -> Project:
    with blaming(str(path)):
        file = ProjectFile.parse(_read_toml(path))
        problem = _problem(file)
        problem = replace(problem, task=_with_scenarios(problem.task, file))
        for name in file.scenarios if file.problem in VEHICLES else ():
            with blaming(f"within the ranges of scenario {name}"):
                _require_physical(problem.task, problem.task.scenarios[name])
        controllers = file.controllers or Project.of(problem).controllers
        targets = tuple(dict.fromkeys(file.targets))
        return require_sound(Project(file.name or path.stem, problem, controllers, file.seed, targets, file.budget))


def _read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        data = stream.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise BadInput(f"a project file may have {MOST_BYTES:,} bytes at most")
    if not data.strip():
        raise BadInput("it is empty; `auvdock init` writes a project file")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise BadInput(f"it is not valid TOML: {error}") from None
    except RecursionError:
        raise BadInput("it is nested too deeply") from None


def _problem(file: ProjectFile) -> Problem:
    require_known("problem", [file.problem], BUILT_IN)
    given = {key: getattr(file, key) for key in Docking.model_fields if key in file.model_fields_set}
    if file.problem == "auv" and (lateral := [name for name in file.vehicle if name in OUT_OF_PLANE]):
        raise BadInput(f'the coefficient {lateral[0]!r} acts outside the vertical plane; it needs problem = "auv3d"')
    if file.problem in VEHICLES:
        given.setdefault("step", file.period / max(1, np.ceil(file.period / file.step - 1e-9)))
        return docking_problem(file.problem, Docking.parse(given))
    if given:
        raise BadInput(f"{next(iter(given))!r} is a setting of {' and '.join(VEHICLES)}, not of {file.problem}")
    return built_in(file.problem)


def _with_scenarios(task: Task, file: ProjectFile) -> Task:
    """Each entry changes the scenario of its name, or adds one. The one to train on goes last."""
    scenarios = dict(task.scenarios)
    for name, entry in file.scenarios.items():
        if name not in scenarios and entry.based_on is None:  # so that a misspelt name is not taken for a new one
            raise BadInput(f"{unknown('scenario', name, scenarios)} (a new scenario needs based_on)")
        base = entry.based_on or name
        require_known(f"based_on in scenario {name}:", [base], scenarios)
        changes = entry.model_dump(exclude_unset=True, exclude={"based_on"})
        scenarios[name] = Scenario.parse(merged(scenarios[base].model_dump(), changes))
    hardest = file.train_on or task.hardest
    require_known("scenario in train_on:", [hardest], scenarios)
    scenarios[hardest] = scenarios.pop(hardest)
    return task.but(scenarios=scenarios, required=file.required or task.required)


def _require_physical(task: Task, scenario: Scenario) -> None:
    """The vehicle's own checks, with every coefficient at the weak end of its range and then at the strong end."""
    planar, ends = task.name == "auv", {}
    for parameter in task.plant.parameters:
        if (name := parameter.name) in coefficient_table(planar):
            scale, offset = scenario.scale.get(name, (1,)), scenario.offset.get(name, (0,))
            values = sorted(parameter.value * factor + added for factor in scale for added in offset)
            ends[name] = values if parameter.value > 0 else values[::-1]
    for end in (0, -1):
        vehicle(planar, task.commands, {name: values[end] for name, values in ends.items()}, task.plant.step)
