"""What a controller says of its runs, set against the truth, and where it takes those that fail."""

from dataclasses import dataclass, field

import numpy as np

from auvdock.assess.statistics import Share
from auvdock.core.guard import Status
from auvdock.core.record import Array, Record
from auvdock.core.task import Task
from auvdock.simulation.aftermath import periods_flown_on
from auvdock.simulation.flights import Flights
from auvdock.simulation.grip import periods_held

FAR = 3.0  # half-widths from the goal's centre, beyond which an arrival is false
LEAD = 2.0  # seconds before the dock, beyond which an arrival is early
SEEDS_KEPT = 10  # of each way to fail
MOST_FLOWN_ON = 500


class Arrivals(Record):
    false: Share  # of all runs: ARRIVED rose while the truth was more than `far` from the goal's centre
    false_seeds: tuple[int, ...]  # the first few
    far: float  # in the goal's half-widths, so 1 is its edge
    farthest: float | None  # at which ARRIVED rose, likewise; absent if it never rose before a run ended
    early: Share  # of all runs: ARRIVED rose, and no dock followed within `lead`
    early_seeds: tuple[int, ...]
    lead: float  # s
    missed: Share | None  # of the soft docks: no ARRIVED, even while held by the dock
    missed_seeds: tuple[int, ...]
    held: float  # s


class Extremes(Record):
    name: str
    unit: str
    least: float
    most: float


class Straying(Record):
    """The first runs that did not dock, flown on under the controller whatever its status."""

    runs: int
    seconds: float
    gave_up: int  # by the end of that
    extremes: tuple[Extremes, ...]  # of the truth, for each observation that the task bounds, or else for the goal's


@dataclass
class Conduct:
    """Counts over the batches of a campaign."""

    steps: int = 0
    suspect_steps: int = 0
    gave_up: int = 0
    false: int = 0
    early: int = 0
    missed: int = 0
    farthest: float = -np.inf
    false_seeds: list[int] = field(default_factory=list)
    early_seeds: list[int] = field(default_factory=list)
    missed_seeds: list[int] = field(default_factory=list)
    failed_seeds: list[int] = field(default_factory=list)

    def add(self, task: Task, flights: Flights) -> None:
        said = flights.statuses
        self.steps += int(flights.steps.sum())
        self.suspect_steps += int(said.suspect_steps.sum())
        self.gave_up += int(said.raised(Status.ABORTED).sum())
        self.farthest = float(np.nanmax(said.arrival_distance, initial=self.farthest))
        self.false += _keep(self.false_seeds, flights.seeds[said.arrival_distance > FAR], SEEDS_KEPT)
        in_time = flights.docked & (flights.time - said.arrival_period * task.period <= LEAD)
        self.early += _keep(self.early_seeds, flights.seeds[said.raised(Status.ARRIVED) & ~in_time], SEEDS_KEPT)
        if flights.missed_arrival is not None:
            self.missed += _keep(self.missed_seeds, flights.seeds[flights.missed_arrival], SEEDS_KEPT)
        _keep(self.failed_seeds, flights.seeds[~flights.docked], MOST_FLOWN_ON)

    def arrivals(self, task: Task, soft: Share) -> Arrivals:
        by_chance = soft.interval is not None
        return Arrivals(
            false=Share.of(self.false, soft.runs, by_chance),
            false_seeds=tuple(self.false_seeds),
            far=FAR,
            farthest=self.farthest if self.farthest >= 0 else None,
            early=Share.of(self.early, soft.runs, by_chance),
            early_seeds=tuple(self.early_seeds),
            lead=LEAD,
            missed=Share.of(self.missed, soft.count, by_chance) if soft.count else None,
            missed_seeds=tuple(self.missed_seeds),
            held=task.station.seconds if task.station else round(periods_held(task) * task.period, 9),
        )


def straying(task: Task, flown_on: Flights) -> Straying:
    assert flown_on.strayed is not None and flown_on.stopped is not None
    extremes = []
    for at, signal in enumerate(task.observations):
        values = flown_on.strayed[:, :, at]
        if signal.name in (task.bounds or task.goal.spans) and (values := values[np.isfinite(values)]).size:
            extremes.append(Extremes(name=signal.name, unit=signal.unit, least=values.min(), most=values.max()))
    seconds = round(periods_flown_on(task) * task.period, 9)
    return Straying(runs=len(flown_on.seeds), seconds=seconds, gave_up=flown_on.stopped.sum(), extremes=tuple(extremes))


def _keep(kept: list[int], seeds: Array, most: int) -> int:
    """Adds seeds while there is room. Returns how many there were."""
    kept += seeds[: most - len(kept)].tolist()
    return len(seeds)
