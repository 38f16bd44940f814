from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auvdock.cli.options import AsJson, BundleFolder, Runs, ScenarioName, Scheduler
from auvdock.cli.output import print_table

if TYPE_CHECKING:
    from auvdock.assess.evaluate import Evaluation


def command(
    bundle: BundleFolder,
    scenario: ScenarioName = None,
    runs: Runs = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The first run's seed.")] = 0,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Find how much of each disturbance it stands, with 2,000 runs a level.")
    ] = False,
    logs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the first 100 runs and the listed failures as CSV.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Compile a bundle's C, fly it many times, and report how it docks."""
    from auvdock.assess.evaluate import evaluate

    result = evaluate(bundle, scenario, runs, seed=seed, sweep=sweep, logs=logs, scheduler=scheduler)
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _show(result)


def _show(result: "Evaluation") -> None:
    last = result.first_seed + result.runs - 1
    flown = f"{result.runs:,} runs, seeds {result.first_seed} to {last}" if result.runs > 1 else f"seed {last}"
    flown = flown if result.soft.interval else "one run, since nothing is left to chance"
    print(f"{result.controller} on {result.scenario}: {flown}")
    if result.open_loop:
        print("This controller is open-loop: it plays back a plan, and cannot correct for another start or a current.")
    for label, share in (("docked", result.docked), ("soft", result.soft)):
        print(f"{label:7}{share}" + (f"  (95% interval {share.bounds})" if share.interval else ""))
    if result.required is not None:
        print(f"The task asks for {100 * result.required:g}% soft: {'met' if result.meets_requirement else 'NOT met'}.")

    if result.time and result.travel:
        contact = [
            (f"{at.name} at contact, {at.unit}".rstrip(", "), at.spread, f"{at.limit:g}") for at in result.contact
        ]
        rows = [("time, s", result.time, ""), *contact, ("travel", result.travel, "")]
        print()
        if result.runs == 1:
            print_table(["", "value", "limit"], ([label, f"{of.median:g}", limit] for label, of, limit in rows))
        else:
            print_table(
                ["of the docked runs", "least", "mean", "median", "99th percentile", "most", "limit"],
                ([label, *(f"{value:g}" for _, value in spread), limit] for label, spread, limit in rows),
            )
    if result.minimum_time is not None:
        above = "" if result.above_minimum is None else f"; this controller is {result.above_minimum:.1%} above it"
        print(f"\nThe minimum time of a soft dock is {result.minimum_time:.2f} s{above}.")
    if result.failures:
        print()
        print_table(
            ["failure", "runs", "first seeds"],
            ([at.cause, f"{at.count:,}", " ".join(map(str, at.seeds))] for at in result.failures),
        )
        if result.runs > 1:
            print(f"To fly one again and keep its log, add: --seed {result.failures[0].seeds[0]} --runs 1 --logs DIR")
    if result.sweeps:
        print()
        print_table(
            [
                "stress",
                "unit",
                "level",
                "soft",
                "next level",
                "soft",
                f"stands, at {result.sweeps[0].threshold:.0%} soft",
            ],
            (
                [
                    at.stress,
                    at.unit,
                    *((f"{at.stands.level:g}", at.stands.soft) if at.stands else ("", "")),
                    *((f"{at.levels[-1].level:g}", at.levels[-1].soft) if at.stands != at.levels[-1] else ("", "")),
                    at,
                ]
                for at in result.sweeps
            ),
        )
    if result.logs:
        print(f"\nwrote {result.logs[0]}" + (f" and {len(result.logs) - 1} more" if result.logs[1:] else ""))
