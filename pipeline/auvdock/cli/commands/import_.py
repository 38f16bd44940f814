from pathlib import Path
from typing import Annotated, Any

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import PROJECT_HELP, TUNING_HELP, NewBundle, Replace
from auvdock.core.errors import BadInput


@heartbeat("importing")
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A policy in ONNX.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Starts the C files and every symbol in them.")],
    out: NewBundle,
    output: Annotated[
        str | None, typer.Option("--output", metavar="TENSOR", help="The action, if its name does not say so.")
    ] = None,
    memory: Annotated[
        list[str] | None,
        typer.Option(
            "--memory",
            metavar="INPUT=TENSOR",
            help="An input that is memory, and its next value, if the file leaves that unclear. Or carry, or none.",
        ),
    ] = None,
    frames: Annotated[
        int | None, typer.Option("--frames", metavar="N", help="The input is N stacked frames; the C takes the newest.")
    ] = None,
    padding: Annotated[
        str | None,
        typer.Option("--padding", metavar="KIND", help="The frames before the first: zero, or reset to repeat it."),
    ] = None,
    target: Annotated[str, typer.Option("--target", metavar="TARGET", help=TUNING_HELP)] = "host",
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
    options |= {"memory": _memory(memory or []), "frames": frames, "padding": padding}
    written = import_onnx(file, name, out, replace=replace, **options)
    sizes = f"N_OBS {len(written.controller.observations)}, N_CMD {len(written.controller.commands)}"
    if remembered := written.controller.origin.get("memory"):
        sizes += f"; the state holds its memory, {', '.join(map(repr, remembered))}"
    print(f"wrote {written.folder / name}.c and .h, from the output {written.controller.origin['output']!r}: {sizes}")


def _memory(given: list[str]) -> Any:
    if given in (["carry"], ["none"]):
        return given[0]
    if wrong := [text for text in given if "=" not in text]:
        raise BadInput(f"--memory takes INPUT=TENSOR, or else only carry or none, and not {wrong[0]!r}")
    return dict(text.split("=", 1) for text in given)
