"""A task as an environment for learning, and many runs of it side by side, stepped by one compiled call."""

from collections.abc import Callable
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula, Symbol
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.design.learning.curriculum import Curriculum, Mixture, Practice
from auvdock.design.learning.features import features_for, plain_features
from auvdock.design.learning.model import Model
from auvdock.design.learning.objectives import Reward
from auvdock.design.learning.settings import LearnerSettings
from auvdock.simulation.batched import Batched

Command = Callable[[Symbol, Symbol], Symbol]  # from an action and the last command to the next

_SPARE_STARTS_A_RUN = 4
_DIVERGED_REWARD = -10


class Environment:
    """A model with its actions and its reward, compiled. `reward` replaces the problem's."""

    def __init__(
        self,
        problem: Problem,
        curriculum: Curriculum,
        features: Formula,
        command: Command,
        reward: Formula | None = None,
        n_actions: int | None = None,  # by default one for each command
    ) -> None:
        self.problem, self.task, self.curriculum = problem, problem.task, curriculum
        self.model = model = Model(self.task, features, [scenario for scenario, _ in curriculum.all_runs])
        action = ca.SX.sym("action", n_actions or len(self.task.commands))
        step = model.step(command(action, model.last))
        if reward:
            gain = reward.function(step.x, ca.vertcat(*step.after.values()), step.cmd, step.docked, step.failed)
        else:
            gain = next(iter(problem.hints_of(Reward)), Reward()).of(self.task, step)
        gain = ca.if_else(step.outcome == model.timed_out - 1, _DIVERGED_REWARD, gain)
        results = {"following": step.state, "features": step.features, "reward": gain, "outcome": step.outcome}
        self.formula = model.formula({"action": action}, results)
        self.kernel = Batched(self.formula, singles={"action", "features", "reward"})

    @classmethod
    def for_learner(
        cls,
        problem: Problem,
        settings: LearnerSettings,
        command: Command,
        incremental: bool,
        n_actions: int | None = None,
    ) -> Self:
        """If `incremental`, `command` uses the last one, so even the paper's network must see it."""
        task = problem.task
        if not settings.published:
            return cls(
                problem, Curriculum.of(problem, settings.scenario), features_for(problem), command, None, n_actions
            )
        if not (paper := next((practice.published for practice in problem.hints_of(Practice)), None)):
            raise BadInput(f"no published training recipe exists for {task.name}; use the default preset")
        features = plain_features(task, paper.ranges, incremental)
        return cls(problem, Curriculum.only(paper.scenario), features, command, paper.reward)


class VectorEnvironment:
    """Arrays have one column a run, and are overwritten in place. The caller resets the runs that have ended."""

    saved = ("now",)

    def __init__(self, environment: Environment, mixture: Mixture, runs: int, rng: np.random.Generator) -> None:
        self._model, self._mixture = environment.model, mixture
        self.now = now = self._model.reset(mixture, rng, runs)
        self._spare, self._unused = now, np.arange(0)
        self.features = now.features
        self._action = np.zeros((environment.formula.inputs["action"], runs), np.float32)
        self._noise = np.zeros((self._model.noise.numel(), runs))
        self._reward, self._outcome = np.zeros((1, runs), np.float32), np.zeros((1, runs))
        inputs = now.state, now.conditions, self._noise, self._action
        self._advance = environment.kernel.bind(*inputs, now.state, now.features, self._reward, self._outcome)

    def step(self, action: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Moves `features` on by a period, and returns each run's reward and outcome."""
        self._action[:] = action
        rng.standard_normal(out=self._noise)
        self._advance()
        return self._reward[0], self._outcome[0]

    def reset(self, runs: Array, rng: np.random.Generator) -> None:
        if len(runs) > len(self._unused):  # starts are drawn in bulk, since few runs end in any one period
            count = _SPARE_STARTS_A_RUN * self.features.shape[1]
            self._spare, self._unused = self._model.reset(self._mixture, rng, count), rng.permutation(count)
        taken, self._unused = self._unused[: len(runs)], self._unused[len(runs) :]
        for now, spare in zip(self.now, self._spare, strict=True):
            now[:, runs] = spare[:, taken]

    def forget_spare_starts(self) -> None:
        """After this, what follows depends only on what is `saved` and on the generator."""
        self._unused = np.arange(0)
