"""Flying a controller's compiled C many times, a batch to a job."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from auvdock.assess.statistics import Share, histogram
from auvdock.assess.workers import share_out
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Limit, Task
from auvdock.simulation.loop import Flights, Simulator
from auvdock.simulation.outcomes import SOFT
from auvdock.targets.host import HostPilot

BATCH = 1024
SEEDS_KEPT = 10  # of each way to fail
_WORTH_A_POOL = 10.0  # seconds of work. Threads start at once, but queue for the interpreter on many cores.
_compiling = threading.Lock()  # CasADi must not build expressions in two threads
log = logging.getLogger(__name__)


class Progress:
    """Logs a line only after a silence."""

    def __init__(self) -> None:
        self._spoke = time.monotonic()

    def say(self, line: str) -> None:
        if time.monotonic() - self._spoke > 1.5:
            log.info("%s", line)
            self._spoke = time.monotonic()


@dataclass
class Tally:
    """Outcomes are positions in `outcome_names`. The histograms are of the runs that docked."""

    by_chance: bool
    outcomes: Counter[int] = field(default_factory=Counter)
    seeds: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    time: Counter[float] = field(default_factory=Counter)
    travel: Counter[float] = field(default_factory=Counter)
    contact: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, task: Task, flights: Flights) -> None:
        self.outcomes.update(flights.outcome.tolist())
        for outcome in set(flights.outcome.tolist()) - {SOFT}:
            self.seeds[outcome] += flights.seeds[flights.outcome == outcome].tolist()
            del self.seeds[outcome][SEEDS_KEPT:]
        self.time.update(histogram(flights.time[flights.docked]))
        self.travel.update(histogram(flights.travel[flights.docked]))
        for limit in task.soft:
            self.contact[limit.name].update(histogram(at_contact(task, limit, flights)[flights.docked]))

    @property
    def docked(self) -> Share:
        return Share.of(self.time.total(), self.outcomes.total(), self.by_chance)

    @property
    def soft(self) -> Share:
        return Share.of(self.outcomes[SOFT], self.outcomes.total(), self.by_chance)


def campaign(controller: Controller, sources: Mapping[str, str], task: Task, scenario: Scenario, seeds: range) -> Tally:
    """One run a seed, or one in all if the scenario leaves nothing to chance."""
    tally, progress = Tally(by_chance(scenario)), Progress()
    seeds = seeds if tally.by_chance else seeds[:1]
    for flights in _batches(controller, sources, task, scenario, seeds):
        tally.add(task, flights)
        if tally.outcomes.total() < len(seeds):
            progress.say(f"{controller.name}: {tally.outcomes.total():,} of {len(seeds):,} runs, {tally.soft} soft")
    return tally


def by_chance(scenario: Scenario) -> bool:
    """Whether two runs can differ."""
    spans = (*scenario.start.values(), *scenario.scale.values(), *scenario.offset.values())
    return any(low < high for low, high in spans) or any(scenario.noise.values()) or scenario.dropout > 0


def at_contact(task: Task, limit: Limit, flights: Flights) -> Array:
    """The quantity that `limit` bounds, at the end of each run."""
    columns = [names(task.observations).index(name) for name in limit.observations]
    return np.asarray(np.hypot.reduce(flights.final[:, columns], axis=1, initial=0))


def simulator(task: Task) -> Simulator:
    """The task's simulator, made once in each process."""
    with _compiling:
        return _simulator(task.model_dump_json())


@lru_cache(maxsize=4)
def _simulator(task: str) -> Simulator:
    return Simulator(Task.model_validate_json(task))


def _batches(
    controller: Controller, sources: Mapping[str, str], task: Task, scenario: Scenario, seeds: range
) -> Iterator[Flights]:
    fly = partial(_fly, controller, sources, task, scenario)
    batches = (seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH))
    fly(seeds[:0])  # compiles once, before any worker needs it, and stays out of the timing
    started = time.thread_time()
    first = fly(next(batches))
    if len(seeds) <= BATCH:
        return iter([first])
    seconds = (time.thread_time() - started) * len(seeds) / BATCH
    return chain([first], share_out(fly, batches, "processes" if seconds > _WORTH_A_POOL else "threads"))


def _fly(controller: Controller, sources: Mapping[str, str], task: Task, scenario: Scenario, seeds: range) -> Flights:
    """Needs no file of the caller's: a worker compiles the C into its own cache."""
    with _compiling:
        pilot = HostPilot(controller, sources)
    return simulator(task).fly(pilot, scenario, seeds)
