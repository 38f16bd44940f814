"""The same seeds of one scenario, flown under each of many perturbations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from auvdock.assess.campaign import BATCH, fly
from auvdock.assess.isolated import Program
from auvdock.assess.statistics import Share
from auvdock.assess.sweeps import threshold_of
from auvdock.assess.workers import share_out
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.errors import BadInput
from auvdock.core.progress import Progress
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.simulation.perturbation import Perturbation

RUNS, MOST_RUNS = 2_000, 100_000  # of each case. The outcome of every run is kept.


@dataclass(frozen=True)
class Experiment:
    program: Program
    task: Task
    name: str  # of the scenario
    seeds: range
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, bundle: Folder | Bundle, scenario: str | None, runs: int) -> Self:
        bundle = load(bundle)
        if not 1 <= runs <= MOST_RUNS:
            raise BadInput(f"a review flies from 1 to {MOST_RUNS:,} runs of each case, not {runs}")
        return cls(Program.of(bundle), bundle.task, bundle.task.hardest if scenario is None else scenario, range(runs))

    @property
    def scenario(self) -> Scenario:
        return self.task.scenario(self.name)

    @property
    def required(self) -> float:
        """In a scenario that has no requirement, the sweeps' threshold."""
        return self.task.required.get(self.name, threshold_of(self.task))

    @property
    def flown(self) -> range:
        """One seed is enough where the scenario leaves nothing to chance."""
        return self.seeds if self.task.by_chance(self.scenario) else self.seeds[:1]

    def shares(self, perturbations: Sequence[Perturbation]) -> list[Share]:
        by_chance = self.task.by_chance(self.scenario)
        return [Share.of(int(soft.sum()), len(soft), by_chance) for soft in self.soft(perturbations, self.flown)]

    def soft(self, perturbations: Sequence[Perturbation], seeds: range) -> Array:
        """By perturbation and seed. Several perturbations share a batch, since a small one flies no sooner."""
        together, soft = max(1, BATCH // len(seeds)), np.empty((len(perturbations), len(seeds)), bool)
        parts = [
            (slice(row, row + together), slice(column, column + BATCH))
            for row in range(0, len(perturbations), together)
            for column in range(0, len(seeds), BATCH)
        ]
        jobs = ((perturbations[rows], seeds[columns]) for rows, columns in parts)
        # Edited C is flown in a fork, which threads make unsafe.
        flown = share_out(self._fly, jobs, "processes" if self.program.edited else "threads")
        for part, outcomes in zip(parts, flown, strict=True):
            soft[part] = outcomes
            self.progress.say(f"{self.program.controller.name}: case {part[0].start + 1} of {len(soft)} of a review")
        return soft

    def _fly(self, job: tuple[Sequence[Perturbation], range]) -> Array:
        perturbations, seeds = job
        repeated, hold = list(seeds) * len(perturbations), bool(self.task.station)
        flights = fly(self.program, self.task, self.scenario, repeated, hold=hold, perturbations=perturbations)
        return flights.soft.reshape(len(perturbations), -1)
