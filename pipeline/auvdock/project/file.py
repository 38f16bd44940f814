"""Reading a project's TOML file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, FiniteFloat

from auvdock.core.budget import Budget
from auvdock.core.errors import BadInput, require_known
from auvdock.core.files import read_toml
from auvdock.core.outside import Outside
from auvdock.core.problem import Problem
from auvdock.core.record import Record, as_list
from auvdock.core.scenario import NonNegative
from auvdock.logs import LogMapping
from auvdock.problems import PROBLEMS, registered
from auvdock.project.fit_summary import FitSummary
from auvdock.project.project import Project
from auvdock.project.scenarios import ScenarioEntry, changed_scenarios, parameter_extremes, trained_on
from auvdock.project.soundness import checking, require_sound

MOST_SCENARIOS = 50
log = logging.getLogger(__name__)


def _as_tables(value: Any) -> Any:
    """A plain list of controllers has no settings."""
    return {str(kind): {} for kind in as_list(value)} if isinstance(value, str | list) else value


class ProjectFile(Record):
    name: str | None = None
    problem: str = "auv"
    seed: int = Field(0, ge=0, lt=2**31)
    targets: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    parameters: dict[str, FiniteFloat] = {}  # of the plant, in place of its own values
    lags: dict[str, NonNegative] = {}  # likewise, of its actuators
    train_on: str | None = None
    scenarios: dict[str, ScenarioEntry] = Field({}, max_length=MOST_SCENARIOS)
    required: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    controllers: Annotated[dict[str, dict[str, Any]], BeforeValidator(_as_tables)] = {}
    budget: Budget = Budget()
    log: LogMapping = {}
    simulator: Outside | None = None
    fit: FitSummary | None = None


def read_project(path: Path) -> Project:
    with checking(path):
        project = require_sound(project_of(read_toml(path), path))
    for note in project.notes:
        log.warning("%s: %s", path, note)
    return project


def project_of(table: dict[str, Any], path: Path) -> Project:
    """What a file at `path` would mean by this table."""
    file, settings = _split(table)
    registration = registered(file.problem)
    problem = registration.problem(settings)
    if "vehicle" in registration.keys and (file.parameters or file.lags):
        raise BadInput("a vehicle's coefficients go in [vehicle], and each lag in its actuator's table, as fins.lag")
    task = problem.task
    if file.parameters or file.lags:
        task = task.but(plant=task.plant.with_values(file.parameters, file.lags))
    scenarios = changed_scenarios(task.scenarios, registration.based_on, file.scenarios)
    problem = replace(problem, task=trained_on(task, scenarios, file.train_on, file.required))
    if check := registration.check:
        for name, scenario in scenarios.items():
            with checking(f"within the ranges of scenario {name}"):
                for parameters in parameter_extremes(problem.task, scenario):
                    check(parameters)
    controllers = file.controllers or _usual_controllers(problem, file.budget)
    targets = tuple(dict.fromkeys(file.targets))
    simulator, fit = file.simulator and file.simulator.within(path.parent), file.fit and file.fit.within(path.parent)
    title = file.name or path.stem
    return Project(title, problem, controllers, file.seed, targets, file.budget, file.log, simulator, fit)


def _usual_controllers(problem: Problem, budget: Budget) -> dict[str, dict[str, Any]]:
    """MPC takes several times the memory of the others, and must not fail a run that never asked for it."""
    return {kind: {} for kind in problem.kinds if kind != "mpc" or budget == Budget()}


def _split(table: dict[str, Any]) -> tuple[ProjectFile, dict[str, Any]]:
    """What any project may say, and the settings of its problem."""
    file = ProjectFile.parse({key: value for key, value in table.items() if key in ProjectFile.model_fields})
    settings = {key: value for key, value in table.items() if key not in ProjectFile.model_fields}
    own = registered(file.problem).keys
    if taken := [key for key in own if key in ProjectFile.model_fields]:
        raise BadInput(f"{file.problem} cannot have a setting called {taken[0]!r}, since every project file has that")
    for key in settings:
        if key not in own and (owners := [name for name, other in PROBLEMS.items() if key in other.keys]):
            raise BadInput(f"{key!r} is a setting of {', '.join(owners)}, not of {file.problem}")
    require_known("key", settings, [*ProjectFile.model_fields, *own])
    return file, settings
