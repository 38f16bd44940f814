"""The two tables that sum up a run, on the terminal and at the top of the report."""

from collections.abc import Iterable

from auvdock.assess.cost.figures import duration
from auvdock.assess.evaluation import Evaluation
from auvdock.assess.statistics import Share
from auvdock.report.results import Assessment, Report
from auvdock.report.verdicts import lower_bound

Table = tuple[list[str], list[list[str]]]  # a header, and one row a controller


def summary(report: Report) -> Table:
    return _table([_cells(controller, report.target) for controller in report.controllers])


def conduct(report: Report) -> Table:
    """What each controller that was flown said of its runs, and where it took the failures."""
    return _table([_conduct_cells(controller, report.goal, report.hazards) for controller in report.flown])


def size(count: int) -> str:
    return f"{count / 1024:,.1f} KB" if count >= 1024 else f"{count} B"


def out_of(*shares: Share | None) -> str:
    counted = [share for share in shares if share]
    return f"{sum(at.count for at in counted):,} of {sum(at.runs for at in counted):,}" if counted else "-"


def strayed(evaluations: Iterable[Evaluation], observations: Iterable[str]) -> str:
    """The range of each of these observations, over the failed runs that were flown on."""
    extremes = [extreme for at in evaluations if at.straying for extreme in at.straying.extremes]
    ranges = []
    for name in observations:
        if found := [extreme for extreme in extremes if extreme.name == name]:
            least, most = min(at.least for at in found), max(at.most for at in found)
            ranges.append(f"{name} {least:.3g} to {most:.3g} {found[0].unit}".rstrip())
    return ", ".join(ranges) or "-"


def _table(rows: list[dict[str, str]]) -> Table:
    """A figure that was not measured is a dash."""
    header = [*max(rows, key=len, default={})]
    return header, [[row.get(column, "-") for column in header] for row in rows]


def _cells(controller: Assessment, target: str) -> dict[str, str]:
    verification = controller.verification
    cells = {
        "controller": controller.method + (" (open-loop)" if controller.origin.get("open_loop") else ""),
        "ready": "yes" if controller.ready else "no",
        "verified": "-" if verification is None else "yes" if verification.passed else "NO",
    }
    if outside := controller.outside:
        cells[f"{'soft in' if outside.soft.interval else 'in'} {outside.simulator}"] = _outcome(outside)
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
        return f"{evaluation.soft}" + (f" (at least {lower_bound(evaluation.soft)})" if evaluation.required else "")
    if evaluation.time is None:
        return "no dock"
    return f"{'soft' if evaluation.soft.count else 'hard'}, {evaluation.time.median:g} s"


def _conduct_cells(controller: Assessment, goal: Iterable[str], hazards: Iterable[str]) -> dict[str, str]:
    """Shares are of the hardest scenario, which milder ones would dilute. False arrivals and hazards are of all."""
    evaluations, hardest = controller.evaluations.values(), controller.hardest
    cells = {
        "controller": controller.method,
        "false arrivals": out_of(*(at.arrivals.false for at in evaluations)),
        f"missed arrivals on {hardest.scenario}": out_of(hardest.arrivals.missed),
        f"gave up on {hardest.scenario}": out_of(hardest.gave_up),
        f"hard docks on {hardest.scenario}": out_of(hardest.hard),
        "failed runs strayed": strayed(evaluations, goal),
    }
    for hazard in hazards:
        cells[hazard] = f"{sum(at.met(hazard) for at in evaluations):,}"
    if hardest.tries:
        cells[f"first pass on {hardest.scenario}"] = str(hardest.tries.first_pass)
    if navigation := hardest.navigation:
        cells[f"estimate within {navigation.sigmas} sigma"] = f"{navigation.least_within.within:.1%} or more"
    return cells
