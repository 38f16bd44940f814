"""Finds gains by flying candidates side by side in the compiled simulator: the cross-entropy method, on logarithms."""

from collections.abc import Mapping, Sequence

import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.progress import Progress
from auvdock.core.record import Array
from auvdock.core.rounding import significant
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name, names
from auvdock.core.task import Task
from auvdock.design.pid.law import lower
from auvdock.design.pid.loops import PidLoops
from auvdock.simulation.actuators import limited
from auvdock.simulation.batched import Batched
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.loop import Flights, Simulator

FIRST_SPREAD = 0.5  # standard deviation of a gain's logarithm
WIDEST = np.log(30)  # how far a gain may move from its first guess
NOT_REQUIRED = 0.4  # the weight of a scenario that the task has no requirement for
COMFORTABLE = 0.7  # share of a soft limit, or of the goal's radius across the approach, that costs nothing


def search(
    task: Task,
    hint: PidLoops,
    gains: Mapping[str, float],
    free: Sequence[str],
    rounds: int,
    candidates: int,
    runs: int,
    seed: int,
) -> dict[str, float]:
    """The gains named in `free`, to three figures. Each round has new runs, and all its candidates fly the same."""
    random, simulator, fleet = np.random.default_rng(seed), Simulator(task), _Fleet(task, hint, list(gains))
    first, moved = np.array(list(gains.values()), float), np.isin(list(gains), free)
    mean, covariance = np.zeros(len(free)), FIRST_SPREAD**2 * np.eye(len(free))
    weights = np.log(candidates // 4 + 1) - np.log(1 + np.arange(candidates // 4))
    weights /= weights.sum()
    milder = [name for name, scenario in task.scenarios.items() if name in task.required or _is_milder(task, scenario)]
    scenarios = dict.fromkeys(milder, runs // 3) | {task.hardest: runs}
    progress = Progress()

    for done in range(1, rounds + 1):
        tried = random.multivariate_normal(mean, covariance, candidates, method="cholesky").clip(-WIDEST, WIDEST)
        values = np.tile(first, (candidates, 1))
        values[:, moved] *= np.exp(tried)
        cost = np.zeros(candidates)
        for scenario, each in scenarios.items():
            fleet.gains = np.repeat(values, each, axis=0).T
            seeds = TRAINING_SEEDS + random.integers(1 << 40, size=each)
            flights = simulator.fly(fleet, task.scenario(scenario).as_monitored(), np.tile(seeds, candidates))
            weight = 1 if scenario in task.required else NOT_REQUIRED
            cost += weight * _cost(task, hint, flights, fleet).reshape(candidates, each).mean(axis=1)

        steps = tried[np.argsort(cost)[: len(weights)]] - mean
        mean = mean + weights @ steps
        covariance = 0.7 * covariance + 0.3 * (steps.T * weights) @ steps
        progress.say(f"pid: round {done} of {rounds}, {flights.soft.mean():.0%} soft on {scenario}")
    found = zip(np.array(list(gains))[moved], first[moved] * np.exp(mean), strict=True)
    return {str(name): significant(value, 3) for name, value in found}


def _is_milder(task: Task, scenario: Scenario) -> bool:
    """Gains for rough water alone may fail in calm. A scenario with disturbances of its own is not designed for."""
    hardest = task.scenario(task.hardest)
    parts = ("scale", "offset", "polar", "noise", "bias", "latency")
    within = all(getattr(scenario, part).keys() <= getattr(hardest, part).keys() for part in parts)
    return scenario.by_chance and within and scenario.delay <= hardest.delay


def _cost(task: Task, hint: PidLoops, flights: Flights, fleet: "_Fleet") -> Array:
    """In time-outs. A dock costs its time and its chatter, and more as it nears a limit; a miss, more if it is wide."""
    final = dict(zip(names(task.observations), flights.final.T, strict=True))
    shares = [np.sqrt(limit.squared_share(final)) for limit in task.soft]
    if task.goal.shape != "box":
        shares.append(np.sqrt(sum(offset**2 for offset in task.goal.across(final))))
    close_calls = sum(np.tanh(np.maximum(share - COMFORTABLE, 0)) for share in shares)
    chatter = flights.travel / task.most_periods
    docked = flights.time / task.timeout + hint.chatter * chatter + close_calls + 0.5 * ~flights.soft
    unsettled = hint.off_axis * fleet.off_axis / np.maximum(flights.steps, 1)
    return np.where(flights.docked, docked, 2 + 0.2 * np.log1p(fleet.nearest)) + unsettled


class _Fleet:
    """A pilot whose every run has its own column of `gains`. It notes how each run lies to the goal."""

    def __init__(self, task: Task, hint: PidLoops, gain_names: Sequence[str]) -> None:
        law = lower(task, hint, gain_names)
        obs = by_name(task.observations, law.inputs["obs"])
        distance = [task.goal.squared_norm(task.goal.offsets(obs)), task.goal.squared_aim(obs)]
        cmd = limited(task, law.outputs["cmd"], law.inputs["last"])
        self._law = Batched(Formula.trace(law.inputs, law.outputs | {"cmd": cmd, "distance": distance}))
        self._reset = law.reset
        self.gains = np.empty((len(gain_names), 0))

    def reset(self, cmd: Array) -> None:
        self._last, self._memory = cmd.T.copy(), self._reset.evaluate({"last": cmd})["memory"].T.copy()
        self.nearest, self.off_axis = np.full(len(cmd), 1e12), np.zeros(len(cmd))

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        runs = np.arange(len(obs)) if runs is None else runs
        last = self._last[:, runs]
        cmd, self._memory[:, runs], distance = self._law(obs.T, last, self._memory[:, runs], self.gains[:, runs])
        self._last[:, runs] = cmd
        self.nearest[runs] = np.fmin(self.nearest[runs], distance[0])
        self.off_axis[runs] += np.sqrt(np.fmin(distance[1], 1e6))
        return cmd.T, np.zeros(len(runs), np.int32)
