from pathlib import Path
from typing import Annotated

import typer

from auvdock.cli.options import AsJson
from auvdock.cli.output import print_table
from auvdock.core.errors import BadInput


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("out/reproduction"),
    quick: Annotated[bool, typer.Option("--quick", help="Only show that it works: the learners do not learn.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Train with the `paper` presets at full length: hours.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw both papers' results again from real runs, with our figure beside theirs. About ten minutes."""
    if quick and full:
        raise BadInput("choose one of --quick and --full")
    from auvdock.workflows.reproduction import PAGE, reproduce

    result = reproduce(out, "quick" if quick else "full" if full else "default")
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    for findings in result.papers:
        print(f"\n{findings.paper}\n")
        rows = ((row.what, row.theirs, row.ours, row.verdict) for row in findings.comparisons)
        print_table(("result", "paper", "here", "agrees"), rows)
    print(f"\nNotes and pictures: {out / PAGE}")
