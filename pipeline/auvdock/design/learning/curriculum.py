"""Which runs a learner flies, and the hints that a problem may give about that."""

import math
from dataclasses import dataclass
from typing import Self

from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task

Mixture = list[tuple[Scenario, float]]  # scenarios, each with its share of the runs

_TARGET, _PROMPTER, _MILDER, _EXPLORING = 0.6, 0.15, 0.4, 0.7  # relative shares of the runs
_NEAR = 3  # half-widths of the goal


@dataclass(frozen=True)
class Published:
    """How a paper trained on this task, for the learners' `paper` preset."""

    scenario: Scenario
    ranges: tuple[tuple[float, float], ...]  # that normalise the observations
    reward: Formula  # (x, obs, cmd, docked, failed) to reward
    changes: tuple[float, ...]  # as in `Practice`


@dataclass(frozen=True)
class Practice:
    """A hint for the learners."""

    scenario: Scenario  # starts close to the goal, from which even a poor policy sees a reward
    changes: tuple[float, ...]  # by how much one action of DQN moves each command
    published: Published | None = None
    trends: bool = True  # whether a network also sees how its inputs change; not if a supervisor makes them up


@dataclass(frozen=True)
class Curriculum:
    target: Scenario  # on which checkpoints are compared
    whole_runs: Mixture  # mostly the target; some with less delay; some in milder scenarios, to stay fast there
    exploring_starts: Mixture  # from which the goal is easier to find

    @classmethod
    def of(cls, problem: Problem, scenario: str | None) -> Self:
        """For the named scenario, or the hardest. A milder one with a fixed start is never trained on."""
        task = problem.task
        name = scenario or task.hardest
        target = task.scenario(name).as_monitored()
        earlier = list(task.scenarios.values())[: list(task.scenarios).index(name)]
        milder = [other.as_monitored() for other in earlier if any(low < high for low, high in other.start.values())]
        # Without these, a policy learns that prompt commands mean calm water, and takes risks when they are prompt.
        prompter = [target.but(delay=delay) for delay in range(target.delay)]
        starts = [practice.scenario.start for practice in problem.hints_of(Practice)] or _spread_starts(task, target)
        return cls(
            target,
            [(target, _TARGET), *_sharing(prompter, _PROMPTER), *_sharing(milder, _MILDER)],
            _sharing([_starting(target, start) for start in starts], _EXPLORING),
        )

    @classmethod
    def only(cls, scenario: Scenario) -> Self:
        return cls(scenario, [(scenario, 1.0)], [])

    @property
    def all_runs(self) -> Mixture:
        return self.whole_runs + self.exploring_starts


def _starting(scenario: Scenario, start: dict[str, tuple[float, float]]) -> Scenario:
    polar = {name: drawn for name, drawn in scenario.polar.items() if not start.keys() & drawn.of}
    return scenario.but(start=start, polar=polar)


def _sharing(scenarios: list[Scenario], share: float) -> Mixture:
    return [(scenario, share / len(scenarios)) for scenario in scenarios]


def _spread_starts(task: Task, target: Scenario) -> list[dict[str, tuple[float, float]]]:
    """Anywhere in the states' ranges, and near the goal in those states that it names."""
    observed = {signal.name: signal for signal in task.observations}
    anywhere, near = {}, {}
    for state in task.plant.states:
        signal = observed.get(state.name, state)
        low, high = max(state.low, signal.low), min(state.high, signal.high)
        if 0 < high - low < math.inf:
            anywhere[state.name] = low, high
        if span := task.goal.spans.get(state.name):
            centre, reach = (span[0] + span[1]) / 2, _NEAR * (span[1] - span[0]) / 2
            near[state.name] = centre - reach, centre + reach
    return [target.start | anywhere, target.start | near]
