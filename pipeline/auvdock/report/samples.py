"""A few runs of each controller's C, flown again for the pictures, and its commands over a plane of observations."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from auvdock.assess.campaign import simulator
from auvdock.assess.evaluate import Evaluation
from auvdock.bundle import Bundle
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.loop import Flights
from auvdock.simulation.watch import ESTIMATE, MODE, UNCERTAINTY
from auvdock.targets.pilot import Pilot

PATHS, FAILED_PATHS, ARRIVALS = 20, 6, 400
_MOST_POINTS, _MOST_POINTS_OF_A_MISSION, _PIXELS = 400, 2500, 64


@dataclass(frozen=True)
class Track:
    """One run, up to the moment when it ended. The observations are the true ones."""

    times: Array
    obs: Array
    cmd: Array
    soft: bool
    modes: Array  # in each period, if the controller has them
    errors: dict[str, tuple[Array, Array]]  # of its estimate of each observation, and what it takes for one sigma


@dataclass(frozen=True)
class Sample:
    first: Track  # seed 0 of the mildest scenario
    tracks: list[Track]  # of the hardest: the first few seeds, then some that failed
    arrivals: Flights  # of the hardest
    missions: dict[str, list[Track]]  # if the controller has modes: of the hardest, and of those with a requirement


def sample(bundle: Bundle, evaluations: Mapping[str, Evaluation]) -> Sample:
    task, pilot, hardest = bundle.task, bundle.pilot(), evaluations[bundle.task.hardest]
    drawn = dict.fromkeys([task.hardest, *(task.required if hardest.modes else ())])
    tracks = {name: _tracks(task, pilot, name, _seeds(evaluations[name])) for name in drawn}
    arriving = np.unique([*range(min(ARRIVALS, hardest.runs)), *_seeds(hardest)])
    return Sample(
        first=_tracks(task, pilot, next(iter(task.scenarios)), [0])[0],
        tracks=tracks[task.hardest],
        arrivals=simulator(task).fly(pilot, task.hardest, arriving),
        missions=tracks if hardest.modes else {},
    )


def _seeds(evaluation: Evaluation) -> list[int]:
    failed = [seed for failure in evaluation.failures for seed in failure.seeds[:2]][:FAILED_PATHS]
    return list(dict.fromkeys([*range(min(PATHS, evaluation.runs)), *failed]))


def first_commands(task: Task, pilot: Pilot, obs: Array) -> Array:
    """Each in the first step after a reset: to the monitor, any later one would be a jump or a frozen feed."""
    pilot.reset(np.tile(task.handover, (len(obs), 1)))
    return pilot.step(obs)[0]


def most_telling(task: Task, pilots: list[Pilot], seen: Array) -> Array:
    """For each command, the two observations whose shuffling among `seen` changes it most."""
    rng = np.random.default_rng(0)
    obs, others = seen[rng.integers(len(seen), size=(2, 256))]
    shuffled = np.vstack([obs, *(np.where(entry, others, obs) for entry in np.eye(seen.shape[1], dtype=bool))])
    cmd = np.array([first_commands(task, pilot, shuffled) for pilot in pilots])
    cmd = cmd.reshape(len(pilots), -1, len(obs), len(task.commands))
    change = np.abs(cmd[:, 1:] - cmd[:, :1]).mean(axis=(0, 2))
    return np.sort(np.argsort(-change, axis=0)[:2].T)


def plane(seen: Array, entries: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """A grid over what was `seen` of two observations, with the rest at their medians, and its extent."""
    low, high = np.percentile(seen[:, entries], [0.5, 99.5], axis=0)
    high = np.where(high > low, high, low + 1)
    grid = np.tile(np.median(seen, axis=0), (_PIXELS, _PIXELS, 1))
    centres = low + (high - low) * (np.arange(_PIXELS)[:, None] + 0.5) / _PIXELS
    grid[..., entries] = np.stack(np.meshgrid(*centres.T), axis=-1)
    return grid, (low[0], high[0], low[1], high[1])


def _tracks(task: Task, pilot: Pilot, scenario: str, seeds: list[int]) -> list[Track]:
    flights = simulator(task).fly(pilot, scenario, np.array(seeds), record=True, watch=True)
    history = flights.history
    assert history is not None
    tracks = []
    for run in range(len(seeds)):
        periods = np.flatnonzero(np.isfinite(history.status[:, run]))
        periods = periods[:: 1 + len(periods) // (_MOST_POINTS_OF_A_MISSION if history.ports else _MOST_POINTS)]
        times = periods * task.period
        cmd = np.vstack([task.handover, history.cmd[periods, run]])
        obs = np.vstack([history.truth[periods, run], flights.final[run]])
        ports = {name: values[periods, run] for name, values in history.ports.items()}
        watch, errors = flights.watch, {}
        if watch and watch.signals:
            found = watch.errors(ports[ESTIMATE], ports[UNCERTAINTY], obs[:-1].T)
            errors = dict(zip(names(watch.signals), zip(*found, strict=True), strict=True))
        modes = ports[MODE].astype(int) if watch and watch.modes else np.zeros(0, int)
        cmd = np.vstack([cmd[1:], cmd[-1]])
        tracks.append(Track(np.append(times, flights.time[run]), obs, cmd, flights.soft[run], modes, errors))
    return tracks
