from pathlib import Path
from typing import Annotated, Any

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import PROJECT_HELP, TARGET_NAMES, NewBundle, Replace


@heartbeat("importing")
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A policy in ONNX.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Starts the C files and every symbol in them.")],
    out: NewBundle,
    output: Annotated[
        str | None, typer.Option("--output", metavar="TENSOR", help="The action, if its name does not say so.")
    ] = None,
    target: Annotated[
        str, typer.Option("--target", metavar="TARGET", help=f"What to tune for: {TARGET_NAMES}.")
    ] = "host",
    project: Annotated[
        str | None, typer.Option("--project", metavar="PROJECT", help=f"The problem to attach: {PROJECT_HELP}")
    ] = None,
    actions: Annotated[
        str | None,
        typer.Option(
            "--actions",
            metavar="KIND",
            help="With a project, what the output is: physical commands, commands scaled to ±1, or a discrete choice.",
        ),
    ] = None,
    replace: Replace = False,
) -> None:
    """Turn an ONNX policy into C, verify it against onnxruntime, and write its bundle."""
    from auvdock.workflows.importing import import_onnx

    options: dict[str, Any] = {"output": output, "target": target, "project": project, "actions": actions}
    written = import_onnx(file, name, out, replace=replace, **options)
    sizes = f"N_OBS {len(written.controller.observations)}, N_CMD {len(written.controller.commands)}"
    print(f"wrote {written.folder / name}.c and .h, from the output {written.controller.origin['output']!r}: {sizes}")
