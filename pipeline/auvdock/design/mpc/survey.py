"""Where the plant goes under a few simple commands, and which of its parameters are worth estimating."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.task import Task
from auvdock.simulation import draws

_RANDOM_RUNS, _SAMPLES_A_RUN, _MOST_STEPS_A_SAMPLE, _SAMPLES_A_COMMAND = 12, 40, 25, 8
_DRAWS = 1024
_A_RUN, _A_WHILE = 1 / 5, 1 / 20  # of the time-out


@dataclass(frozen=True)
class Survey:
    """One column a sample. All are within the task's bounds."""

    x: Array
    u: Array
    first: Array  # the states that runs start from
    usual: Array  # each parameter, in the middle of its range in the hardest scenario
    low: Array  # and over all scenarios
    high: Array

    @property
    def spread(self) -> Array:
        """The standard deviation of each parameter."""
        return (self.high - self.low) / np.sqrt(12)


def survey(task: Task) -> Survey:
    """Each command alone at either limit, and then all of them at random."""
    plant, rng, hardest = task.plant, np.random.default_rng(0), task.scenario(task.hardest)
    seeds = draws.TRAINING_SEEDS + np.arange(_DRAWS)
    first = draws.starts(task, hardest, seeds)[0]
    drawn = np.hstack([draws.starts(task, scenario, seeds)[1] for scenario in task.scenarios.values()])
    usual = np.array(
        [
            value * np.mean(hardest.scale.get(name, 1)) + np.mean(hardest.offset.get(name, 0))
            for name, value in zip(names(plant.parameters), plant.nominal, strict=True)
        ]
    )
    limits, alone = np.array(ranges(task.commands)), np.eye(len(task.commands), dtype=bool)
    steady = [np.where(chosen, limit, task.handover) for limit in limits for chosen in alone]
    runs = [(task.start, np.tile(command, (_SAMPLES_A_RUN, 1))) for command in steady]
    for start in first.T[:_RANDOM_RUNS]:
        commands = rng.uniform(limits[0], limits[1], (_SAMPLES_A_RUN // _SAMPLES_A_COMMAND, len(alone)))
        runs.append((start, commands.repeat(_SAMPLES_A_COMMAND, axis=0)))

    steps = int(np.clip(task.timeout * _A_RUN / _SAMPLES_A_RUN / plant.step, 1, _MOST_STEPS_A_SAMPLE))
    fly, flown = plant.stepper().function.mapaccum(steps * _SAMPLES_A_RUN), []
    for start, commands in runs:
        x = np.hstack([np.c_[list(start)], fly(start, commands.repeat(steps, axis=0).T, usual).full()])[:, :-1:steps]
        kept = np.logical_and.accumulate(_within_bounds(task, x, usual) | (np.arange(_SAMPLES_A_RUN) == 0))
        flown.append((x[:, kept], commands.T[:, kept]))
    x, u = map(np.hstack, zip(*flown, strict=True))
    return Survey(x, u, first, usual, drawn.min(axis=1), drawn.max(axis=1))


def worth_estimating(task: Task, seen: Survey, moving: list[int], most: int) -> tuple[list[int], Array]:
    """The parameters to estimate, and the error that the others leave in the rate of each of the `moving` states.

    Offsets come first, such as a current. The others rank by how far they move the goal's observations in a while.
    """
    (x, u, param), varied, n = task.plant.symbols(), np.flatnonzero(seen.spread > 0).tolist(), len(moving)
    obs = task.observe.function(x, param, task.timeout * _A_WHILE)
    both = ca.vertcat(task.plant.rates.function(x, u, param)[moving], obs)
    slopes = ca.jacobian(both, ca.vertcat(x[moving], *(param[at] for at in varied)))
    slopes = sampled(slopes, [x, u, param], [seen.x, seen.u, seen.usual]) * np.append(np.ones(n), seen.spread[varied])
    by_state, by_parameter = slopes[:, :, :n], slopes[:, :, n:]
    response = np.linalg.pinv(np.eye(n) / (task.timeout * _A_WHILE) - by_state[:, :n]) @ by_parameter[:, :n]
    moved = np.quantile(np.abs(by_state[:, n:] @ response + by_parameter[:, n:]), 0.8, axis=0)
    widths = {name: high - low for name, (low, high) in task.goal.spans.items()}
    effects = (moved / np.c_[[widths.get(at.name, at.high - at.low) for at in task.observations]]).max(axis=0)
    scaled = {name for scenario in task.scenarios.values() for name in scenario.scale}
    felt = np.flatnonzero(np.abs(by_parameter).max(axis=(0, 1)))
    ranked = sorted(felt, key=lambda at: (task.plant.parameters[varied[at]].name in scaled, -effects[at]))
    left = np.sqrt(np.square(by_parameter[:, :n, ranked[most:]]).sum(axis=2).mean(axis=0))
    return sorted(varied[at] for at in ranked[:most]), left


def sampled(matrix: Symbol, symbols: list[Symbol], samples: list[Array]) -> Array:
    """By sample, row and column. Whatever is not finite counts as zero."""
    values = ca.Function("sampled", symbols, [ca.densify(ca.vec(matrix))])(*(np.c_[each] for each in samples)).full()
    return np.nan_to_num(values.T.reshape(-1, matrix.size2(), matrix.size1()).mT, posinf=0, neginf=0)


def _within_bounds(task: Task, x: Array, param: Array) -> Array:
    obs, (low, high) = task.observe.function(x, param, 0).full().T, ranges(task.observations)
    bounded = np.isin(names(task.observations), task.bounds)
    return np.asarray(((low <= obs) & (obs <= high) | ~bounded).all(axis=1) & np.isfinite(x).all(axis=0))
