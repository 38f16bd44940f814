from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import PROJECT_HELP, AsJson, LogMap
from auvdock.cli.output import print_table

if TYPE_CHECKING:
    from auvdock.fitting import Fit


@heartbeat("fitting")
def command(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help=PROJECT_HELP)],
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Trials, with time, commands and readings.")],
    out: Annotated[Path, typer.Option("--out", metavar="PROJECT", help="The TOML file to write.")],
    mapping: LogMap = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A parameter or a lag not to fit; repeat it for each.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a project's coefficients, lags and current to logs, and write the fitted project."""
    from auvdock.fitting import fit
    from auvdock.logs import load_mapping

    result = fit(project, logs, out, mapping=load_mapping(*mapping or ()), keep=keep or ())
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _print_estimates(result)
        _print_errors(result)
        for note in result.notes:
            print(f"Note: {note}.")
        print(f"wrote {result.out} and {result.picture}")


def _print_estimates(result: "Fit") -> None:
    rows, advised = [], dict[str, list[str]]()
    for one in result.estimates:
        name = f"{one.name} in {one.log}" if one.log and len(result.logs) > 1 else one.name
        spans = ["{:.4g} to {:.4g}".format(*span) if span else "" for span in (one.interval, one.spread)]
        rows.append([name, one.unit, f"{one.first_guess:.4g}", f"{one.value:.4g}", *spans])
        if not one.determined:
            advised.setdefault(one.advice, []).append(name)
    print_table(["", "unit", "first guess", "fitted", "95% interval", f"in {result.scenario}"], rows)
    if result.given:
        print(f"\nTaken as given: {', '.join(result.given)}.")
    if result.left_out:
        print(f"Tried, and not shown by the log: {', '.join(result.left_out)}.")
    print("\nNot determined by the log, and what would help:" if advised else "\nThe log determines every term.")
    for advice, listed in advised.items():
        print(f"  {', '.join(listed)}: {advice}.")


def _print_errors(result: "Fit") -> None:
    print(f"\nPredicting {result.horizon:.3g} s ahead, over {result.seconds:.0f} s of log:")
    rows = []
    for one in result.readings:
        share = "mostly noise" if one.unpredicted is None else f"{one.unpredicted:.0%}"
        rows.append([one.name, one.unit, f"{one.noise:.2g}", f"{one.held_out:.2g}", share, one.outliers])
    print_table(["", "unit", "noise", "held-out error", "motion unpredicted", "outliers"], rows)
