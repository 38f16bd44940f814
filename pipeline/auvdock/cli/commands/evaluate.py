from pathlib import Path
from typing import Annotated

import typer

from auvdock.cli.options import AsJson, BundleFolder, Runs, ScenarioName, Scheduler, Values


def command(
    bundle: BundleFolder,
    scenario: ScenarioName = None,
    runs: Runs = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The first run's seed.")] = 0,
    decide: Annotated[
        bool, typer.Option("--decide", help="Fly on until the task's requirement is met or not met, or a cap.")
    ] = False,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Find how much of each disturbance it stands, with 2,000 runs a level.")
    ] = False,
    review: Annotated[
        bool, typer.Option("--review", help="Add margins, sensitivity, the envelope of currents, and energy.")
    ] = False,
    logs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the first 100 runs and the listed failures as CSV.")
    ] = None,
    scheduler: Scheduler = None,
    simulator: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Fly 500 runs in your own simulator, or in a project file's."),
    ] = None,
    values: Values = None,
    as_json: AsJson = False,
) -> None:
    """Compile a bundle's C, fly it many times, and report how it docks."""
    from auvdock.assess.evaluate import evaluate
    from auvdock.bundle.tuning import read_values
    from auvdock.cli.evaluation_text import show

    result = evaluate(
        bundle,
        scenario,
        runs,
        seed=seed,
        decide=decide,
        sweep=sweep,
        review=review,
        logs=logs,
        scheduler=scheduler,
        simulator=simulator,
        parameters=read_values(values or ()),
    )
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        show(result)
