"""What a run adds to its report for a sea-trial review."""

import logging
from collections.abc import Mapping

from auvdock.assess.review import energy, review
from auvdock.assess.sweeps import judged_scenario
from auvdock.bundle import Bundle
from auvdock.core.task import Task
from auvdock.project import Project
from auvdock.report.assumptions import assumptions
from auvdock.report.results import Assessment, Report

_RUNS = {"default": (2_000, 400), "quick": (500, 100)}  # of each case: as a rule, and where runs are slow
_SLOW_STEP = 3e-6  # s on the host
log = logging.getLogger(__name__)


def reviewed(report: Report, project: Project, bundles: Mapping[str, Bundle]) -> Report:
    """One controller is reviewed, and each has its energy measured."""
    scenario = judged_scenario(project.problem.task)
    report = report.but(assumptions=assumptions(project, scenario), fit=project.fit)
    if not report.reviewed:
        return report
    chosen = bundles[report.reviewed.kind]
    runs = _RUNS[report.preset][_is_slow(report.reviewed, chosen.task)]
    log.info("%s: finding its margins, its envelope and what matters most", chosen.controller.name)
    measured = [
        at.but(energy=energy(bundles[at.kind], scenario, runs)) if at.evaluations else at for at in report.controllers
    ]
    return report.but(controllers=measured, review=review(chosen, scenario, runs))


def _is_slow(controller: Assessment, task: Task) -> bool:
    """A mission, a station or a controller such as MPC takes some ten times as long a run."""
    times = controller.costs["host"].times
    return bool(task.sensors or task.station or (times and times.median > _SLOW_STEP))
