"""Processor in the loop: the firmware runs under QEMU, and frames pass through its standard input and output."""

import os
import select
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.emulated.firmware import HAND_OVER, NEXT_PERIOD, build_firmware, frame_type
from auvdock.targets.pilot import require_sizes

PATIENCE = 10.0  # seconds of silence after which the firmware counts as hung
_PIPE_BYTES = 16384  # sent before the answers are read: any pipe holds this many, so neither side blocks
_FAULTED = 70  # the exit status of the fault handler in cortex_m/board.c


class EmulatedPilot:
    """Boots the firmware at once. `sources` are the controller's header and source, by file name."""

    def __init__(self, controller: Controller, sources: Mapping[str, str], target: str) -> None:
        self.firmware = build_firmware(controller.name, sources, target)
        self._complaints = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._qemu = subprocess.Popen(
            [*self.firmware.processor.qemu, self.firmware.image],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
        )
        self.close = weakref.finalize(self, _shut_down, self._qemu, self._complaints.close)
        self._failures, n_obs, n_cmd, size = np.frombuffer(self._receive(16), "<i4").tolist()
        require_sizes(controller, n_obs, n_cmd)
        self._frames = np.empty(0, frame_type(n_obs, n_cmd, size))

    def reset(self, cmd: Array) -> None:
        frames: Array = np.zeros(len(cmd), self._frames.dtype)
        frames["request"], frames["cmd"] = HAND_OVER, cmd
        frames["memory"] = 0x7F  # not zeros: a reset must set it all
        self._frames = self._exchange(frames)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        chosen = slice(None) if runs is None else runs
        frames = self._frames[chosen]
        frames["request"], frames["obs"], frames["cmd"] = NEXT_PERIOD, obs, np.nan
        self._frames[chosen] = answers = self._exchange(frames)
        return answers["cmd"].copy(), answers["status"].copy()

    def selftest(self) -> bool:
        """Whether the self-test passed when the image booted."""
        return bool(self._failures == 0)

    def _exchange(self, frames: Array) -> Array:
        assert self._qemu.stdin
        answers, together = bytearray(), max(1, _PIPE_BYTES // frames.itemsize)
        for first in range(0, len(frames), together):
            batch = frames[first : first + together]
            with suppress(BrokenPipeError):  # the missing answer is reported with its cause
                self._qemu.stdin.write(batch.tobytes())
                self._qemu.stdin.flush()
            answers += self._receive(batch.nbytes)
        return np.frombuffer(answers, frames.dtype)

    def _receive(self, size: int) -> bytearray:
        assert self._qemu.stdout
        received = bytearray()
        while len(received) < size:
            if not select.select([self._qemu.stdout], [], [], PATIENCE)[0]:
                raise self._failure(f"hangs: it gave no answer for {PATIENCE:g} s")
            if not (more := os.read(self._qemu.stdout.fileno(), size - len(received))):
                raise self._failure(self._why_it_stopped())
            received += more
        return received

    def _why_it_stopped(self) -> str:
        status = self._qemu.wait()
        if status == _FAULTED or -status in (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP):
            return "faults: a bad address, an undefined instruction or a stack overflow"
        self._complaints.seek(0)
        lines = [line for line in self._complaints if "warning" not in line]
        return f"stopped with status {status}: {lines[0].strip() if lines else 'QEMU gave no reason'}"

    def _failure(self, what: str) -> CheckFailed:
        self.close()
        return CheckFailed(f"{self.firmware.name} on the emulated {self.firmware.processor.name} {what}")


def _shut_down(qemu: subprocess.Popen[bytes], close_log: Callable[[], None]) -> None:
    with suppress(BrokenPipeError), qemu:
        qemu.kill()
    close_log()
