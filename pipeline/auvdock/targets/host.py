"""A controller's C, compiled for this machine and loaded through cffi."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from auvdock.codegen.render import render
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.core.tunable import checked_values
from auvdock.targets.pilot import require_sizes
from auvdock.targets.ports import Ported, port_caller, widest
from auvdock.targets.toolchain import EXACT, build, load

_FROM_NULL, _FROM_HANDOVER, _FROM_MEMORY = range(3)  # how a script of host/coverage.c.j2 starts its runs
_DECLARATIONS = """
extern const int64_t harness_sizes[3];
void harness_reset(void *states, int64_t count, const void *cmd);
void harness_step(void *states, int64_t count, const void *runs, const void *obs, void *cmd, void *status);
void harness_port(void *states, int64_t count, const void *runs, int port, void *values);
void harness_parameter(void *states, int64_t count, int sets, int which, void *values, void *refused);
void harness_hand_over(void *states, int64_t count, const void *cmd);
void harness_play(int64_t, int64_t, const void *, const void *, const void *, void *, void *);
int harness_selftest(void);
"""


class HostPilot(Ported):
    """Knows the controller only through its C interface. `sources` are its header and source, by file name.

    After each `reset`, the C's setter is given the `parameters`.
    """

    def __init__(
        self,
        controller: Controller,
        sources: Mapping[str, str],
        flags: Sequence[str] = EXACT,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        self.ports, self._tunables = controller.ports, list(controller.tunables)
        self._tuning = checked_values(controller.name, controller.tunables, parameters or {})
        self._widest = widest(self.ports)
        header = f"{controller.name}.h"
        harness = {"auvdock-harness.c": harness_source(controller), header: sources[header]}
        ffi, self._library = load(harness, _DECLARATIONS, [*flags, str(object_file(sources, flags))])
        self._buffer, self._null = ffi.from_buffer, ffi.NULL
        self.state_bytes, self._n_obs, self._n_cmd = self._library.harness_sizes
        require_sizes(controller, self._n_obs, self._n_cmd)
        self._states = np.empty((0, self.state_bytes), np.uint8)

    def reset(self, cmd: Array) -> None:
        cmd = np.ascontiguousarray(cmd, np.float32).reshape(len(cmd), self._n_cmd)
        self._states = np.full((len(cmd), self.state_bytes), 0x7F, np.uint8)  # not zeros: a reset must set it all
        self._library.harness_reset(self._buffer(self._states), len(cmd), self._buffer(cmd))
        for name, value in self._tuning.items():
            if self.set_parameter(self._tunables.index(name), value).any():
                raise CheckFailed(f"the C refuses {name} = {value}, which the saved controller allows")

    def hand_over(self, cmd: Array) -> None:
        """A reset of every run that keeps its parameters."""
        cmd = np.ascontiguousarray(cmd, np.float32).reshape(len(self._states), self._n_cmd)
        self._library.harness_hand_over(self._buffer(self._states), len(cmd), self._buffer(cmd))

    def set_parameter(self, which: int, values: Array | float) -> Array:
        """One value for each run, or for all. Gives the runs that refused theirs, as a mask."""
        return self._parameter(True, which, values)[1]

    def get_parameter(self, which: int) -> tuple[Array, Array]:
        """Each run's value, or a NaN where the C writes none; and the same mask."""
        return self._parameter(False, which, np.nan)

    def _parameter(self, sets: bool, which: int, given: Array | float) -> tuple[Array, Array]:
        count, buffer = len(self._states), self._buffer
        values, refused = np.full(count, given, np.float32), np.empty(count, np.int32)
        self._library.harness_parameter(buffer(self._states), count, sets, which, buffer(values), buffer(refused))
        return values, refused != 0

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        runs = self._numbers(runs)
        obs = np.ascontiguousarray(obs, np.float32).reshape(len(runs), self._n_obs)
        cmd, status = np.full((len(runs), self._n_cmd), np.nan, np.float32), np.empty(len(runs), np.int32)
        self._library.harness_step(self._buffer(self._states), len(runs), *map(self._buffer, (runs, obs, cmd, status)))
        return cmd, status

    def play(self, handover: Array | None, upsets: Array, obs: Array) -> tuple[Array, Array]:
        """Whole runs in one call, as `harness_play` describes. Arrays are indexed by step and then by run."""
        steps, runs = obs.shape[:2]
        cmd, status = np.full((steps, runs, self._n_cmd), np.nan, np.float32), np.empty((steps, runs), np.int32)
        given = (self._null if array is None else self._buffer(array) for array in _words(handover, upsets, obs))
        self._library.harness_play(steps, runs, *given, self._buffer(cmd), self._buffer(status))
        return cmd, status

    def follow(self, obs: Array) -> tuple[Array, ...]:
        """The first run, through a step a row. Gives its commands, its statuses, and each readable port after each."""
        if not self.readable:
            return self.step(obs, np.zeros(len(obs), int))
        first = np.zeros(1, int)
        steps = [(*self.step(row[None], first), *(self.read(port, first) for port in self.readable)) for row in obs]
        return tuple(map(np.concatenate, zip(*steps, strict=True)))

    def selftest(self) -> bool:
        return bool(self._library.harness_selftest() == 0)

    def memory(self, runs: Array | None = None) -> Array:
        return np.asarray(self._states[self._numbers(runs)].view(np.float32))

    def resume(self, memory: Array) -> None:
        self._states = np.array(memory, np.float32, order="C").view(np.uint8).reshape(len(memory), self.state_bytes)

    def _use_port(self, port: str, runs: Array | None) -> Array:
        runs, number = self._numbers(runs), list(self.ports).index(port)
        values, buffer = np.full((len(runs), self._widest), np.nan, np.float32), self._buffer
        self._library.harness_port(buffer(self._states), len(runs), buffer(runs), number, buffer(values))
        return values

    def _numbers(self, runs: Array | None) -> Array:
        """Checked, since the C would take any."""
        every = np.arange(len(self._states), dtype=np.int64)
        return every if runs is None else every[runs]


def object_file(sources: Mapping[str, str], flags: Sequence[str] = EXACT) -> Path:
    """A controller's C, compiled once for whatever flies or times it."""
    return build(sources, [*flags, "-fPIC", "-c"])


def harness_source(controller: Controller) -> str:
    name, tunable = controller.name, bool(controller.tunables)
    return render("host/harness.c.j2", name=name, tunable=tunable, port_caller=port_caller(name, controller.ports))


def script_bytes(handover: Array | None, upsets: Array, obs: Array) -> bytes:
    """The arguments of `play`, as host/coverage.c.j2 reads them."""
    start = _FROM_NULL if handover is None else _FROM_HANDOVER
    arrays = np.array([*obs.shape[:2], start], np.int64), *_words(handover, upsets, obs)
    return b"".join(array.tobytes() for array in arrays if array is not None)


def resumed_script_bytes(memory: Array, calls: Array, obs: Array) -> bytes:
    """The same for one step from each `memory`, before which the ports are called that its row of `calls` marks."""
    marks = calls @ (1 << np.arange(calls.shape[1]))
    return np.array([1, len(obs), _FROM_MEMORY], np.int64).tobytes() + b"".join(
        array.tobytes() for array in _words(memory, marks, obs) if array is not None
    )


def _words(handover: Array | None, upsets: Array, obs: Array) -> tuple[Array | None, Array, Array]:
    single = None if handover is None else np.ascontiguousarray(handover, np.float32)
    return single, np.ascontiguousarray(upsets, np.int32), np.ascontiguousarray(obs, np.float32)
