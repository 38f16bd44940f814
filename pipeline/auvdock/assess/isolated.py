"""C that may be wrong, run in a process of its own, so that a crash or an endless loop is only a failed check."""

import faulthandler
import os
import resource
import signal
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Self

from auvdock.bundle import Bundle
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.host import HostPilot
from auvdock.targets.pilot import Pilot

_SECONDS_A_CALL, _SECONDS_A_CHARACTER = 2.0, 5e-9  # of processor time; the second is for each step, and very generous


@dataclass(frozen=True)
class Program:
    """A bundle's C, free of its folder, so that a worker on another machine can fly it."""

    controller: Controller
    sources: Mapping[str, str]
    edited: bool

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(bundle.controller, bundle.sources(), bundle.edited)

    def pilot(self) -> AbstractContextManager[Pilot]:
        """C as generated has bounded loops and indices, and is spared the round trip to a child at every step."""
        if self.edited:
            return IsolatedPilot(self.controller, self.sources)
        return nullcontext(HostPilot(self.controller, self.sources))


class IsolatedPilot:
    """A `HostPilot` in a forked child, which does nothing but call the C."""

    def __init__(self, controller: Controller, sources: Mapping[str, str]) -> None:
        pilot = HostPilot(controller, sources)
        self._seconds_a_step = _SECONDS_A_CHARACTER * sum(map(len, sources.values()))
        self._pipe, childs_end = Pipe()
        self._child: int | None = os.fork()
        if self._child == 0:
            self._pipe.close()
            _serve(pilot, childs_end)
        childs_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        if self._child:
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)

    def reset(self, cmd: Array) -> None:
        self._call("reset", len(cmd), cmd)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        cmd, status = self._call("step", len(obs), obs, runs)
        return cmd, status

    def selftest(self) -> bool:
        return bool(self._call("selftest", 100))

    def _call(self, method: str, steps: int, *arguments: object) -> Any:
        assert self._child
        try:
            self._pipe.send((method, _SECONDS_A_CALL + steps * self._seconds_a_step, arguments))
            return self._pipe.recv()
        except (EOFError, OSError):
            code = os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])
            self._child = None
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            what = "never returns from" if code == -signal.SIGPROF else f"crashed ({cause}) in"
            raise CheckFailed(f"the C {what} its {method} function") from None


def _serve(pilot: HostPilot, pipe: Connection) -> NoReturn:
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        while True:
            method, seconds, arguments = pipe.recv()
            signal.setitimer(signal.ITIMER_PROF, seconds)
            pipe.send(getattr(pilot, method)(*arguments))
    finally:
        os._exit(1)  # never back into the parent's code
