"""The one table that sums up a run, on the terminal and at the top of the report."""

from auvdock.assess.cost.figures import duration
from auvdock.assess.evaluate import Evaluation
from auvdock.report.results import Assessment, Report


def summary(report: Report) -> tuple[list[str], list[list[str]]]:
    """The header and one row a controller. A figure that was not measured is a dash."""
    rows = [_cells(controller, report.target) for controller in report.controllers]
    header = [*max(rows, key=len)]
    return header, [[row.get(column, "-") for column in header] for row in rows]


def size(count: int) -> str:
    return f"{count / 1024:,.1f} KB" if count >= 1024 else f"{count} B"


def _cells(controller: Assessment, target: str) -> dict[str, str]:
    verification = controller.verification
    cells = {
        "controller": controller.method + (" (open-loop)" if controller.origin.get("open_loop") else ""),
        "ready": "yes" if controller.ready else "no",
        "verified": "-" if verification is None else "yes" if verification.passed else "NO",
    }
    for name, evaluation in controller.evaluations.items():
        cells[f"soft on {name}" if evaluation.soft.interval else f"on {name}"] = _outcome(evaluation)
    if controller.evaluations:
        cells["median time"] = f"{controller.hardest.time.median:g} s" if controller.hardest.time else "-"
    if (host := controller.costs.get("host")) and host.times:
        cells["host step"] = duration(host.times.median)
    if cost := controller.costs.get(target):
        if cost.instructions:
            cells[f"{target} worst case"] = f"{cost.instructions.worst_case:,} instr."
        cells |= {"flash": size(cost.memory.flash), "stack": size(cost.memory.stack)}
    return cells


def _outcome(evaluation: Evaluation) -> str:
    if evaluation.soft.interval:
        return str(evaluation.soft)
    if evaluation.time is None:
        return "no dock"
    return f"{'soft' if evaluation.soft.count else 'hard'}, {evaluation.time.median:g} s"
