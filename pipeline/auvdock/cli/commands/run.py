from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auvdock.cli.options import PROJECT_HELP, AsJson, Replace
from auvdock.cli.output import print_table
from auvdock.core.errors import CheckFailed

if TYPE_CHECKING:
    from auvdock.report.results import Report


def command(
    project: Annotated[str, typer.Argument(metavar="[PROJECT]", help=PROJECT_HELP)] = "auv",
    quick: Annotated[bool, typer.Option("--quick", help="Train briefly and fly fewer runs: about a minute.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("out"),
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Train, generate, verify, prove, evaluate and measure every controller of a project, and write a report."""
    from auvdock.workflows.running import run

    report = run(project, out, quick, replace)
    if as_json:
        print(report.model_dump_json(indent=1))
    else:
        _show(report, out)
    if not report.passed:
        raise CheckFailed("; ".join(report.failures))


def _show(report: "Report", out: Path) -> None:
    from auvdock.report.summary import conduct, summary

    print()
    print_table(*summary(report))
    print()
    if report.flown:
        print_table(*conduct(report))
        print()
    for controller in report.controllers:
        if controller.sizing:
            print(controller.sizing.reason)
        if not controller.ready:
            print(f"{controller.method} is not ready: {'; '.join(controller.objections)}.")
    print(*report.notes, sep="\n", end="\n" if report.notes else "")
    if report.older:
        print(f"Older, and not from this run: {', '.join(str(out / folder) for folder in report.older)}")
    if best := report.best:
        print(f"Fly {best.method}: {out / str(best.folder)}", *best.evidence, sep="\n")
    if report.advice:
        print(report.advice)
    print(f"Report: {out / 'report.html'}")
