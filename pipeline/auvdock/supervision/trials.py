"""Runs of the plant under random commands, which show what its readings can do."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.simulation.actuators import limited
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.loop import Simulator

_RUNS, _MOST_PERIODS, _MOST_STEPS = 256, 120, 12_000  # of each trial; steps are those of the integrator
_MOST_SAMPLES = 8192
_LONGEST_HOLD = 60  # periods for which a command stays, on average, in the steadiest run
_AT_A_LIMIT = 0.6  # the share of commands


@dataclass(frozen=True)
class Samples:
    """Three noise-free readings in a row, and the commands that may act between the last two. One row a sample."""

    before: Array
    now: Array
    after: Array
    sent: Array  # the newest first, one after the other


def sample(task: Task) -> list[Samples]:
    """A set for each scenario, with the hardest last."""
    periods = min(task.most_periods, _MOST_PERIODS, max(4, _MOST_STEPS // task.substeps))
    simulator = Simulator(task.but(timeout=periods * task.period))
    depth = 1 + max(scenario.delay for scenario in task.scenarios.values())
    scenarios = [scenario.as_monitored().but(noise={}) for scenario in task.scenarios.values()]
    if anywhere := {at.name: (at.low, at.high) for at in task.plant.states if np.isfinite(at.high - at.low)}:
        scenarios.insert(0, scenarios[-1].but(start=scenarios[-1].start | anywhere))  # where only skill would lead
    return [_fly(simulator, scenario, depth) for scenario in scenarios]


def _fly(simulator: Simulator, scenario: Scenario, depth: int) -> Samples:
    task = simulator.task
    seeds = range(TRAINING_SEEDS, TRAINING_SEEDS + _RUNS)
    history = simulator.fly(RandomPilot(task), scenario, seeds, record=True).history
    assert history
    obs, low, high = history.obs, *ranges(task.observations)
    cmd = np.concatenate([np.tile(task.handover, (depth, _RUNS, 1)), history.cmd])
    inside = np.asarray(((low <= obs) & (obs <= high)).all(axis=2))
    period, run = np.nonzero(inside[:-2] & inside[1:-1] & inside[2:])
    kept = np.random.default_rng(0).permutation(len(period))[:_MOST_SAMPLES]
    period, run = period[kept] + 1, run[kept]
    sent = np.hstack([cmd[period + depth - age, run] for age in range(depth)])
    return Samples(obs[period - 1, run], obs[period, run], obs[period + 1, run], sent)


class RandomPilot:
    """Each run changes its commands at a pace of its own, so that both the sharpest turns and top speed occur."""

    def __init__(self, task: Task) -> None:
        self._task, self._rng = task, np.random.default_rng(0)
        wanted, last = (ca.SX.sym(name, len(task.commands)) for name in ("wanted", "last"))
        self._limits = Formula.trace({"wanted": wanted, "last": last}, {"cmd": limited(task, wanted, last)})

    def reset(self, cmd: Array) -> None:
        self._wanted, self._last = self._draw(len(cmd)), np.array(cmd, float)
        self._pace = _LONGEST_HOLD ** -self._rng.random(cmd.shape)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        changing = self._rng.random(self._pace.shape) < self._pace
        self._wanted = np.where(changing, self._draw(len(changing)), self._wanted)
        self._last = self._limits.evaluate({"wanted": self._wanted, "last": self._last})["cmd"]
        return self._last[slice(None) if runs is None else runs], np.zeros(len(obs), np.int32)

    def _draw(self, runs: int) -> Array:
        low, high = ranges(self._task.commands)
        share = 0.5 + self._rng.uniform(-0.5, 0.5, (runs, len(low))) / (1 - _AT_A_LIMIT)
        return np.asarray(low + (high - low) * share.clip(0, 1))
