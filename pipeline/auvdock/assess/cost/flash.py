"""How often each instruction waits for a Cortex-M's flash, from a model of its caches run on traced steps."""

import math
import re
from collections import Counter, OrderedDict
from dataclasses import dataclass

from auvdock.core.record import Array
from auvdock.targets.emulated.image import Instruction
from auvdock.targets.emulated.tracer import Tracer

_HERTZ_A_WAIT_STATE = 30e6  # of the STM32F4 and F7 at 2.7 to 3.6 V
_INSTRUCTIONS_TO_WATCH = 100_000  # at a time; watching takes a few microseconds a load
_MAY_READ_FLASH = re.compile(r"v?ld(?:r\S* (?!.*\[sp)|m\S* (?!sp))")  # any load but from the stack


@dataclass(frozen=True)
class Flash:
    """It is read a line at a time, through one cache for code and one for constants."""

    line_bytes: int
    code_lines: int
    data_lines: int


def usual_wait_states(clock: float) -> int:
    return math.ceil(clock / _HERTZ_A_WAIT_STATE) - 1


class FlashReads:
    """The caches start each step empty, since other code runs between steps. Prefetching gets no credit."""

    def __init__(self, flash: Flash, tracer: Tracer) -> None:
        self._flash, self._tracer = flash, tracer
        self._most: dict[int, float] = {}  # by address: the lines read for each execution, in the step that read most

    def watch(self, runs: list[Array], handover: Array) -> None:
        """Learn from as many of the first steps as there is time for."""
        watched = 0
        for run in runs:
            self._tracer.reset(handover)
            for obs in run:
                watched += self._watch_step(obs)
                if watched > _INSTRUCTIONS_TO_WATCH:
                    return

    def _watch_step(self, obs: Array) -> int:
        """Returns the count of its instructions."""
        stretches, loads = self._tracer.step_with_loads(obs)
        reads, executions = Counter[int](), Counter[int]()
        code, data = _Cache(self._flash.code_lines), _Cache(self._flash.data_lines)
        fetches = {stretch: self._fetches(self._tracer.addresses(stretch)) for stretch in set(stretches)}
        for stretch in stretches:
            reads.update(at for line, at in fetches[stretch].items() if code.misses(line))
        reads.update(at for at, address in loads if data.misses(address // self._flash.line_bytes))
        for stretch, times in Counter(stretches).items():
            executions.update(dict.fromkeys(self._tracer.addresses(stretch), times))
        for at, times in executions.items():
            self._most[at] = max(self._most.get(at, 0), reads[at] / times)
        return executions.total()

    def each(self, block: tuple[Instruction, ...]) -> list[float]:
        """The lines that each instruction reads. One that was never seen finds nothing in either cache."""
        fetched = Counter(self._fetches([instruction.address for instruction in block]).values())
        return [self._most.get(one.address, fetched[one.address] + self._most_loaded(one)) for one in block]

    def _fetches(self, addresses: list[int]) -> dict[int, int]:
        """Each line that these instructions lie in, with the first of them to need it."""
        first: dict[int, int] = {}
        for at in addresses:
            for byte in (at, at + self._tracer.image.instructions[at].size - 1):
                first.setdefault(byte // self._flash.line_bytes, at)
        return first

    def _most_loaded(self, instruction: Instruction) -> int:
        if not _MAY_READ_FLASH.match(f"{instruction.mnemonic} {instruction.operands}"):
            return 0
        return 1 + math.ceil(4 * max(instruction.words_listed - 1, 0) / self._flash.line_bytes)


class _Cache:
    """When full, it drops the line that was used longest ago."""

    def __init__(self, size: int) -> None:
        self._size, self._lines = size, OrderedDict[int, None]()

    def misses(self, line: int) -> bool:
        if line in self._lines:
            self._lines.move_to_end(line)
            return False
        self._lines[line] = None
        if len(self._lines) > self._size:
            self._lines.popitem(last=False)
        return True
