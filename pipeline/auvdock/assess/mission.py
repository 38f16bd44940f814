"""How a controller that has an estimate and modes flew its missions."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from auvdock.assess.statistics import Share, rounded
from auvdock.core.record import Array, Record
from auvdock.core.task import Task
from auvdock.simulation.watch import GO_ROUND, SIGMAS, Watch


class Accuracy(Record):
    """Of the estimate of one observation."""

    name: str
    unit: str
    rms_error: float
    within: float  # the share of steps in which the error is within `Navigation.sigmas` of the stated uncertainty


class Navigation(Record):
    """The estimate against the truth, in every step from the first fix on."""

    steps: int
    sigmas: int
    accuracies: tuple[Accuracy, ...]
    goal_within: float | None  # the same share for all of the goal's observations at once, if it estimates them

    @property
    def least_within(self) -> Accuracy:
        return min(self.accuracies, key=lambda accuracy: accuracy.within)


class Tries(Record):
    """A try ends in a dock, or in the mode `go_round`."""

    first_pass: Share  # of all runs: soft, with no going round
    docked_on: dict[int, int]  # how many runs docked on their first try, their second, and so on
    mean: float | None  # of those

    @property
    def retried(self) -> int:
        """How many runs docked on a later try than the first."""
        return sum(count for number, count in self.docked_on.items() if number > 1)


@dataclass
class Missions:
    """Counts over the batches of a campaign."""

    steps: int = 0
    goal_within: int = 0
    first_pass: int | None = None
    within: Counter[str] = field(default_factory=Counter)
    squared_error: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    mode_steps: Counter[str] = field(default_factory=Counter)
    docked_on: Counter[int] = field(default_factory=Counter)

    def add(self, watch: Watch, docked: Array, soft: Array) -> None:
        self.steps += watch.steps
        self.goal_within += watch.goal_within
        for signal, within, squared in zip(watch.signals, watch.within, watch.squared_error, strict=True):
            self.within[signal.name] += int(within)
            self.squared_error[signal.name] += squared
        self.mode_steps.update(dict(zip(watch.modes, watch.mode_steps.tolist(), strict=True)))
        if GO_ROUND in watch.modes:
            self.first_pass = (self.first_pass or 0) + int((soft & (watch.go_rounds == 0)).sum())
            self.docked_on.update((1 + watch.go_rounds[docked]).tolist())

    def navigation(self, task: Task) -> Navigation | None:
        if not self.steps:
            return None
        units = {signal.name: signal.unit for signal in task.observations}
        errors = {name: rounded(np.sqrt(squared / self.steps)) for name, squared in self.squared_error.items()}
        accuracies = tuple(
            Accuracy(name=name, unit=units[name], rms_error=error, within=self.within[name] / self.steps)
            for name, error in errors.items()
        )
        goal_within = self.goal_within / self.steps if task.goal.spans.keys() <= errors.keys() else None
        return Navigation(steps=self.steps, sigmas=SIGMAS, accuracies=accuracies, goal_within=goal_within)

    def tries(self, runs: int, by_chance: bool) -> Tries | None:
        if self.first_pass is None:
            return None
        docked_on = dict(sorted(self.docked_on.items()))
        mean = rounded(np.average(list(docked_on), weights=list(docked_on.values()))) if docked_on else None
        return Tries(first_pass=Share.of(self.first_pass, runs, by_chance), docked_on=docked_on, mean=mean)

    def seconds_by_mode(self, task: Task, runs: int) -> dict[str, float]:
        return {mode: rounded(steps * task.period / runs) for mode, steps in self.mode_steps.items()}
