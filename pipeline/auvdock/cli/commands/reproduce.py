from pathlib import Path
from typing import Annotated

import typer

from auvdock.cli.options import AsJson


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("out/reproduction"),
    quick: Annotated[bool, typer.Option("--quick", help="Only show that it works: too brief to judge by.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw both papers' results again from real runs, with our figure beside theirs. It takes some minutes."""
    from auvdock.workflows.reproduction import PAGE, reproduce

    result = reproduce(out, "quick" if quick else "default")
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    for findings in result.papers:
        print(f"\n{findings.paper}\n")
        for row in findings.comparisons:  # too wordy for columns
            print(row.what + {True: " (agrees)", False: " (differs)", None: ""}[row.agrees])
            print(*[f"  paper: {row.theirs}"] * bool(row.theirs), f"  here:  {row.ours}", sep="\n")
    if quick:
        print("\nThis was too brief to judge either paper; leave out --quick for that.")
    print(f"\nNotes and pictures: {out / PAGE}")
