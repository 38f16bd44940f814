"""A campaign in the user's own simulator."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from auvdock.assess import requirement
from auvdock.assess.campaign import Tally
from auvdock.assess.evaluation import Evaluation
from auvdock.assess.isolated import Program
from auvdock.assess.run_logs import RUNS_LOGGED, write_runs
from auvdock.assess.statistics import Share
from auvdock.bundle import Bundle, Folder
from auvdock.core.errors import BadInput
from auvdock.core.outside import Outside
from auvdock.core.progress import Progress
from auvdock.core.task import Task
from auvdock.project import Project, load_project
from auvdock.simulation.outside import CheckedRuns

_MORE_TO_DECIDE = 4  # times the runs


def outside_of(given: Any) -> Outside:
    """From a simulator, its name, or a project that has one."""
    given = fspath(given) if isinstance(given, PathLike) else given
    if isinstance(given, Project) or (isinstance(given, str) and given.endswith(".toml")):
        if (outside := load_project(given).simulator) is None:
            raise BadInput("the project has no [simulator] table")
        return outside
    return given if isinstance(given, Outside) else Outside(object=given)


def require_usable(outside: Outside, task: Task) -> None:
    """Before any training: one reset and one step, and enough runs to show what is required."""
    runs = CheckedRuns(task, outside.scenario or task.hardest, outside.object)
    runs.try_once()
    most = outside.runs * _MORE_TO_DECIDE
    if outside.required and requirement.verdict(Share.of(most, most, looks=2), outside.required) != "met":
        raise BadInput(f"simulator.runs: {outside.runs:,} are too few ever to show {100 * outside.required:g}% soft")


def evaluate_outside(
    bundle: Bundle, outside: Outside, seed: int = 0, decide: bool = False, logs: Folder | None = None
) -> Evaluation:
    task, progress, histories = bundle.task, Progress(), {}
    name, required = outside.scenario or task.hardest, outside.required
    runs = CheckedRuns(task, name, outside.object)
    looks = [outside.runs, outside.runs * _MORE_TO_DECIDE][: 2 if decide and required else 1] if runs.by_chance else [1]
    tally = Tally(runs.by_chance, len(looks))
    with Program.of(bundle).pilot() as pilot:
        for count in looks:
            for this in range(seed + tally.runs, seed + count):
                flights = runs.fly(pilot, this, record=logs is not None)
                tally.add(task, flights)
                listed = (*tally.seeds.values(), tally.conduct.false_seeds, tally.conduct.early_seeds)
                is_listed = any(this in seeds for seeds in listed)
                if flights.history and (tally.runs <= RUNS_LOGGED or is_listed):
                    histories[this] = flights.history, 0
                progress.say(f"{bundle.controller.name} in {runs.name}: {tally.runs:,} of {count:,} runs")
            if required and requirement.verdict(tally.soft, required) != "undecided":
                break
    notes = runs.finish()
    found = Evaluation.of(bundle, name, seed, tally, required)
    written = write_runs(bundle, f"{name} outside", histories, Path(logs)) if logs is not None else ()
    return found.but(simulator=runs.name, notes=notes, arrivals=found.arrivals.but(missed=None), logs=written)
