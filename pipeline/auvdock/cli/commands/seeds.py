from pathlib import Path
from typing import Annotated

import typer

from auvdock.cli.options import PROJECT_HELP, AsJson, Kind, Replace, Runs, Scheduler
from auvdock.cli.output import print_table
from auvdock.core.errors import CheckFailed


def command(
    kind: Kind,
    count: Annotated[int, typer.Option(metavar="N", help="Train from seeds 0 to N - 1.")] = 5,
    project: Annotated[str, typer.Option("--project", metavar="PROJECT", help=PROJECT_HELP)] = "auv",
    preset: Annotated[str, typer.Option(metavar="NAME", help="default, quick or paper.")] = "default",
    runs: Runs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the bundles, in DIR/seed-N.")] = None,
    scheduler: Scheduler = None,
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Train one kind of controller from several seeds, and evaluate each."""
    from auvdock.workflows.seeds import train_seeds

    sweep = train_seeds(kind, range(count), project, out, preset, runs, scheduler, replace)
    if as_json:
        print(sweep.model_dump_json(indent=1))
    else:
        print_table(
            ["seed", "method", "scenario", "soft", "95% interval", "median time, s", "median travel"],
            (
                [
                    trained.seed,
                    trained.method,
                    name,
                    at.soft,
                    at.soft.bounds,
                    *(f"{of.median:g}" if of else "" for of in (at.time, at.travel)),
                ]
                for trained in sweep.trained
                for name, at in trained.evaluations.items()
            ),
        )
        if sweep.older:
            print(f"Older, and not from this sweep: {', '.join(sweep.older)}")
    if failed := [f"seed {trained.seed}: {trained.error}" for trained in sweep.trained if trained.error]:
        raise CheckFailed("; ".join(failed))
