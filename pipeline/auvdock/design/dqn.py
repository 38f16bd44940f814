"""Deep Q-learning, followed by refinement. Each action moves every command a step up, a step down, or not at all."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np
import torch
from pydantic import Field

from auvdock.core.controller import Controller, Stage, Table
from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula, Symbol, clip
from auvdock.core.problem import Practice, Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.design.learning.course import PAPER, Course, LearnerSettings, Positive, Refinements, Share, Steps
from auvdock.design.learning.experience import Batch
from auvdock.design.learning.features import every_combination
from auvdock.design.learning.off_policy import OffPolicy
from auvdock.design.learning.optimisers import Adam, Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.refinement import Refinement
from auvdock.design.learning.tape import Decision
from auvdock.design.learning.training import Lesson, Training

MOST_COMMANDS = 5  # 243 actions


class Settings(LearnerSettings):
    steps: Steps = 3_000_000
    polyak: Share = 0.007
    rate: Share = 3e-3
    enough: Share = 0.95
    changes: tuple[Positive, ...] | None = None  # the step of each command; by default the problem's
    first_exploration: float = Field(default=0.5, ge=0, le=1)  # the chance of a random action
    last_exploration: float = Field(default=0.02, ge=0, le=1)
    exploration_steps: Positive | None = None  # in which it falls by a factor e; by default a tenth of `steps`
    refinements: Refinements = 7000
    refinement_rate: Share = 0.003
    caution: Positive = 4


PRESETS = {
    "quick": {"steps": 900_000, "refinements": 300},
    "paper": PAPER | {"first_exploration": 1, "last_exploration": 0.01, "exploration_steps": 10_000},
}


class Dqn(OffPolicy):
    name = "dqn"

    def __init__(self, course: Course, settings: Settings, changes: Array, rng: np.random.Generator) -> None:
        super().__init__(course, settings, 1, rng)
        self.settings, self.changes = settings, changes
        self.critic = Perceptron([course.world.n_features, *settings.hidden, len(changes)], rng)
        self.policy = self.critic.clone()  # the target network: as a running mean of critics, it also flies best
        self.published = settings.recipe == "published"
        self.optimiser = Adam(self.critic, clip=1) if self.published else Soap(self.critic, patience=0.99, refresh=50)
        self.acting, self.learning = Pass(self.critic, settings.runs), Pass(self.critic, settings.batch)
        self.judging = Pass(self.policy, settings.batch)
        self.state += [self.policy.weights.numpy(), *self.optimiser.state]

    def explore(self, steps: int, rng: np.random.Generator) -> Array:
        settings = self.settings
        fading = math.exp(-steps / (settings.exploration_steps or settings.steps / 10))
        chance = max(settings.last_exploration, settings.first_exploration * fading)
        greedy = self.acting.forward(self.arena.features).numpy().argmax(axis=0)
        choice = np.where(rng.random(len(greedy)) < chance, rng.integers(len(self.changes), size=len(greedy)), greedy)
        self.arena.action[:] = self.changes[choice].T
        return choice[None]

    def learn(self, batch: Batch, rate: float) -> None:
        later = self.judging.forward(batch.following)
        # Double Q-learning, unless as published: one network picks the next action and the other values it.
        picker = later if self.published else self.learning.forward(batch.following)
        best = later.gather(0, torch.from_numpy(picker.numpy().argmax(axis=0))[None])
        target = torch.addcmul(batch.reward, batch.discount, best)

        taken = batch.action.long()
        error = self.learning.forward(batch.features).gather(0, taken) - target
        self.learning.output_gradient.zero_().scatter_(0, taken, error)
        self.learning.backward()
        self.optimiser.step(rate)
        self.policy.follow(self.critic, self.settings.polyak)


class Preferences(Refinement):
    """Refinement reads the values as preferences. Centring and scaling them first leaves every choice as it was."""

    def play(self, number: int, rng: np.random.Generator) -> tuple[int, None]:
        if number == 0:
            last = self.policy.layers[-1]
            last.sub_(last.mean(dim=0)).mul_(10)
        return super().play(number, rng)


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    commands = problem.task.commands
    suggested = [practice.changes for practice in problem.hints_of(Practice)]
    sizes = settings.changes or (suggested[0] if suggested else [(c.high - c.low) / 10 for c in commands])
    if len(sizes) != len(commands) or len(commands) > MOST_COMMANDS:
        raise BadInput(f"dqn needs one of `changes` for each command, and at most {MOST_COMMANDS} commands")
    changes = every_combination([(size, 0, -size) for size in sizes])

    def decide(values: Symbol, last: Symbol) -> Decision:
        """The best action is flown. The gradient is that of a blend, weighted by nearly the softmax of the values."""
        weights = (1 + (ca.mmax(values) - values) / 8) ** -8
        picked, blend = _best(values, list(changes)), changes.T @ weights / ca.sum1(weights)
        return Decision(*(clip(last + change, *ranges(commands)) for change in (picked, blend)))

    course = Course.of(problem, settings, lambda change, last: last + change, incremental=True)
    lessons: list[Lesson] = [Dqn(course, settings, changes, np.random.default_rng(seed))]
    if settings.refinements:
        lessons.append(Preferences(course, settings, lessons[0].policy, decide))
    best, curve = Training(
        lessons, course, lambda values: changes[values.argmax(axis=0)].T, seed, f"dqn {settings!r} {sizes}"
    ).complete()
    return course.controller("dqn", best.export(), _stages(changes), curve)


def _best(values: Symbol, options: Sequence[Symbol]) -> Symbol:
    """The option of the first greatest value."""
    best, greatest = options[0], values[0]
    for at in range(1, len(options)):
        better = greatest < values[at]
        best, greatest = ca.if_else(better, options[at], best), ca.if_else(better, values[at], greatest)
    return best


def _stages(changes: Array) -> dict[str, Stage]:
    """Pick an action, look up its changes, and add them to the last command."""
    actions, n_cmd = changes.shape
    values, change, last = ca.SX.sym("outputs", actions), ca.SX.sym("change", n_cmd), ca.SX.sym("last", n_cmd)
    between = (np.arange(actions - 1) + 0.5).tolist()
    return {
        "choice": Formula.trace({"outputs": values}, {"action": _best(values, range(actions))}),
        "steps": Table(
            source="action", target="change", edges=(between,), rows=changes.tolist(), data=bytes(range(actions))
        ),
        "command": Formula.trace({"change": change, "last": last}, {"cmd": last + change}),
    }
