from typing import Annotated

import typer

from auvdock.cli.options import TUNING_HELP, BundleFolder


def command(
    bundle: BundleFolder,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="TARGET", help=f"{TUNING_HELP} By default, as before."),
    ] = None,
) -> None:
    """Write a bundle's C again from its saved controller."""
    from auvdock.bundle import generate

    written = generate(bundle, target)
    print(f"wrote {written.folder / written.controller.name}.c and .h for the target {written.target}")
