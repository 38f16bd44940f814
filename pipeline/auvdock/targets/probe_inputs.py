"""The short runs among which a self-test's probes are chosen."""

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.stages.wiring import operations
from auvdock.core.task import Task

_CANDIDATES, _FEW_CANDIDATES, _MOST_OPERATIONS = 256, 32, 20_000  # the few, if a step takes more than that
_EPISODE_CANDIDATES = 16  # for a network with memory
_EPISODE_STEPS, _EPISODE_NUMBERS = (6, 32), 2048  # the least and most steps, and the observed numbers to aim for
_WANDER = 0.002
_CANDIDATES_WITH_SENSORS, _STEPS_WITH_SENSORS, _LOST = 32, 4, 0.2  # a filter is slow, and needs some steps to start


def candidate_runs(controller: Controller) -> tuple[Array, Array]:
    """The hand-over of each run, and the observations by step and run."""
    rng, task = np.random.default_rng(0), controller.task
    if task and controller.intermittent:
        last = _typical(rng, *ranges(controller.commands), (_CANDIDATES_WITH_SENSORS,))
        return last, plausible_readings(rng, task, len(last), _LOST)
    is_slow = sum(map(operations, controller.stages.values())) > _MOST_OPERATIONS
    steps, count = 2 if task else 1, _FEW_CANDIDATES if is_slow else _CANDIDATES
    if controller.remembers:
        steps = int(np.clip(_EPISODE_NUMBERS // len(controller.observations), *_EPISODE_STEPS))
        count = _EPISODE_CANDIDATES
    last = _typical(rng, *ranges(controller.commands), (count,))
    obs = _typical(rng, *ranges(controller.observations), (steps, count))
    if controller.remembers and controller.monitored:  # or the monitor would soon take the law out of the loop
        obs = (obs[0] + _WANDER * np.cumsum(obs, axis=0)).round(5)
    return last, obs


def plausible_readings(rng: np.random.Generator, task: Task, count: int, lost: float) -> Array:
    """By step and run: what the sensors make of one state in each run, which a filter believes. A share is `lost`."""
    x, parts = _starts(rng, task, count), []
    for sensor in task.sensors.values():
        constants = [np.mean(span) for span in sensor.constants.values()]
        given = {"x": x, "param": np.tile(task.plant.nominal, (count, 1)), "constants": np.tile(constants, (count, 1))}
        exact = sensor.measure.evaluate(given)["reading"]
        sigmas = np.array([sensor.noise.get(signal.name, 0.0) for signal in sensor.readings])
        readings = exact + sigmas * rng.standard_normal((_STEPS_WITH_SENSORS, *exact.shape))
        readings = np.dstack([readings, *[np.full(readings.shape[:2], sensor.latency[0])] * sensor.stamped])
        parts.append(np.where(rng.random((*readings.shape[:2], 1)) < lost, np.nan, readings))
    obs = np.dstack(parts).astype(np.float32)
    return np.where(np.isfinite(obs), obs, np.nan).astype(float)


def _starts(rng: np.random.Generator, task: Task, count: int) -> Array:
    scenario, states = task.scenario(task.hardest), names(task.plant.states)
    spans = [scenario.start.get(name, (value, value)) for name, value in zip(states, task.start, strict=True)]
    low, high = np.transpose(spans)
    x = rng.uniform(low, high, (count, len(states)))
    for polar in scenario.polar.values():
        vector = rng.uniform(*polar.length, count) * np.exp(1j * rng.uniform(*polar.direction, count))
        for name, part in zip(polar.of, (vector.real, vector.imag), strict=True):
            x += np.outer(part, np.equal(states, name))
    return x


def _typical(rng: np.random.Generator, low: Array, high: Array, shape: tuple[int, ...]) -> Array:
    """Short decimals at every distance from the value nearest zero, since far from it most commands saturate."""
    low, high = (
        np.where(np.isfinite(low), low, np.minimum(high, 0) - 3),
        np.where(np.isfinite(high), high, np.maximum(low, 0) + 3),
    )
    centre = np.clip(0, low, high)
    anywhere = rng.uniform(low, high, (*shape, len(low)))
    return np.asarray((centre + (anywhere - centre) * rng.uniform(0.05, 1, (*shape, 1))).round(3))
