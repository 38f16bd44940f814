"""A controller in Python, sharing nothing with the generator: CasADi in double precision, NumPy and onnxruntime."""

from collections.abc import Callable

import numpy as np

from auvdock.core.controller import Controller, Network, Stage, Table
from auvdock.core.formula import Formula
from auvdock.core.guard import Guard, Status
from auvdock.core.record import Array

Vectors = dict[str, Array]


class ReferencePilot:
    """`last`, `memory`, `evidence` and `missed` are its whole state, one row a run.

    `disturb`, if set, is applied to every vector on its way into a stage. That shows whether a decision is so close
    to a tie that rounding may tip it.
    """

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.guard = Guard.of(controller)
        self.disturb: Callable[[Array], Array] = lambda vector: vector
        self._stages = [_evaluator(stage) for stage in controller.stages.values()]
        self.reset(np.empty((0, len(controller.commands))))

    def reset(self, cmd: Array) -> None:
        guard, seed = self.guard, self.controller.seed
        cmd = np.asarray(cmd, np.float32).astype(float)
        self.last = np.clip(np.where(_finite(cmd)[:, None], cmd, guard.safe), guard.cmd_low, guard.cmd_high)
        blank = np.zeros((len(cmd), len(self.controller.memory)))
        self.memory = seed.evaluate({"last": self.last})["memory"] if seed else blank
        self.evidence = np.zeros(len(cmd))
        self.missed = np.zeros(len(cmd), int)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        guard = self.guard
        runs = np.arange(len(self.last)) if runs is None else runs
        obs = np.asarray(obs, np.float32).astype(float)
        finite, last = _finite(obs), self.last[runs]
        seen = np.clip(obs, guard.obs_low, guard.obs_high)
        wanted, fault = last.copy(), np.zeros(len(runs), bool)
        wanted[finite], fault[finite] = self._decide(seen[finite], runs[finite])

        self.missed[runs] = np.where(finite, 0, self.missed[runs] + 1)
        lost = self.missed[runs] > guard.ride_through
        wanted[lost | fault] = guard.safe
        wanted = np.clip(wanted, last - guard.most_change, last + guard.most_change)
        self.last[runs] = np.clip(wanted, guard.cmd_low, guard.cmd_high)
        flags = {
            Status.NOT_FINITE: ~finite,
            Status.OUT_OF_RANGE: finite & (seen != obs).any(axis=1),
            Status.SIGNAL_LOST: lost & (self.controller.task is not None),
            Status.ARRIVED: self.evidence[runs] >= 1,
            Status.FAULT: fault,
        }
        return self.last[runs], np.array(list(flags), np.int32) @ np.array(list(flags.values()))

    def _decide(self, obs: Array, runs: Array) -> tuple[Array, Array]:
        """The command that the law or the arrival wants, and whether it is unusable."""
        vectors = {"obs": obs, "last": self.last[runs], "memory": self.memory[runs], "next": self.memory[runs]}
        for stage in self._stages:
            vectors |= stage({name: self.disturb(vector) for name, vector in vectors.items()})
        cmd, arrived = vectors["cmd"], np.zeros(len(runs), bool)
        if self.controller.task and self.guard.arrival:
            so_far = self.evidence[runs]
            evidence = self.guard.arrival.evaluate({"obs": self.disturb(obs)})["evidence"][:, 0]
            self.evidence[runs] = np.where(so_far >= 1, so_far, np.where(evidence > 0, so_far + evidence, 0))
            arrived = self.evidence[runs] >= 1
            cmd[arrived] = self.controller.task.hold.evaluate({"obs": self.disturb(obs[arrived])})["cmd"]
        sound = _finite(cmd) & (arrived | _finite(vectors["next"]))
        self.memory[runs[sound & ~arrived]] = vectors["next"][sound & ~arrived]
        return cmd, ~sound


def _finite(vectors: Array) -> Array:
    """Which rows single precision can hold."""
    return np.asarray((np.abs(vectors) <= np.finfo(np.float32).max).all(axis=1))


def _evaluator(stage: Stage) -> Callable[[Vectors], Vectors]:
    match stage:
        case Formula():
            return stage.evaluate
        case Table():
            return lambda vectors: {stage.target: _look_up(stage, vectors[stage.source])}
        case Network():
            from auvdock.networks.runtime import batch_runner  # onnxruntime is slow to import

            run = batch_runner(stage.data)
            return lambda vectors: {stage.target: run(vectors[stage.source]).astype(float)}


def _look_up(table: Table, points: Array) -> Array:
    cell = tuple(
        np.searchsorted(np.array(edges, np.float32), axis.astype(np.float32), side="right")
        for edges, axis in zip(table.edges, points.T, strict=True)
    )
    return np.array(table.rows)[table.choices[cell]]
