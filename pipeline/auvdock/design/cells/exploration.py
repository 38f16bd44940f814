"""Transitions with no model: seen while driving a plant that offers only reset and step."""

import logging
import math
import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.task import Task
from auvdock.design.cells.grid import Grid
from auvdock.design.cells.layout import Edges
from auvdock.design.cells.transitions import LONGEST_HOLD, Transitions
from auvdock.simulation import draws
from auvdock.simulation.outcomes import FLYING, SOFT, judge

_ENDED = -1
_EPISODE = 0.1  # of the time-out; from then on, the plant is reset if it is somewhere better known than its start
log = logging.getLogger(__name__)


class Rig(Protocol):
    """A plant as a learner meets it. Both calls return its observations."""

    def reset(self) -> Sequence[float]:
        """Put it somewhere to start from: the more varied, the better."""

    def step(self, cmd: Sequence[float]) -> Sequence[float]:
        """Apply a command for one period."""


def explore(rig: Rig, task: Task, grid: Grid, edges: Edges, seconds: float, seed: int) -> Transitions:
    """In each cell, hold the action least tried there until the plant leaves.

    Of `task`, only the period, the goal and the limits are used. Every period of a stay is a sample of that cell,
    with the stay's landing and the time that remained.
    """
    shape, inner = tuple(len(axis) - 1 for axis in edges), [axis[1:-1].tolist() for axis in edges]
    symbols, actions, chance = ca.SX.sym("obs", len(shape)), len(grid.actions), random.Random(seed)
    referee = _InPlace(ca.Function("referee", [symbols], [judge(task, symbols, 0)]))
    pairs, periods = math.prod(shape) * actions, round(seconds / task.period)
    tries, spent = [0] * pairs, np.zeros(pairs)
    landings: Counter[tuple[int, int]] = Counter()

    def read(obs: Sequence[float]) -> tuple[int, float]:
        if len(obs) != len(shape):
            raise BadInput(f"the plant gave {len(obs)} observations, but the task has {len(shape)}")
        cell = 0
        for places, cells, value in zip(inner, shape, obs, strict=True):
            cell = cell * cells + bisect_right(places, value)
        referee.inputs[0][:] = obs
        return cell, referee()[0]

    outcome, longest_hold = float(SOFT), math.ceil(LONGEST_HOLD * grid.failure / task.period)
    cell = start = age = elapsed = spoke = 0
    while elapsed < periods:
        better_known = tries[cell * actions] >= tries[start * actions] and age >= _EPISODE * task.most_periods
        if outcome != FLYING or age >= task.most_periods or better_known:
            cell = start = read(rig.reset())[0]
            age = 0
        pair = min(range(cell * actions, (cell + 1) * actions), key=lambda pair: tries[pair] + chance.random())
        for stay in range(1, min(longest_hold, periods - elapsed) + 1):  # noqa: B007
            landing, outcome = read(rig.step(grid.actions[pair % actions]))
            if landing != cell or outcome != FLYING:
                break
        tries[pair] += 1
        spent[pair] += stay * ((stay + 1) / 2 * task.period + (grid.failure if outcome > SOFT else 0))
        landings[pair, landing if outcome == FLYING else _ENDED] += stay
        cell, age, elapsed = landing, age + stay, elapsed + stay
        if elapsed - spoke > 300_000:
            log.info("explored the plant for %.0f of %.0f s", (spoke := elapsed) * task.period, seconds)

    seen = np.array([(*key, count) for key, count in sorted(landings.items())], np.int64).reshape(-1, 3)
    samples = np.bincount(seen[:, 0], seen[:, 2], pairs)
    source, to, count = seen[seen[:, 1] != _ENDED].T
    cost = np.where(samples > 0, spent / np.maximum(samples, 1), grid.failure)  # what was never tried is shunned
    first = np.searchsorted(source, np.arange(pairs + 1))
    weight = count / samples[source]
    return Transitions(shape, cost.astype("f4"), first.astype("u4"), to.astype("u4"), weight.astype("f4"))


class SimulatedRig:
    """A task's own plant behind reset and step, started as its hardest scenario draws it, with exact sensors."""

    def __init__(self, task: Task, seed: int) -> None:
        x, u, param = task.plant.symbols()
        t, following = ca.SX.sym("t"), x
        for _ in range(task.substeps):
            following = task.plant.rk4(following, u, param, task.plant.step)
        results = ca.vertcat(following, t + task.period, task.observe.function(following, param, t + task.period))
        self._advance = _InPlace(ca.Function("advance", [ca.vertcat(x, t), u, param], [results]))
        self._task, self._run = task, draws.TRAINING_SEEDS + (seed << 24)

    def reset(self) -> Sequence[float]:
        task, (clocked, _, param) = self._task, self._advance.inputs
        self._run += 1
        x, drawn = draws.starts(task, task.scenario(task.hardest), np.array([self._run]))
        clocked[:], param[:] = (*x[:, 0], 0), drawn[:, 0]
        return list(task.observe.function(x, drawn, 0).elements())

    def step(self, cmd: Sequence[float]) -> Sequence[float]:
        clocked, u, _ = self._advance.inputs
        u[:] = cmd
        results = self._advance()
        clocked[:] = results[: len(clocked)]
        return results[len(clocked) :]


class _InPlace:
    """A CasADi function of the arrays in `inputs`. An ordinary call would cost twenty times as much."""

    def __init__(self, function: ca.Function) -> None:
        self.inputs = [np.zeros(function.numel_in(position)) for position in range(function.n_in())]
        self._result = np.zeros(function.numel_out(0))
        self._buffer, self._call = function.buffer()
        for position, array in enumerate(self.inputs):
            self._buffer.set_arg(position, array.data)
        self._buffer.set_res(0, self._result.data)

    def __call__(self) -> list[float]:
        self._call()
        return list(self._result.tolist())
