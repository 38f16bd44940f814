"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from auvdock.design import METHODS

BundleFolder = Annotated[Path, typer.Argument(metavar="BUNDLE", help="A bundle's folder.")]
NewBundle = Annotated[Path, typer.Option("--out", metavar="BUNDLE", help="The folder to write.")]
Kind = Annotated[str, typer.Argument(metavar="KIND", help=f"One of: {', '.join(METHODS)}.")]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite C that was edited by hand.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
PROJECT_HELP = "auv, auv3d, auv_sea, rov, dc_motor, car_on_hill, or a TOML file."
TARGET_NAMES = "host, aarch64, cortex-m4f or cortex-m7"
TUNING_HELP = f"What to tune for: {TARGET_NAMES}; or portable, for ISO C with no extension."
RunOn = Annotated[str, typer.Option("--target", metavar="TARGET", help=f"Where to run: {TARGET_NAMES}.")]
ScenarioName = Annotated[str | None, typer.Option("--scenario", metavar="NAME", help="By default, the hardest.")]
Runs = Annotated[int | None, typer.Option("--runs", metavar="N", help="By default, 10,000.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")]
Values = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="A tunable parameter, or a TOML file of them; repeat it for more."
    ),
]
LogMap = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="MAPPING", help="The log's own column, as 'theta=-Pitch [deg]', or a TOML file."),
]
