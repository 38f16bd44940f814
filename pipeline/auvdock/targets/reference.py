"""A controller in Python, sharing nothing with the generator: CasADi in double precision, NumPy and onnxruntime."""

from collections.abc import Mapping

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.guard import Guard, Status
from auvdock.core.record import Array
from auvdock.core.stages import Block, walk
from auvdock.core.tunable import checked_values
from auvdock.targets.interpreter import Compute, Interpreter, Vectors, compute, finite_rows
from auvdock.targets.ports import Ported

_AT_ONCE = 1024  # runs, whose vectors then stay in the processor's cache


class ReferencePilot(Ported):
    """`last`, `state` and `tuned` are all that it keeps, one row a run. Each run starts with the `parameters`."""

    def __init__(
        self, controller: Controller, parameters: Mapping[str, float] | None = None, compute: Compute = compute
    ) -> None:
        tunables = controller.tunables
        given = checked_values(controller.name, tunables, parameters or {})
        self._first_values = np.array([given.get(name, each.value) for name, each in tunables.items()], np.float32)
        self.controller = controller
        self.guard = Guard.of(controller)
        self.ports, self._port_paths = controller.ports, controller.port_paths
        self._interpreter = Interpreter(controller.stages, list(tunables), compute)
        self.reset(np.empty((0, len(controller.commands))))

    def reset(self, cmd: Array) -> None:
        guard, cmd = self.guard, np.asarray(cmd, np.float32).astype(float)
        self.last = np.clip(np.where(finite_rows(cmd)[:, None], cmd, guard.safe), guard.cmd_low, guard.cmd_high)
        self.state = {path: np.zeros((len(cmd), state.size)) for path, state in self.controller.state.items()}
        self.tuned = np.tile(self._first_values.astype(float), (len(cmd), 1))
        for path, stage in walk(self.controller.stages):
            if isinstance(stage, Block) and stage.reset:
                initial = stage.reset.evaluate({"last": self.last})
                self.state |= {(*path, name): value for name, value in initial.items()}

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        guard = self.guard
        runs = np.arange(len(self.last)) if runs is None else runs
        if len(runs) > _AT_ONCE:
            parts = (
                self.step(obs[at : at + _AT_ONCE], runs[at : at + _AT_ONCE]) for at in range(0, len(runs), _AT_ONCE)
            )
            cmd, status = map(np.concatenate, zip(*parts, strict=True))
            return cmd, status
        last = self.last[runs]
        given, status = self._admit(np.asarray(obs, np.float32).astype(float))
        wanted, usable = last.copy(), status & guard.fall_back == 0

        given = {name: vector[usable] for name, vector in (given | {"last": last}).items()}
        vectors, fault = self._interpreter.run(given, self.state, runs[usable], self.tuned)
        wanted[usable] = vectors["cmd"]
        status[usable] |= Status.FAULT * (fault | ~finite_rows(vectors["cmd"]))
        for name, flag in guard.raised.items():
            status[usable] |= flag * (vectors[name][:, 0] != 0)

        wanted[status & guard.fall_back != 0] = guard.safe
        wanted = np.clip(wanted, last - guard.most_change, last + guard.most_change)
        self.last[runs] = np.clip(wanted, guard.cmd_low, guard.cmd_high)
        return self.last[runs], status

    def upset(self, words: Array) -> None:
        """Makes one word of each run's state a NaN. They are counted as they lie in the C's struct."""
        first = self.last.shape[1]
        for vectors in (*self.state.values(), self.tuned):
            vectors[words[:, None] == first + np.arange(vectors.shape[1])] = np.nan
            first += vectors.shape[1]

    def memory(self, runs: Array | None = None) -> Array:
        return np.hstack([self.last, *self.state.values(), self.tuned])[slice(None) if runs is None else runs]

    def resume(self, memory: Array) -> None:
        ends = np.cumsum([vector.shape[1] for vector in (self.last, *self.state.values())])
        self.last, *vectors, self.tuned = (part.astype(float) for part in np.split(memory, ends, axis=1))
        self.state = dict(zip(self.state, vectors, strict=True))

    def _use_port(self, port: str, runs: Array | None) -> Array:
        kept, known = self.state[self._port_paths[port]], self.ports[port]
        rows = np.arange(len(kept)) if runs is None else runs
        if known.kind == "order":
            kept[rows] = 1
        if known.kind == "choice":
            return np.searchsorted(np.arange(len(known.choices) - 1) + 0.5, kept[rows], side="right")
        return np.asarray(kept[rows])

    def _admit(self, obs: Array) -> tuple[Vectors, Array]:
        present = np.isfinite(obs)
        limited = np.clip(np.where(present, obs, 0), self.guard.obs_low, self.guard.obs_high)
        wrong = np.isinf(obs) if self.controller.intermittent else ~present
        status = np.where(wrong.any(axis=1), Status.NOT_FINITE, 0).astype(np.int32)
        if self.controller.monitored:
            return {"reading": limited, "present": present.astype(float)}, status
        status[(status == 0) & (limited != obs).any(axis=1)] = Status.OUT_OF_RANGE
        return {"obs": limited}, status
