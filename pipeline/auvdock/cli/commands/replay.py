from pathlib import Path
from typing import Annotated

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import AsJson, BundleFolder, LogMap, Values
from auvdock.cli.output import print_table, print_tuning
from auvdock.core.errors import CheckFailed


@heartbeat("replaying")
def command(
    bundle: BundleFolder,
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A CSV file, a ROS bag or an ArduPilot log.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write the commands. By default, beside the log.")
    ] = None,
    handover: Annotated[
        list[float] | None, typer.Option(metavar="VALUE", help="An actuator at the start; repeat it for each.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="SHARE", help="Of half its range, within which a logged command agrees.")
    ] = 1e-4,
    mapping: LogMap = None,
    period: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="At which to step a policy with no problem attached.")
    ] = None,
    values: Values = None,
    as_json: AsJson = False,
) -> None:
    """Feed a recorded mission through a bundle's C, and compare with the logged commands."""
    from auvdock.assess.replay import replay
    from auvdock.bundle.tuning import read_values
    from auvdock.logs import load_mapping

    columns, parameters = load_mapping(*mapping or ()), read_values(values or ())
    result = replay(
        bundle, log, out, handover or None, tolerance, mapping=columns, period=period, parameters=parameters
    )
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        timing = f"{result.logged_period:.4g} s apart" if result.logged_period else "with no times to check"
        steps = "periods" if result.resampled else f"rows, {timing}"
        print(f"replayed {result.rows:,} {steps}; wrote {result.out}")
        print_tuning(result.parameters)
        print("statuses:", ", ".join(f"{name} in {count:,}" for name, count in result.statuses.items()) or "all 0")
        if result.modes:
            print("modes:", ", ".join(f"{name} in {count:,}" for name, count in result.modes.items()))
        rows = [[d.name, d.compared, d.differing, f"{d.largest:.3g} {d.unit}"] for d in result.differences]
        if rows:
            print_table(["command", "rows logged", "differing", "largest difference"], rows)
        else:
            print("the log has no commands to compare with")
        for note in result.notes:
            print(f"Note: {note}.")
    if not result.passed:
        raise CheckFailed("; ".join(result.findings))
