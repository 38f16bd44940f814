"""Calling a controller inside Unicorn, and noting every instruction that it executes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.emulated.firmware import Firmware, build_firmware
from auvdock.targets.toolchain import EXACT

Stretch = tuple[int, int]  # the address and size of instructions that ran one after another
Load = tuple[int, int]  # the addresses of an instruction and of what it read

LONGEST_TRACE = 5_000_000  # stretches in one call, after which it counts as hung
_PAGE, _AREA = 0x1000, 4 << 20
_THUMB_STATE = 1 << 24
_RETURN = 0x1000_0000
_STATE, _OBS, _CMD, _STACK_TOP = (0x3000_0000 + area * _AREA for area in (0, 2, 4, 8))


class Tracer:
    """One copy of the controller in a firmware image. The start-up code and the control loop do not run."""

    def __init__(self, firmware: Firmware) -> None:
        import unicorn as uc  # these are slow to import, and a pilot does without

        from auvdock.targets.emulated.image import Image

        self.image, self._thumb = Image(firmware), firmware.processor.is_thumb
        self._addresses = list(self.image.instructions)
        self._error = uc.UcError
        if self._thumb:
            arm = uc.arm_const
            self._cpu: Any = uc.Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB)  # UC_MODE_MCLASS would silently give an M33
            is_m7 = firmware.processor.name == "cortex-m7"
            self._cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M7 if is_m7 else arm.UC_CPU_ARM_CORTEX_M4)
            registers = [getattr(arm, f"UC_ARM_REG_{name}") for name in ("PC", "SP", "LR", "R0", "R1", "R2")]
        else:
            self._cpu = uc.Uc(uc.UC_ARCH_ARM64, uc.UC_MODE_ARM)
            names = ("PC", "SP", "LR", "X0", "X1", "X2")
            registers = [getattr(uc.arm64_const, f"UC_ARM64_REG_{name}") for name in names]
        self._pc, *self._registers = registers
        self._load()

        trace: list[Stretch] = []

        def note(cpu: Any, address: int, size: int, _: None) -> None:
            trace.append((address, size))
            if len(trace) > LONGEST_TRACE:
                cpu.emu_stop()

        self._trace = trace
        self._cpu.hook_add(uc.UC_HOOK_BLOCK, note)

    def reset(self, cmd: Array) -> None:
        self.write(_CMD, cmd)
        self._call("reset", _STATE, _CMD)

    def resume(self, memory: Array) -> None:
        """In place of `reset`: these are the words of the state."""
        self.write(_STATE, memory)

    def step(self, obs: Array) -> list[Stretch]:
        """All that the step executed, from its first instruction to its return."""
        self.write(_OBS, obs)
        return self._call("step", _STATE, _OBS, _CMD)

    def step_with_loads(self, obs: Array) -> tuple[list[Stretch], list[Load]]:
        """The same on a Cortex-M, and each load of a constant, in order. This is several times slower."""
        import unicorn as uc

        loads = list[Load]()

        def note(cpu: Any, _access: int, address: int, *_: object) -> None:
            loads.append((cpu.reg_read(self._pc), address))
            # For the hook, Unicorn sets the state of an IT block and never clears it, which would derail what follows.
            cpu.reg_write(uc.arm_const.UC_ARM_REG_EPSR, _THUMB_STATE)

        with self._hooked(uc.UC_HOOK_MEM_READ, note, self.image.read_only):
            return self.step(obs), loads

    @contextmanager
    def forcing(self, branches: Mapping[int, int]) -> Iterator[None]:
        """Within this, the branch at each address goes to the paired one, whatever its condition."""
        import unicorn as uc

        def steer(cpu: Any, address: int, *_: object) -> None:
            cpu.reg_write(self._pc, branches[address] | self._thumb)

        with ExitStack() as hooks:
            for address in branches:
                hooks.enter_context(self._hooked(uc.UC_HOOK_CODE, steer, range(address, address + 1)))
            yield

    def write(self, address: int, values: Array) -> None:
        self._cpu.mem_write(address, np.asarray(values, "<f4").tobytes())

    def addresses(self, stretch: Stretch) -> list[int]:
        """Those of its instructions. One that an IT block skips is among them, since it takes its cycle."""
        start, size = stretch
        return self._addresses[bisect_left(self._addresses, start) : bisect_left(self._addresses, start + size)]

    def count(self, trace: list[Stretch]) -> int:
        return sum(len(self.addresses(stretch)) * times for stretch, times in Counter(trace).items())

    @contextmanager
    def _hooked(self, kind: int, callback: Callable[..., None], addresses: range) -> Iterator[None]:
        hook = self._cpu.hook_add(kind, callback, begin=addresses[0], end=addresses[-1])
        self._cpu.ctl_flush_tb()  # code that is already translated would not call it
        try:
            yield
        finally:
            self._cpu.hook_del(hook)

    def _load(self) -> None:
        spans = [(section["sh_addr"], section["sh_addr"] + section["sh_size"]) for section in self.image.sections]
        regions: list[list[int]] = []
        for start, end in sorted(span for span in spans if span[0]):  # without the vectors, a null pointer faults
            if not regions or start // _PAGE * _PAGE > regions[-1][1]:
                regions.append([start // _PAGE * _PAGE, 0])
            regions[-1][1] = -(-end // _PAGE) * _PAGE
        areas = [[start, start + _AREA] for start in (_STATE, _OBS, _CMD, _STACK_TOP - _AREA)]
        for start, end in (*regions, *areas, [_RETURN, _RETURN + _PAGE]):
            if end > start:
                self._cpu.mem_map(start, end - start)
        for section in self.image.sections:
            if section["sh_addr"] and section["sh_size"]:
                self._cpu.mem_write(section["sh_addr"], section.data())

    def _call(self, function: str, *pointers: int) -> list[Stretch]:
        firmware = self.image.firmware
        symbol = f"{firmware.name}_{function}"
        for register, value in zip(self._registers, (_STACK_TOP, _RETURN | self._thumb, *pointers), strict=False):
            self._cpu.reg_write(register, value)
        self._trace.clear()
        where = f"{symbol} on the emulated {firmware.processor.name}"
        try:
            self._cpu.emu_start(self.image.symbols[symbol].start | self._thumb, _RETURN)
        except self._error as error:
            raise CheckFailed(f"{where} faults: {error}") from None
        if len(self._trace) > LONGEST_TRACE:
            raise CheckFailed(f"{where} hangs, or is too long to count: it took over {LONGEST_TRACE:,} branches")
        return self._trace.copy()


def count_instructions(
    name: str, sources: Mapping[str, str], target: str, obs: Array, flags: Sequence[str] = EXACT
) -> Array:
    """The instructions that `<name>_step` executes for each row of `obs`, in one run from actuators at zero.

    `sources` are `<name>.h` and one C file, with the controller interface. On Cortex-M they may call libm.
    """
    tracer = Tracer(build_firmware(name, sources, target, flags))
    tracer.reset(np.zeros(0))
    return np.array([tracer.count(tracer.step(row)) for row in obs])
