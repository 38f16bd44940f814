from pathlib import Path
from typing import Annotated

import typer


def command(
    project: Annotated[
        Path,
        typer.Argument(metavar="[PROJECT]", help="The TOML file to write; a problem's name writes <name>.toml."),
    ] = Path("auv.toml"),
    problem: Annotated[
        str | None, typer.Option("--problem", metavar="NAME", help="auv by default; auv3d steers as well.")
    ] = None,
) -> None:
    """Write a commented project file for your own vehicle. It never overwrites."""
    import shlex

    from auvdock.project import init

    written = init(project, problem)
    print(f"wrote {written}; edit it, then: auvdock run {shlex.quote(str(written))}")
