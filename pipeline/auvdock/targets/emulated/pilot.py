"""Processor in the loop: the firmware runs under QEMU, and frames pass through its standard input and output."""

from collections.abc import Mapping

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.emulated.firmware import FIRST_PORT, HAND_OVER, NEXT_PERIOD, build_firmware, frame_type
from auvdock.targets.emulated.qemu import Qemu, Stopped
from auvdock.targets.pilot import require_sizes
from auvdock.targets.ports import Ported, widest
from auvdock.targets.tools import ToolFailed

_PIPE_BYTES = 4096  # sent before the answers are read: any pipe holds this many, so neither side blocks
_GREETING_BYTES = 16
_IDLE = {
    "idle.h": """enum { IDLE_N_OBS = 1, IDLE_N_CMD = 1 };
typedef int idle_state;
#define idle_reset(state, cmd)
#define idle_step(state, obs, cmd) 0
#define idle_selftest() 0
""",
    "idle.c": '#include "idle.h"\n',
}


class EmulatedPilot(Ported):
    """Boots the firmware at once. `sources` are the controller's header and source, by file name."""

    def __init__(self, controller: Controller, sources: Mapping[str, str], target: str) -> None:
        self.ports = controller.ports
        self.firmware = build_firmware(controller.name, sources, target, ports=self.ports)
        self._qemu = Qemu(self.firmware)
        self.close = self._qemu.close
        self._failures, n_obs, n_cmd, size = np.frombuffer(self._ask(b"", _GREETING_BYTES), "<i4").tolist()
        require_sizes(controller, n_obs, n_cmd)
        self._frames = np.empty(0, frame_type(n_obs, n_cmd, size, widest(self.ports)))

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

    def memory(self, runs: Array | None = None) -> Array:
        return np.array(self._frames["memory"][slice(None) if runs is None else runs]).view(np.float32)

    def resume(self, memory: Array) -> None:
        frames: Array = np.zeros(len(memory), self._frames.dtype)
        frames["memory"] = np.ascontiguousarray(memory, np.float32).view(np.uint8)
        self._frames = frames

    def _use_port(self, port: str, runs: Array | None) -> Array:
        chosen = slice(None) if runs is None else runs
        frames = self._frames[chosen]
        frames["request"], frames["port"] = FIRST_PORT + list(self.ports).index(port), np.nan
        self._frames[chosen] = answers = self._exchange(frames)
        return np.array(answers["port"])

    def _exchange(self, frames: Array) -> Array:
        answers, together = bytearray(), max(1, _PIPE_BYTES // frames.itemsize)
        for first in range(0, len(frames), together):
            batch = frames[first : first + together]
            answers += self._ask(batch.tobytes(), batch.nbytes)
        return np.frombuffer(answers, frames.dtype)

    def _ask(self, request: bytes, size: int) -> bytes:
        try:
            return self._qemu.ask(request, size)
        except Stopped as what:
            target = self.firmware.processor.name
            _require_working_emulator(target)
            raise CheckFailed(f"{self.firmware.name} on the emulated {target} {what}") from None


def _require_working_emulator(target: str) -> None:
    """The C is blamed only if the same firmware boots around a controller that does nothing."""
    firmware = build_firmware("idle", _IDLE, target)
    try:
        Qemu(firmware).ask(b"", _GREETING_BYTES)
    except Stopped as what:
        raise ToolFailed(f"{firmware.processor.qemu[0]} does not work: even an empty controller {what}") from None
