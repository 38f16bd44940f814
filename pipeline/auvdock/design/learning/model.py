"""The learners' view of the one control period: with the network's features after it, and cut short at contact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, clip
from auvdock.core.plant import Named
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name, ranges
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Mixture
from auvdock.simulation.batched import Batched
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.outcomes import FLYING, is_docked, judge, outcome_names
from auvdock.simulation.period import Transition
from auvdock.simulation.reduced import reduced_period


@dataclass(frozen=True)
class Step:
    """What one period does, as CasADi expressions. It stops where the run ends."""

    state: Symbol
    features: Symbol
    x: Symbol  # the plant's state
    before: Named  # the true observations at the start
    after: Named  # and at the end
    unhindered: Named  # and after the whole period, had the run gone on
    duration: Symbol  # in seconds
    distance: Symbol  # from the goal's centre at the end; 1 on its rim
    cmd: Symbol  # within its limits
    change: Symbol  # of each command, over its largest size
    outcome: Symbol
    docked: Symbol
    failed: Symbol  # out of bounds, or diverged


class Starts(NamedTuple):
    """One column a run."""

    state: Array
    features: Array
    conditions: Array


class Model:
    """`state` is the period's, the features' memory and, if readings can be missing, the latest of each."""

    def __init__(self, task: Task, features: Formula, scenarios: Sequence[Scenario]) -> None:
        self.task, self.features, self.n_features = task, features, len(features.outputs["features"])
        self.timed_out = len(outcome_names(task)) - 1
        self._period = period = reduced_period(task, scenarios)
        self.conditions, self.noise, self.last = period.conditions, period.noise, period.last
        first = period.first()
        self._memory = ca.SX.sym("memory", features.inputs["memory"])
        self._latest = ca.SX.sym("latest", 0 if ca.SX(first.missing).is_zero() else len(task.observations))
        self.state = ca.vertcat(period.state, self._memory, self._latest)
        state, seen = self._perceive(first, first.readings)
        self._begin = Batched(self.formula({}, {"following": state, "features": seen}), singles={"features"})

    def formula(self, inputs: dict[str, Symbol], outputs: dict[str, Symbol]) -> Formula:
        shared = {"state": self.state, "conditions": self.conditions, "noise": self.noise}
        return Formula.trace(shared | inputs, outputs)

    def reset(self, mixture: Mixture, rng: np.random.Generator, count: int) -> Starts:
        """New runs, in the order of `mixture`."""
        shares = np.cumsum([0, *(share for _, share in mixture)])
        edges = np.floor(shares / shares[-1] * count + rng.random()).astype(int)  # fair even for one run
        seeds = np.split(TRAINING_SEEDS + rng.integers(1 << 60, size=count), edges[1:-1])
        parts = [self._period.start(scenario, part) for (scenario, _), part in zip(mixture, seeds, strict=True)]
        started, conditions = map(np.hstack, zip(*parts, strict=True))
        state = np.vstack([started, np.zeros((self.state.numel() - len(started), count))])
        state, features = self._begin(state, conditions, rng.standard_normal((self.noise.numel(), count)))
        return Starts(state, features, conditions)

    def step(self, cmd: Symbol) -> Step:
        task, moved = self.task, self._period.step(cmd)
        readings = ca.if_else(moved.missing, self._latest, moved.readings) if self._latest.numel() else moved.readings
        state, features = self._perceive(moved, readings)
        outcome, end, share = _first_ending(task, moved)
        return Step(
            state=state,
            features=features,
            x=moved.x,
            before=by_name(task.observations, moved.truths[0]),
            after=by_name(task.observations, end),
            unhindered=by_name(task.observations, moved.truths[-1]),
            duration=share * task.period,
            distance=_distance(task, end),
            cmd=moved.cmd,
            change=(moved.cmd - self.last) / np.abs(ranges(task.commands)).max(axis=0),
            outcome=outcome,
            docked=is_docked(task, outcome),
            failed=(outcome > len(task.soft)) * (outcome < self.timed_out),
        )

    def _perceive(self, moved: Transition, readings: Symbol) -> tuple[Symbol, Symbol]:
        obs = clip(readings, *ranges(self.task.observations))
        features, memory = self.features.function(obs, moved.cmd, self._memory)
        return ca.vertcat(moved.state, memory, obs[: self._latest.numel(), 0]), features


def _distance(task: Task, truth: Symbol) -> Symbol:
    return ca.sqrt(task.goal.squared_norm(task.goal.offsets(by_name(task.observations, truth))) + 1e-12)


def _first_ending(task: Task, moved: Transition) -> tuple[Symbol, Symbol, Symbol]:
    """The outcome of a period, the truth at that moment, and the share of the period flown until then.

    The substeps are long, so a contact is judged where the straight line between two meets the goal.
    """
    truths, substeps = moved.truths, len(moved.truths) - 1
    ending = ca.vertcat(FLYING, truths[-1], 1)
    for at in reversed(range(substeps)):
        far, near = _distance(task, truths[at]), _distance(task, truths[at + 1])
        share = ca.if_else(near <= 1, clip((far - 1) / ca.fmax(far - near, 1e-9) + 1e-6, 0, 1), 1)
        truth = truths[at] + share * (truths[at + 1] - truths[at])
        outcome = judge(task, truth, moved.t if at == substeps - 1 else 0)
        ending = ca.if_else(outcome == FLYING, ending, ca.vertcat(outcome, truth, (at + share) / substeps))
    return ending[0], ending[1:-1], ending[-1]
