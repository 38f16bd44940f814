"""A firmware running under QEMU, which answers through its standard input and output."""

import signal
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress

from auvdock.targets.emulated.firmware import Firmware
from auvdock.targets.tools import ToolFailed

TIMEOUT = 10.0  # seconds without an answer after which the firmware counts as hung
_FAULTED = 70  # the exit status of the fault handler in cortex_m/board.c
_FAULT_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGTRAP")  # qemu-user passes on those of its program


class Stopped(Exception):
    """The firmware gave no answer. The message says what it did instead."""


class Qemu:
    def __init__(self, firmware: Firmware) -> None:
        self._processor = firmware.processor
        self._complaints = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*firmware.processor.qemu, firmware.image],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
        )
        self._hung = False
        self.close = weakref.finalize(self, _shut_down, self._process, self._complaints.close)

    def ask(self, request: bytes, size: int) -> bytes:
        """Send `request`, and wait for an answer of `size` bytes."""
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(TIMEOUT, self._give_up)
        watchdog.start()
        try:
            with suppress(OSError):  # the missing answer is reported with its cause
                self._process.stdin.write(request)
                self._process.stdin.flush()
            answer = self._process.stdout.read(size)
            if len(answer) < size:
                failure = self._failure()
                self.close()
                raise failure
            return answer
        finally:
            watchdog.cancel()

    def _give_up(self) -> None:
        self._hung = True
        self._process.kill()

    def _failure(self) -> Stopped | ToolFailed:
        status = self._process.wait()
        if self._hung:
            return Stopped(f"hangs: it gave no answer for {TIMEOUT:g} s")
        ended_by = {-number: number.name for number in signal.Signals}.get(status)
        if status == _FAULTED or (ended_by in _FAULT_SIGNALS and not self._processor.is_thumb):
            return Stopped("faults: a bad address, an undefined instruction or a stack overflow")
        self._complaints.seek(0)
        reason = next((line.strip() for line in self._complaints if "warning" not in line), "QEMU gave no reason")
        if ended_by in ("SIGKILL", "SIGTERM", *_FAULT_SIGNALS) or "terminating on signal" in reason:
            return ToolFailed(f"{self._processor.qemu[0]} was ended by {ended_by or 'a signal'}")
        return Stopped(f"stopped with status {status}: {reason}")


def _shut_down(qemu: subprocess.Popen[bytes], close_log: Callable[[], None]) -> None:
    with suppress(OSError), qemu:
        qemu.kill()
    close_log()
