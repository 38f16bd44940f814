import sys
from typing import Annotated

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import PROJECT_HELP, Kind, NewBundle, Replace


@heartbeat("training")
def command(
    kind: Kind,
    out: NewBundle,
    project: Annotated[str, typer.Option("--project", metavar="PROJECT", help=PROJECT_HELP)] = "auv",
    seed: Annotated[int | None, typer.Option("--seed", metavar="N", help="By default, the project's.")] = None,
    preset: Annotated[str, typer.Option("--preset", metavar="NAME", help="default, quick or paper.")] = "default",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as gains.x_d=4. May be repeated."),
    ] = None,
    replace: Replace = False,
) -> None:
    """Design one controller, and write its bundle with the C."""
    from auvdock.core.tables import assignments
    from auvdock.sizing import sizing_of
    from auvdock.workflows.training import train

    written = train(kind, out, project, seed, preset, assignments(changes or ()), replace)
    if sizing := sizing_of(written.controller):
        print(sizing.reason, file=sys.stderr if sizing.chosen.broken else sys.stdout)
    print(f"wrote {written.folder / written.controller.name}.c and .h")
