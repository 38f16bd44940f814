"""Anderlini, Parker and Thomas (2019): Figures 8 to 11 and Table 5, with the paper's settings and with ours."""

from auvdock.design.minimum_time import minimum_time
from auvdock.problems import built_in
from auvdock.workflows.reproduction.docking_paper.claims import comparisons
from auvdock.workflows.reproduction.docking_paper.pictures import pictures
from auvdock.workflows.reproduction.docking_paper.trials import run_trials
from auvdock.workflows.reproduction.findings import Effort, Findings


def reproduce(effort: Effort) -> Findings:
    task, trials = built_in("auv").task, run_trials(effort)
    fastest = minimum_time(task)
    return Findings(
        paper="Docking: Anderlini, Parker and Thomas (2019)",
        comparisons=tuple(comparisons(task, trials, fastest.time)),
        pictures=pictures(task, trials, fastest),
    )
