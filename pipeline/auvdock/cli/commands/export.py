from pathlib import Path
from typing import Annotated

import typer

import auvdock
from auvdock.core.errors import BadInput, require_known


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A bundle's folder; for an FMU also a plant's.")],
    to: Annotated[str, typer.Option("--to", metavar="FORM", help="fmu, ros2, or poses: C from poses to observations.")],
    out: Annotated[Path, typer.Option("--out", metavar="PATH", help="The FMU's file, or the folder to write.")],
    plant: Annotated[bool, typer.Option("--plant", help="An FMU of the bundle's plant, not its controller.")] = False,
    scenario: Annotated[str | None, typer.Option(metavar="NAME", help="Of a plant's FMU; else the mildest.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The run that a plant's FMU flies; else 0.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite files that were edited by hand.")] = False,
) -> None:
    """Write a bundle's C as an FMU or a ROS 2 package."""
    require_known("form", [to], ["fmu", "ros2", "poses"])
    if to == "fmu":
        written = auvdock.export_fmu(bundle, out, plant, scenario, seed, replace)
    elif plant or scenario is not None or seed is not None:
        raise BadInput("--plant, --scenario and --seed go with --to fmu; the ROS 2 simulator has parameters instead")
    else:
        written = (auvdock.export_ros2 if to == "ros2" else auvdock.export_poses)(bundle, out, replace)
    print(f"wrote {written}")
