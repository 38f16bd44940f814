"""What is kept of flown runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.task import Task
from auvdock.simulation.outcomes import SOFT
from auvdock.simulation.watch import Watch


@dataclass(frozen=True)
class History:
    """Indexed by period, run and entry. NaN once a run has ended."""

    state: Array
    obs: Array  # the readings, as the controller got them
    cmd: Array
    status: Array  # by period and run
    truth: Array
    ports: dict[str, Array] = field(default_factory=dict)  # as read after each step; a choice has no entries


Frame = tuple[Array, History]  # the runs in flight, and one period of them


def joined(task: Task, frames: Sequence[Frame], count: int) -> History:
    def over_time(shape: tuple[int, ...], pick: Callable[[History], Array]) -> Array:
        array = np.full((len(frames), count, *shape), np.nan)
        for period, (runs, frame) in enumerate(frames):
            array[period, runs] = pick(frame)
        return array

    def of_port(name: str, values: Array) -> Array:
        return over_time(values.shape[1:], lambda frame: frame.ports[name])

    return History(
        state=over_time((len(task.plant.states),), lambda frame: frame.state),
        obs=over_time((len(task.readings),), lambda frame: frame.obs),
        cmd=over_time((len(task.commands),), lambda frame: frame.cmd),
        status=over_time((), lambda frame: frame.status),
        truth=over_time((len(task.observations),), lambda frame: frame.truth),
        ports={name: of_port(name, values) for name, values in (frames[0][1].ports.items() if frames else ())},
    )


class Statuses:
    """What the controller said during each run."""

    def __init__(self, count: int) -> None:
        self._raised = np.zeros(count, int)
        self.suspect_steps = np.zeros(count, int)
        self.arrival_distance = np.full(count, np.nan)  # from the goal's centre when ARRIVED rose, in half-widths
        self.arrival_period = np.full(count, np.nan)

    def note(self, runs: Array, status: Array, distance: Array, period: int) -> None:
        said = np.flatnonzero(status)
        if said.size:
            runs, status = runs[said], status[said].astype(int)
            arriving = status & ~self._raised[runs] & Status.ARRIVED != 0
            self.arrival_distance[runs[arriving]] = distance[said[arriving]]
            self.arrival_period[runs[arriving]] = period
            self.suspect_steps[runs] += status & Status.SUSPECT != 0
            self._raised[runs] |= status

    def raised(self, flag: Status) -> Array:
        return np.asarray(self._raised & flag != 0)


@dataclass(frozen=True)
class Flights:
    """One row a run."""

    seeds: Array
    outcome: Array  # position in `outcome_names`
    docked: Array
    time: Array  # when it ended
    final: Array  # the truth then
    travel: Array  # the sum of every command's changes, each over its largest size
    history: History | None
    steps: Array  # of the controller
    statuses: Statuses
    watch: Watch | None = None  # if it was asked for, and the controller has ports
    missed_arrival: Array | None = None  # if the soft docks were held
    off_station: Array | None = None  # if they kept a station: the most of its limit that each used, else NaN
    strayed: Array | None = None  # if the failed runs were flown on: the least and the most of each truth, else NaN
    stopped: Array | None = None  # and whether they had given up by the end of that

    @property
    def soft(self) -> Array:
        return np.asarray(self.outcome == SOFT)
