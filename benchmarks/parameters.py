"""What tunable parameters cost on a Cortex-M4F, against the same controller with constants in their place."""

import sys
import tempfile
from pathlib import Path

import auvdock
from auvdock.cli.output import print_table
from auvdock.core.stages import Block, Stage, mapped

GENERATED = Path(__file__).parents[1] / "generated"
BUNDLES = ("auv/apg", "auv/pid", "auv/mpc", "auv_sea/pid")


def with_constants(stage: Stage) -> Stage:
    if not isinstance(stage, Block):
        return stage
    return stage.but(parameters={name: named.but(tunables={}) for name, named in stage.parameters.items()})


def figures(bundle: auvdock.Bundle) -> tuple[int, int, int]:
    cost = auvdock.cost(bundle, "cortex-m4f")
    assert cost.instructions
    return cost.memory.flash, cost.memory.ram, cost.instructions.worst_case


def row(folder: Path) -> list[object]:
    controller = auvdock.load(folder).controller
    fixed = controller.but(stages=mapped(controller.stages, with_constants))
    with tempfile.TemporaryDirectory() as scratch:
        without, tuned = (figures(auvdock.save(each, scratch, "cortex-m4f")) for each in (fixed, controller))
    return [controller.name, len(controller.tunables), *(f"{a - b:+,}" for a, b in zip(tuned, without, strict=True))]


if __name__ == "__main__":
    folders = [*map(Path, sys.argv[1:])] or [GENERATED / name for name in BUNDLES]
    print_table(["controller", "parameters", "flash, B", "RAM, B", "instructions at worst"], map(row, folders))
