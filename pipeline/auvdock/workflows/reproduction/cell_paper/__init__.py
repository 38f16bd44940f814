"""Arribas, Sánchez and Gómez (2015): Tables 1 to 3 and Figures 4 and 7 to 14, flying generated C."""

from auvdock.workflows.reproduction.cell_paper.claims import comparisons
from auvdock.workflows.reproduction.cell_paper.pictures import pictures
from auvdock.workflows.reproduction.cell_paper.trials import run_trials
from auvdock.workflows.reproduction.findings import Effort, Findings


def reproduce(effort: Effort) -> Findings:
    trials = run_trials(effort)
    return Findings(
        paper="Cell mapping: Arribas, Sánchez and Gómez (2015)",
        comparisons=tuple(comparisons(trials)),
        pictures=pictures(trials),
    )
