"""Deep Q-learning (Mnih and others, 2015), double and with n-step returns. It learns from experience.

Each action moves every command a step up, a step down, or not at all.
"""

import math

import casadi as ca
import numpy as np
import torch
from pydantic import Field

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula, Symbol, clip
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.design.distillation import Head, student_sizes, trained, untrained
from auvdock.design.learning.curriculum import Practice
from auvdock.design.learning.environment import Environment
from auvdock.design.learning.features import every_combination
from auvdock.design.learning.off_policy import OffPolicy
from auvdock.design.learning.optimisers import Adam, Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.policy_gradient import Apg
from auvdock.design.learning.replay import Batch
from auvdock.design.learning.rollout import Decision
from auvdock.design.learning.settings import PAPER, LearnerSettings, Lookahead, Positive, Share, Steps
from auvdock.design.learning.training import Training
from auvdock.networks.choosing import choice_stages, first_best

MOST_COMMANDS = 5  # 243 actions
_CHANGE = 0.2  # of a command's range, unless the problem suggests a step
_SHARPNESS = 10  # of the softmax through which APG sees the values
_TEACHING_SHARPNESS = 30  # and a student, unless APG has already made them preferences


class Settings(LearnerSettings):
    steps: Steps = 10_000_000
    lookahead: Lookahead = 4
    polyak: Share = 0.005
    rate: Share = 3e-3
    changes: tuple[Positive, ...] | None = None  # the step of each command; by default the problem's
    first_exploration: float = Field(default=0.5, ge=0, le=1)  # ε, the probability of a random action
    last_exploration: float = Field(default=0.22, ge=0, le=1)
    exploration_steps: Positive | None = None  # in which it falls by a factor e; by default a tenth of `steps`
    refinement_rate: Share = 0.003
    caution: Positive = 4


PRESETS = {
    "quick": {"steps": 1_500_000, "polyak": 0.01, "imitations": 2000},
    "paper": PAPER | {"first_exploration": 1, "last_exploration": 0.01, "exploration_steps": 10_000},
}


class Dqn(OffPolicy):
    """The critic gives Q(s, a) for every action. Its target Q' is a running mean of critics, and so flies best."""

    name = "dqn"
    saved = (*OffPolicy.saved, "critic", "optimiser")

    def __init__(self, environment: Environment, settings: Settings, changes: Array, rng: np.random.Generator) -> None:
        super().__init__(environment, settings, 1, rng)
        self.settings, self._changes = settings, changes
        self.critic = Perceptron([environment.model.n_features, *settings.hidden, len(changes)], rng)
        self.policy = self.critic.clone()
        self.optimiser = Adam(self.critic, clip=1) if settings.published else Soap(self.critic)
        self._exploring = Pass(self.critic, settings.runs)
        self._q, self._target_q = Pass(self.critic, settings.batch), Pass(self.policy, settings.batch)

    def act(self, outputs: Array) -> Array:
        return np.asarray(self._changes[outputs.argmax(axis=0)].T)

    def explore(self, features: Array, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """ε-greedy."""
        settings = self.settings
        fading = math.exp(-steps / (settings.exploration_steps or settings.steps / 10))
        epsilon = max(settings.last_exploration, settings.first_exploration * fading)
        greedy = self._exploring.forward(features).numpy().argmax(axis=0)
        choice = np.where(rng.random(len(greedy)) < epsilon, rng.integers(len(self._changes), size=len(greedy)), greedy)
        return self._changes[choice].T, choice[None]

    def update(self, batch: Batch, rate: float) -> None:
        # The critic descends ½ Σ (Q(s, a) - y)², where y = r + γ Q'(s', argmax Q(s', ·)). As published, Q' picks too.
        next_values = self._target_q.forward(batch.next_features)
        picker = next_values if self.settings.published else self._q.forward(batch.next_features)
        next_action = torch.from_numpy(picker.numpy().argmax(axis=0))[None]
        y = torch.addcmul(batch.reward, batch.discount, next_values.gather(0, next_action))
        values, action = self._q.forward(batch.features), batch.action.long()
        self._q.backward(torch.zeros_like(values).scatter_(0, action, values.gather(0, action) - y))
        self.optimiser.step(rate)
        self.policy.follow(self.critic, self.settings.polyak)


class _Preferences(Apg):
    """APG reads the values as preferences. Centring and scaling them first leaves every choice as it was."""

    def train(self, number: int, rng: np.random.Generator) -> tuple[int, None]:
        if number == 0:
            last = self.policy.layers[-1]
            last.sub_(last.mean(dim=0)).mul_(_SHARPNESS)
        return super().train(number, rng)


sizes = student_sizes


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    return trained(prepare(problem, settings, seed), "dqn", head(problem, settings), settings, seed)


def sketch(problem: Problem, settings: Settings) -> Controller:
    return untrained(problem, settings, "dqn", head(problem, settings))


def prepare(problem: Problem, settings: Settings, seed: int) -> Training:
    changes, decide = _changes(problem, settings), head(problem, settings).decide
    environment = Environment.for_learner(problem, settings, lambda change, last: last + change, incremental=True)
    dqn = Dqn(environment, settings, changes, np.random.default_rng(seed))
    apg = _Preferences(environment, settings, dqn.policy, decide) if settings.refinements else None
    return Training(dqn, apg, settings, seed)


def head(problem: Problem, settings: Settings) -> Head:
    changes, limits = _changes(problem, settings), ranges(problem.task.commands)

    def decide(values: Symbol, last: Symbol) -> Decision:
        """The best action is flown. The gradient is that of a blend, weighted by nearly the softmax of the values."""
        weights = (1 + (ca.mmax(values) - values) / 8) ** -8
        picked, blend = first_best(values, list(changes)), changes.T @ weights / ca.sum1(weights)
        return Decision(clip(last + picked, *limits), clip(last + blend, *limits))

    def slope(own: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """Of the cross-entropy. A student has no room for the values, only for which is best."""
        return own.softmax(0) - (wanted * (1 if settings.refinements else _TEACHING_SHARPNESS)).softmax(0)

    change, last = (ca.SX.sym(name, changes.shape[1]) for name in ("change", "last"))
    command = Formula.trace({"change": change, "last": last}, {"cmd": last + change})
    stages = choice_stages("outputs", len(changes), changes, "change") | {"command": command}
    return Head(len(changes), stages, decide, slope)


def _changes(problem: Problem, settings: Settings) -> Array:
    """One row an action."""
    commands = problem.task.commands
    suggested = [
        (hint.published if settings.published and hint.published else hint).changes
        for hint in problem.hints_of(Practice)
    ]
    steps = settings.changes or (suggested[0] if suggested else [_CHANGE * (c.high - c.low) for c in commands])
    if len(steps) != len(commands) or len(commands) > MOST_COMMANDS:
        raise BadInput(f"dqn needs one of `changes` for each command, and at most {MOST_COMMANDS} commands")
    return every_combination([(step, 0, -step) for step in steps])
