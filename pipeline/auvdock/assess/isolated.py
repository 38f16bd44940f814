"""C that may be wrong, run in a process of its own, so that a crash or an endless loop is only a failed check."""

import faulthandler
import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NoReturn, Self

from auvdock.bundle import Bundle
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.host import HostPilot
from auvdock.targets.pilot import Pilot
from auvdock.targets.ports import Ported
from auvdock.targets.toolchain import EXACT
from auvdock.targets.tools import ToolFailed

_SECONDS_A_CALL, _SECONDS_A_CHARACTER = 2.0, 5e-9  # of processor time; the second is for each step, and very generous
_WATCH_EVERY = 0.1  # seconds
_OUT_OF_TIME = 124  # the child's exit status
_ENDED_FROM_OUTSIDE = (-9, -15)  # SIGKILL, as when memory runs out, and SIGTERM


@dataclass(frozen=True)
class Program:
    """A bundle's C, free of its folder, so that a worker on another machine can fly it."""

    controller: Controller
    sources: Mapping[str, str]
    edited: bool
    parameters: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(bundle.controller, bundle.sources(), bundle.edited, bundle.parameters)

    def pilot(self, flags: Sequence[str] = EXACT) -> AbstractContextManager[Ported]:
        """C as generated has bounded loops and indices, and is spared the round trip to a child at every step."""
        if self.edited:
            return IsolatedPilot(self.controller, self.sources, flags, self.parameters)
        return nullcontext(HostPilot(self.controller, self.sources, flags, self.parameters))


class IsolatedPilot(Ported):
    """A `HostPilot` in a child process, which does nothing but call the C."""

    def __init__(
        self,
        controller: Controller,
        sources: Mapping[str, str],
        flags: Sequence[str] = EXACT,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        make_pilot = partial(HostPilot, controller, dict(sources), flags, parameters)
        pilot = make_pilot()
        self.ports = pilot.ports
        self._seconds_a_step = _SECONDS_A_CHARACTER * sum(map(len, sources.values()))
        self._pipe, childs_end = multiprocessing.Pipe()
        ends = (childs_end, self._pipe)
        if hasattr(os, "fork"):
            self._child = _start(multiprocessing.get_context("fork"), lambda: pilot, *ends)
        else:  # slower. Unlike "spawn", loky does not run the user's script again.
            from joblib.externals.loky.backend import get_context

            self._child = _start(get_context("loky"), make_pilot, *ends)
        childs_end.close()
        try:
            self._pipe.recv()
        except (EOFError, OSError):
            raise ToolFailed("no process could be started to run the C in") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._child.terminate()
        self._child.join()

    def reset(self, cmd: Array) -> None:
        self._call("reset", len(cmd), cmd)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        cmd, status = self._call("step", len(obs), obs, runs)
        return cmd, status

    def play(self, handover: Array | None, upsets: Array, obs: Array) -> tuple[Array, Array]:
        cmd, status = self._call("play", obs.shape[0] * obs.shape[1], handover, upsets, obs)
        return cmd, status

    def follow(self, obs: Array) -> tuple[Array, ...]:
        return tuple(self._call("follow", len(obs), obs))

    def hand_over(self, cmd: Array) -> None:
        self._call("hand_over", len(cmd), cmd)

    def set_parameter(self, which: int, values: Array | float) -> Array:
        refused: Array = self._call("set_parameter", 0, which, values)
        return refused

    def get_parameter(self, which: int) -> tuple[Array, Array]:
        values, refused = self._call("get_parameter", 0, which)
        return values, refused

    def selftest(self) -> bool:
        return bool(self._call("selftest", 100))

    def memory(self, runs: Array | None = None) -> Array:
        words: Array = self._call("memory", 0, runs)
        return words

    def resume(self, memory: Array) -> None:
        self._call("resume", 0, memory)

    def _use_port(self, port: str, runs: Array | None) -> Array:
        values: Array = self._call("_use_port", 0, port, runs)
        return values

    def _call(self, method: str, steps: int, *arguments: object) -> Any:
        try:
            self._pipe.send((method, _SECONDS_A_CALL + steps * self._seconds_a_step, arguments))
            return self._pipe.recv()
        except (EOFError, OSError):
            self._child.join()
            raise _failure(self._child.exitcode or 0, method) from None


def _failure(code: int, method: str) -> CheckFailed | ToolFailed:
    method = {"play": "reset or step", "_use_port": "port"}.get(method, method)
    if code == _OUT_OF_TIME:
        return CheckFailed(f"the C never returns from its {method} function")
    if code in _ENDED_FROM_OUTSIDE:
        return ToolFailed("the process that ran the C was killed; memory may have run out")
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return CheckFailed(f"the C crashed ({cause}) in its {method} function")


def _start(context: Any, *arguments: object) -> BaseProcess:
    """Also from a daemon, such as a Dask worker. It may have no children, lest they outlive it, but this one cannot."""
    child: BaseProcess = context.Process(target=_serve, args=arguments, daemon=True)
    parent = multiprocessing.current_process()
    was_daemon, parent.daemon = parent.daemon, False
    try:
        child.start()
    finally:
        parent.daemon = was_daemon
    return child


def _serve(make_pilot: Callable[[], Pilot], pipe: Connection, parents_end: Connection) -> NoReturn:
    deadline = math.inf

    def watch() -> None:  # cffi lets other threads run during a call
        while time.process_time() < deadline:
            time.sleep(_WATCH_EVERY)
        os._exit(_OUT_OF_TIME)

    try:
        parents_end.close()
        _crash_quietly()
        pilot = make_pilot()
        threading.Thread(target=watch, daemon=True).start()
        pipe.send("ready")
        while True:
            method, seconds, arguments = pipe.recv()
            deadline = time.process_time() + seconds
            pipe.send(getattr(pilot, method)(*arguments))
    finally:
        os._exit(1)  # with no traceback at Ctrl-C, or when the parent has gone


def _crash_quietly() -> None:
    faulthandler.disable()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(ImportError):  # Windows has neither the module nor core files
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
