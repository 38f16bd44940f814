"""The whole mission, `auv_sea`: from raw sensors far away into a funnel, with abort and retry."""

from auvdock.codegen.render import render
from auvdock.core.problem import Problem
from auvdock.core.stages import Stage
from auvdock.core.task import Task
from auvdock.design import Defaults
from auvdock.problems.docking import docking_problem
from auvdock.problems.docking.remus import coefficient_table
from auvdock.problems.note import Note
from auvdock.problems.provenance import Provenance
from auvdock.problems.sea.handling import Handling
from auvdock.problems.sea.leg import leg, leg_observations
from auvdock.problems.sea.pattern import Pattern
from auvdock.problems.sea.settings import Sea
from auvdock.problems.sea.stages import mission_stages
from auvdock.problems.sea.task import mission_task, require_starts_in_play
from auvdock.supervision.mission import Mission

__all__ = ["Sea", "mission_of", "sea_problem", "settings_template"]

_APG = {"hidden": (48, 48), "refinements": 8000}  # the filter takes most of the flash
_MPC = {"wander": 2.0}  # the current turns with the virtual dock's axes


def sea_problem(name: str, settings: Sea) -> Problem:
    return mission_of(docking_problem(name, False, settings.of_the_vehicle), settings)


def mission_of(docking: Problem, settings: Sea) -> Problem:
    """For the vehicle of a docking problem in three dimensions."""
    name = docking.task.name
    patterns: dict[str, Pattern] = {}

    def pattern(task: Task) -> Pattern:
        if (key := task.model_dump_json()) not in patterns:
            require_starts_in_play(task)
            patterns[key] = Pattern(settings.dock, settings.mission, Handling.of(task, settings.dock))
        return patterns[key]

    def stages(task: Task, law: Stage) -> dict[str, Stage]:
        flown = pattern(task)
        return mission_stages(task, law, flown, leg_observations(docking.task, flown))

    mission = Mission(lambda task: leg(task, docking, pattern(task)), stages)
    hints = (
        mission,
        Defaults("apg", _APG),
        Defaults("mpc", _MPC),
        *docking.hints_of(Note),
        *docking.hints_of(Provenance),
    )
    return Problem(mission_task(name, docking.task, settings), ("pid", "apg"), hints)


def settings_template(problem: Problem) -> str:
    return render("project/sea.toml.j2", task=problem.task, settings=Sea(), coefficients=coefficient_table(False))
