"""Which layer or stage each instruction and each constant belongs to."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from auvdock.assess.cost.flow import Flow
from auvdock.core.record import Array
from auvdock.targets.emulated.image import Image, Instruction

_GUARDS = "guards"


class Parts:
    def __init__(self, image: Image, flow: Flow) -> None:
        self._image, self._blocks = image, flow.blocks
        columns, self._owners = {_GUARDS: 0}, list[list[int]]()
        for block in flow.blocks:
            callers = [function for call in block.callers for function in image.functions[call.address]]
            parts = (_part_of(callers + image.functions[instruction.address]) for instruction in block.instructions)
            self._owners.append([columns.setdefault(part, len(columns)) for part in parts])
        self.names = list(columns)

    def totals(self, costs: Callable[[tuple[Instruction, ...]], Sequence[float]]) -> Array:
        """`costs` gives those of a block's instructions. The result has one row a block and one column a part."""
        pairs = zip(self._blocks, self._owners, strict=True)
        return np.array([np.bincount(owners, costs(block.instructions), len(self.names)) for block, owners in pairs])

    def constants(self) -> list[int]:
        """An array belongs to the part with the longest name that it starts with. The rest count as the guards'."""
        owned = dict.fromkeys(self.names, 0)
        for symbol, span in self._image.symbols.items():
            owners = [name for name in self.names if symbol.startswith(f"stage_{name}_")]
            if owners and span.start not in self._image.instructions:
                owned[max(owners, key=len)] += len(span)
        owned[_GUARDS] += self._image.sizes.constants - sum(owned.values())
        return list(owned.values())


def _part_of(functions: list[str]) -> str:
    """The layer, or else the stage, that a chain of calls belongs to."""
    stages = [function.split(".")[0].removeprefix("stage_") for function in functions if function.startswith("stage_")]
    layers = [match[0] for stage in stages if (match := re.match(r"\w+_layer\d+", stage))]
    return next(iter(layers + stages), _GUARDS)
