"""Deep deterministic policy gradient, followed by refinement through the model."""

import math

import casadi as ca
import numpy as np
import torch
from pydantic import Field, PositiveInt

from auvdock.core.controller import Controller
from auvdock.core.formula import Formula, Symbol
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.design.learning.course import PAPER, Course, LearnerSettings, Positive, Refinements, Share, Steps
from auvdock.design.learning.experience import Batch
from auvdock.design.learning.features import from_unit
from auvdock.design.learning.off_policy import OffPolicy
from auvdock.design.learning.optimisers import Adam
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.refinement import Refinement
from auvdock.design.learning.tape import Decision
from auvdock.design.learning.training import Lesson, Training


class Settings(LearnerSettings):
    steps: Steps = 500_000
    lookahead: int = Field(default=4, gt=0, le=64)
    polyak: Share = 0.02
    rate: Share = 4e-3
    enough: Share = 0.05
    actor_every: PositiveInt = 2  # updates of the critic
    actor_share: Positive = 0.3  # of the critic's learning rate
    noise: float = Field(default=0.3, ge=0, le=2)  # of exploration: a standard deviation, in half-ranges
    noise_steps: Positive = 1e6  # in which it falls by a factor e
    noise_memory: float = Field(default=0.7, ge=0, lt=1)  # its correlation from one period to the next
    refinements: Refinements = 10_000
    refinement_rate: Share = 0.012
    caution: Positive = 8


PRESETS = {
    "quick": {"refinements": 500},
    # The noise has a variance of 0.3, which falls by 0.0001 a step.
    "paper": PAPER
    | {"actor_every": 1, "actor_share": 0.1, "noise": math.sqrt(0.3), "noise_steps": 20_000, "noise_memory": 0.97},
}


class Ddpg(OffPolicy):
    name = "ddpg"

    def __init__(self, course: Course, settings: Settings, rng: np.random.Generator) -> None:
        self.n_features, n_cmd = course.world.n_features, len(course.world.task.commands)
        super().__init__(course, settings, n_cmd, rng)
        self.settings, self.published = settings, settings.recipe == "published"
        self.actor = Perceptron([self.n_features, *settings.hidden, n_cmd], rng)
        self.critic = Perceptron([self.n_features + n_cmd, *settings.hidden, 1], rng)
        self.policy, self.target_critic = self.actor.clone(), self.critic.clone()  # the target actor flies best
        self.actor_optimiser = Adam(self.actor)
        self.critic_optimiser = Adam(self.critic, clip=1 if self.published else math.inf)
        self.exploring = Pass(self.actor, settings.runs)
        self.acting, self.valuing, self.acting_later, self.valuing_later = (
            Pass(network, settings.batch) for network in (self.actor, self.critic, self.policy, self.target_critic)
        )
        self.noise = np.zeros((n_cmd, settings.runs))
        self.state += [self.noise, self.policy.weights.numpy(), self.target_critic.weights.numpy()]
        self.state += [*self.actor_optimiser.state, *self.critic_optimiser.state]

    def explore(self, steps: int, rng: np.random.Generator) -> Array:
        """Ornstein-Uhlenbeck noise on the actor's action."""
        memory = self.settings.noise_memory
        self.noise[:] = memory * self.noise + math.sqrt(1 - memory**2) * rng.standard_normal(self.noise.shape)
        size = self.settings.noise * math.exp(-steps / self.settings.noise_steps)
        action = np.tanh(self.exploring.forward(self.arena.features).numpy()) + size * self.noise
        self.arena.action[:] = action.clip(-1, 1)
        return self.arena.action

    def learn(self, batch: Batch, rate: float) -> None:
        # The critic moves towards the reward plus what the target networks expect afterwards.
        later = self.valuing_later.forward(batch.following, self.acting_later.forward(batch.following).tanh_())
        value = self.valuing.forward(batch.features, batch.action)
        torch.sub(value, torch.addcmul(batch.reward, batch.discount, later), out=self.valuing.output_gradient)
        self.valuing.backward()
        self.critic_optimiser.step(rate)

        self.target_critic.follow(self.critic, self.settings.polyak)
        if self.critic_optimiser.steps % self.settings.actor_every:
            return

        # The actor climbs the critic's slope at its own action.
        output = self.acting.forward(batch.features)
        action = output.tanh()
        self.valuing.forward(batch.features, action)
        self.valuing.output_gradient.fill_(-1)
        self.valuing.backward(to_weights=False, to_input=True)
        torch.mul(self.valuing.input_gradient[self.n_features :], 1 - action * action, out=self.acting.output_gradient)
        if not self.published:
            self.acting.output_gradient.add_(output, alpha=0.01)  # keeps the tanh from saturating for good
        self.acting.backward()
        self.actor_optimiser.step(rate * self.settings.actor_share)

        self.policy.follow(self.actor, min(1, self.settings.polyak * self.settings.actor_every))


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    training = prepare(problem, settings, seed)
    actor, curve = training.complete()
    outputs = ca.SX.sym("outputs", actor.sizes[-1])
    command = Formula.trace({"outputs": outputs}, {"cmd": decide(problem.task, outputs).command})
    return training.course.controller("ddpg", actor.export(), {"command": command}, curve)


def prepare(problem: Problem, settings: Settings, seed: int) -> Training:
    task, limits = problem.task, ranges(problem.task.commands)
    course = Course.of(problem, settings, lambda action, _: from_unit(action, *limits), incremental=False)
    lessons: list[Lesson] = [Ddpg(course, settings, np.random.default_rng(seed))]
    if settings.refinements:
        lessons.append(Refinement(course, settings, lessons[0].policy, lambda outputs, _: decide(task, outputs)))
    return Training(lessons, course, np.tanh, seed, f"ddpg {settings!r}")


def decide(task: Task, outputs: Symbol) -> Decision:
    command = from_unit(ca.tanh(outputs), *ranges(task.commands))
    saturation = ca.sumsqr(ca.fmax(ca.fabs(outputs) - 2, 0))  # a saturated tanh passes no gradient
    return Decision(command, command, 0.006 * saturation)
