"""FMUs for co-simulation, in FMI 2.0, with sources and a binary for this machine."""

from pathlib import Path

from auvdock.bundle import Bundle, Folder, load
from auvdock.codegen.plant import plant_files
from auvdock.core.errors import BadInput
from auvdock.export.fmu.archive import write_fmu
from auvdock.export.fmu.controller import controller_model
from auvdock.export.fmu.plant import plant_model
from auvdock.export.sources import is_plant, read_plant


def export_fmu(
    source: Folder | Bundle,
    out: Folder,
    plant: bool = False,
    scenario: str | None = None,
    seed: int | None = None,
    replace: bool = False,
) -> Path:
    """Write the FMU of a bundle's controller to the file `out`, or into it if it is a folder, and return its path.

    With `plant`, or if `source` is a <problem>/plant/ folder, it is the plant's FMU. That flies the run `seed` of
    `scenario`, by default run 0 of the mildest. Any file but an earlier export is overwritten only with `replace`.
    """
    if not isinstance(source, Bundle) and is_plant(Path(source)):
        task, sources = read_plant(Path(source))
    elif plant:
        task = load(source).task
        sources = plant_files(task)
    elif scenario is None and seed is None:
        return write_fmu(controller_model(load(source)), Path(out), replace)
    else:
        raise BadInput("a scenario and a seed choose the run of a plant's FMU; add --plant")
    if not 0 <= (seed or 0) < 1 << 63:
        raise BadInput(f"a seed is a whole number from 0 to 2^63 - 1, not {seed}")
    model = plant_model(task, sources, next(iter(task.scenarios)) if scenario is None else scenario, seed or 0)
    return write_fmu(model, Path(out), replace)
