"""Flying a controller's compiled C many times, a batch to a job."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from auvdock.assess.conduct import SEEDS_KEPT, Conduct
from auvdock.assess.isolated import Program
from auvdock.assess.mission import Missions
from auvdock.assess.statistics import Share, histogram
from auvdock.assess.workers import share_out
from auvdock.core.goal import Limit
from auvdock.core.guard import Status
from auvdock.core.progress import Progress
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.compiled import COMPILING
from auvdock.simulation.loop import Flights, Simulator
from auvdock.simulation.outcomes import SOFT, outcome_names

BATCH = 1000  # no power of two, at which the rows of a fleet would evict each other from the cache
_TIMED = 2  # batches that are flown first, in threads, to tell how much work there is
_WORTH_A_POOL = 10.0  # seconds of work. Threads start at once, but queue for the interpreter on many cores.


@dataclass
class Tally:
    """Outcomes are positions in `causes`. The histograms are of the runs that docked."""

    by_chance: bool
    looks: int = 1
    conduct: Conduct = field(default_factory=Conduct)
    missions: Missions = field(default_factory=Missions)
    outcomes: Counter[int] = field(default_factory=Counter)
    seeds: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    time: Counter[float] = field(default_factory=Counter)
    travel: Counter[float] = field(default_factory=Counter)
    contact: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, task: Task, flights: Flights) -> None:
        self.conduct.add(task, flights)
        if flights.watch:
            self.missions.add(flights.watch, flights.docked, flights.soft)
        timed_out, gave_up = (causes(task).index(cause) for cause in ("timed out", "gave up"))
        aborted = flights.statuses.raised(Status.ABORTED)
        outcomes = np.where((flights.outcome == timed_out) & aborted, gave_up, flights.outcome)
        self.outcomes.update(outcomes.tolist())
        for outcome in set(outcomes.tolist()) - {SOFT}:
            self.seeds[outcome] += flights.seeds[outcomes == outcome].tolist()
            del self.seeds[outcome][SEEDS_KEPT:]
        self.time.update(histogram(flights.time[flights.docked]))
        self.travel.update(histogram(flights.travel[flights.docked]))
        for limit in task.soft:
            self.contact[limit.name].update(histogram(at_contact(task, limit, flights)[flights.docked]))

    @property
    def runs(self) -> int:
        return self.outcomes.total()

    @property
    def docked(self) -> Share:
        return Share.of(self.time.total(), self.runs, self.by_chance)

    @property
    def soft(self) -> Share:
        return Share.of(self.outcomes[SOFT], self.runs, self.by_chance, self.looks)


def causes(task: Task) -> list[str]:
    """The outcomes, and one more for a run that times out after ABORTED: until then it may still meet a hazard."""
    return [*outcome_names(task), "gave up"]


def campaign(
    program: Program, task: Task, scenario: Scenario, seeds: range, tally: Tally | None = None, thorough: bool = False
) -> Tally:
    """One run a seed, or one in all if the scenario leaves nothing to chance. They are added to `tally`.

    If `thorough`, the dock holds each soft run and the controller's ports are watched.
    """
    tally, progress = tally or Tally(task.by_chance(scenario)), Progress()
    seeds = seeds if tally.by_chance else seeds[:1]
    planned = tally.runs + len(seeds)
    hold = thorough or bool(task.station)  # where keeping it is part of being soft
    for flights in _batches(partial(fly, program, task, scenario, hold=hold, watch=thorough), seeds, program.edited):
        tally.add(task, flights)
        if tally.runs < planned:
            progress.say(f"{program.controller.name}: {tally.runs:,} of {planned:,} runs, {tally.soft} soft")
    return tally


def fly(program: Program, task: Task, scenario: Scenario, seeds: Sequence[int], **options: Any) -> Flights:
    """Takes the options of `Simulator.fly`. Needs no file of the caller's: a worker compiles into its own cache."""
    with COMPILING:
        compiled = program.pilot()
    with compiled as pilot:
        return simulator(task).fly(pilot, scenario, np.array(seeds, np.uint64), **options)


def at_contact(task: Task, limit: Limit, flights: Flights) -> Array:
    """The quantity that `limit` bounds, at the end of each run."""
    columns = [names(task.observations).index(name) for name in limit.observations]
    if limit.least is not None:
        return np.asarray(flights.final[:, columns[0]])
    return np.asarray(np.hypot.reduce(flights.final[:, columns], axis=1, initial=0))


def simulator(task: Task) -> Simulator:
    """The task's simulator, made once in each process."""
    with COMPILING:
        return _simulator(task.model_dump_json())


@lru_cache(maxsize=4)
def _simulator(task: str) -> Simulator:
    return Simulator(Task.model_validate_json(task))


def _batches(fly: Callable[[range], Flights], seeds: range, edited: bool) -> Iterator[Flights]:
    batches = (seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH))
    fly(seeds[:0])  # compiles once, before any worker needs it, and stays out of the timing
    if len(seeds) <= BATCH or edited:  # edited C is flown in a fork, which threads make unsafe
        return chain([fly(next(batches))], share_out(fly, batches, "processes"))
    first, seconds = zip(*share_out(partial(_timed, fly), islice(batches, _TIMED), "threads"), strict=True)
    left = seconds[0] * (len(seeds) / BATCH - _TIMED)
    return chain(first, share_out(fly, batches, "threads" if left <= _WORTH_A_POOL else "processes"))


def _timed(fly: Callable[[range], Flights], seeds: range) -> tuple[Flights, float]:
    started = time.thread_time()
    return fly(seeds), time.thread_time() - started
