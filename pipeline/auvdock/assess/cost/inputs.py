"""The observations that a controller is measured on. A run is an array with one row a step."""

from collections.abc import Iterator

import numpy as np

from auvdock.assess.isolated import Program
from auvdock.bundle import Bundle
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.task import Task
from auvdock.simulation.loop import Simulator
from auvdock.targets.probe_inputs import plausible_readings

_RUNS, _RANDOM_STEPS = 32, 64
_MOST_PERIODS, _RUNS_WITH_EVERY_SENSOR = 2000, 4
_FIRST_READINGS, _STEPS_TO_END = 16, 12
_UNREST = 1e-4  # of a range


def handover(controller: Controller) -> Array:
    return np.array(controller.task.handover if controller.task else [0] * len(controller.commands), np.float32)


def ordinary_runs(bundle: Bundle) -> tuple[list[Array], str]:
    """Runs flown by the bundle's C, or random ones where it has no task. Also says which.

    Edited C meets them in a child process first, so that what would crash the measurement is a failed check.
    """
    controller, rng = bundle.controller, np.random.default_rng(0)
    with Program.of(bundle).pilot() as pilot:
        if task := controller.task:
            history = Simulator(task).fly(pilot, task.hardest, range(_RUNS), record=True, periods=_MOST_PERIODS).history
            assert history
            flown = [history.obs[~np.isnan(history.status[:, run]), run] for run in range(_RUNS)]
            if flown := [run for run in flown if len(run)]:  # a run may start in the goal
                return flown, f"flown in scenario {task.hardest}"
        runs = [_random(controller, rng, _RANDOM_STEPS) for _ in range(_RUNS)]
        pilot.reset(np.tile(handover(controller), (_RUNS, 1)))
        pilot.step(np.vstack(runs), np.repeat(range(_RUNS), _RANDOM_STEPS))
        return runs, "on random observations"


def scattered_steps(bundle: Bundle, runs: list[Array]) -> Iterator[tuple[Array, Array]]:
    """Steps of `ordinary_runs` at random, each with the memory that the host's C has before it."""
    pilot, rng = bundle.pilot(), np.random.default_rng(2)
    steps = [(run, at) for run in runs for at in range(len(run))]
    for number in rng.permutation(len(steps)):
        run, at = steps[number]
        pilot.reset(handover(bundle.controller)[None])
        pilot.step(run[:at], np.zeros(at, int))
        yield pilot.memory()[0], run[at]


def rare_runs(controller: Controller) -> list[Array]:
    """Short runs that reach what a flight seldom does: the whole range and beyond, a lost signal, either ending.

    The monitor believes a first reading, and sets aside one that jumps from the last or repeats it.
    """
    rng, task = np.random.default_rng(1), controller.task
    anywhere = _random(controller, rng, 4)
    lost = np.full_like(anywhere[:1], np.nan)
    runs = [np.vstack([anywhere[:2], lost, anywhere[2:3] * 1e3, anywhere[3:] * 1e30])]
    if task and controller.intermittent:  # every sensor at once, which is the most work for a filter
        runs += list(plausible_readings(rng, task, _RUNS_WITH_EVERY_SENSOR, lost=0).swapaxes(0, 1))
    elif task:
        dropout = np.repeat(lost, min(round(task.ride_through / task.period), task.most_periods) + 2, axis=0)
        low, high = ranges(controller.observations)
        width = np.nan_to_num(high - low, posinf=1)
        astray = np.where(np.isin(names(task.observations), task.bounds), high + width / 2, _in_goal(task))
        unrest = _UNREST * width * rng.normal(size=(_STEPS_TO_END, len(width)))
        runs += [np.vstack([anywhere[:1], dropout]), _in_goal(task) + unrest, astray + unrest]
        runs += list(_random(controller, rng, _FIRST_READINGS)[:, None])
    return runs


def _random(controller: Controller, rng: np.random.Generator, steps: int) -> Array:
    """Uniform over an observation's range, or standard normal where it has none."""
    low, high = ranges(controller.observations)
    bounded, shape = np.isfinite(high - low), (steps, len(low))
    uniform = rng.uniform(np.where(bounded, low, 0), np.where(bounded, high, 1), shape)
    return np.where(bounded, uniform, rng.normal(size=shape))


def _in_goal(task: Task) -> Array:
    return np.array([np.mean(task.goal.spans.get(name, 0.0)) for name in names(task.observations)])
