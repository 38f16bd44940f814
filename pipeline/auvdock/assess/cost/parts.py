"""Which layer or stage each instruction and each constant belongs to."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from auvdock.assess.cost.flow import Flow
from auvdock.core.controller import MONITOR, SUPERVISOR
from auvdock.core.record import Array
from auvdock.targets.emulated.image import Image, Instruction

_GUARDS, _ALL_STAGES = "guards", "stages"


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
            owners = [name for name in self.names if symbol.removeprefix("stage_").startswith(f"{name}_")]
            if owners and span.start not in self._image.instructions:
                owned[max(owners, key=len)] += len(span)
        owned[_GUARDS] += self._image.sizes.constants - sum(owned.values())
        return list(owned.values())


def _part_of(functions: list[str]) -> str:
    """The monitor or the supervisor as a whole, or else the layer, stage or block that a chain of calls ends in."""
    named = [match for function in functions if (match := re.match(r"(stage|run)_(\w+)", function))]
    composed = [match[2] for match in named if match[1] == "run" and match[2] != _ALL_STAGES]
    stages = [match[2] for match in named if match[1] == "stage"]
    layers = [match[0] for stage in stages if (match := re.match(r"\w+_layer\d+", stage))]
    whole = [name for name in (SUPERVISOR, MONITOR) if name in composed]  # the first is inside the second
    return next(iter(whole + layers + stages + composed[::-1]), _GUARDS)
