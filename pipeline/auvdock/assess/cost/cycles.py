"""Rough timing models. They leave out interrupts and other users of the bus, which depend on the board."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from auvdock.assess.cost.flash import Flash
from auvdock.assess.cost.flow import branch_of
from auvdock.targets.emulated.image import Instruction


@dataclass(frozen=True)
class Timing:
    clock: float  # Hz, of a common part
    cycles: Callable[[Instruction], int]
    method: str
    flash: Flash | None = None


def _by_mnemonic(cycles: dict[str, int], instruction: Instruction) -> int:
    return next((count for pattern, count in cycles.items() if re.match(pattern, instruction.mnemonic)), 1)


def _cortex_m4(instruction: Instruction) -> int:
    slow = {"vdiv|vsqrt": 14, "[su]div": 12, "vn?ml[as]|vfn?m[as]|ldrd|strd": 3, "v?ldr|v?str|ml[as]": 2}
    refill = 2 if branch_of(instruction) else 0
    return _by_mnemonic(slow, instruction) + instruction.words_listed + refill


def _cortex_m7(instruction: Instruction) -> int:
    return _by_mnemonic({"vdiv|vsqrt": 18, "[su]div": 12}, instruction) + instruction.words_listed // 2


def _in_order_aarch64(instruction: Instruction) -> int:
    return _by_mnemonic({"fdiv|fsqrt": 18, "[su]div": 12, "f": 2}, instruction)


TIMINGS = {
    "cortex-m4f": Timing(
        168e6,
        _cortex_m4,
        "1 cycle an instruction; 2 a load or store, 1 + N for N registers, 3 a branch, 14 a division or root",
        Flash(line_bytes=16, code_lines=64, data_lines=8),  # the STM32F4's accelerator
    ),
    "cortex-m7": Timing(
        400e6,
        _cortex_m7,
        "1 cycle an instruction; 1 + N/2 to load or store N registers, 18 a division or root; no dual issue",
        Flash(line_bytes=32, code_lines=128, data_lines=128),  # the smallest caches of an STM32F7, 4 KB each
    ),
    "aarch64": Timing(
        1.2e9,
        _in_order_aarch64,
        "1 cycle an instruction; 2 in floating point, 18 a division or root; a small in-order core with warm caches",
    ),
}
