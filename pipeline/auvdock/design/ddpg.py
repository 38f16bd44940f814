"""Deep deterministic policy gradient (Lillicrap and others, 2015), with n-step returns. It learns from experience."""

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
from auvdock.design.allocation import allocation_of
from auvdock.design.distillation import Head, student_sizes, trained, untrained
from auvdock.design.learning.environment import Environment
from auvdock.design.learning.features import from_unit
from auvdock.design.learning.off_policy import OffPolicy
from auvdock.design.learning.optimisers import Adam, Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.policy_gradient import Apg
from auvdock.design.learning.replay import Batch
from auvdock.design.learning.rollout import Decision
from auvdock.design.learning.settings import PAPER, LearnerSettings, Lookahead, Positive, Share, Steps, Updates
from auvdock.design.learning.training import Training

# A saturated tanh passes no gradient, so the actor's outputs are kept small: by DDPG always, by APG past a limit.
OUTPUT_DECAY, _LARGE_OUTPUT, _LARGE_OUTPUT_COST = 0.01, 2, 0.006


class Settings(LearnerSettings):
    steps: Steps = 12_000_000
    updates: Updates = 1
    lookahead: Lookahead = 6
    polyak: Share = 0.05
    rate: Share = 8e-3
    actor_every: PositiveInt = 2  # updates of the critic
    actor_share: Positive = 0.3  # of the critic's learning rate
    noise: float = Field(default=0.4, ge=0, le=2)  # of exploration: a standard deviation, in half-ranges
    noise_steps: Positive = 1e7  # in which it falls by a factor e
    noise_memory: float = Field(default=0.7, ge=0, lt=1)  # its correlation from one period to the next
    refinement_rate: Share = 0.008
    caution: Positive = 10


PRESETS = {
    "quick": {"steps": 1_000_000, "imitations": 2000},
    # The noise has a variance of 0.3, which falls by 0.0001 a step.
    "paper": PAPER
    | {"actor_every": 1, "actor_share": 0.1, "noise": math.sqrt(0.3), "noise_steps": 20_000, "noise_memory": 0.97},
}


class Ddpg(OffPolicy):
    """The actor gives μ(s) = tanh(actor(s)), and the critic Q(s, a). Primes mark their targets."""

    name = "ddpg"
    saved = (*OffPolicy.saved, "actor", "critic", "target_critic", "actor_optimiser", "critic_optimiser", "noise")

    def __init__(self, environment: Environment, settings: Settings, rng: np.random.Generator) -> None:
        n_features, n_cmd = environment.model.n_features, environment.formula.inputs["action"]
        super().__init__(environment, settings, n_cmd, rng)
        self.settings = settings
        self.actor = Perceptron([n_features, *settings.hidden, n_cmd], rng)
        self.critic = Perceptron([n_features + n_cmd, *settings.hidden, 1], rng)
        self.policy, self.target_critic = self.actor.clone(), self.critic.clone()  # the target actor flies best
        self.actor_optimiser = Adam(self.actor) if settings.published else Soap(self.actor)
        self.critic_optimiser = Adam(self.critic, clip=1) if settings.published else Soap(self.critic)
        self.noise = np.zeros((n_cmd, settings.runs))
        self._exploring = Pass(self.actor, settings.runs)
        self._mu, self._q, self._target_mu, self._target_q = (
            Pass(network, settings.batch) for network in (self.actor, self.critic, self.policy, self.target_critic)
        )

    def act(self, outputs: Array) -> Array:
        return np.asarray(np.tanh(outputs))

    def explore(self, features: Array, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Ornstein-Uhlenbeck noise on the actor's action."""
        memory = self.settings.noise_memory
        self.noise[:] = memory * self.noise + math.sqrt(1 - memory**2) * rng.standard_normal(self.noise.shape)
        size = self.settings.noise * math.exp(-steps / self.settings.noise_steps)
        action = (self.act(self._exploring.forward(features).numpy()) + size * self.noise).clip(-1, 1)
        return action, action

    def update(self, batch: Batch, rate: float) -> None:
        settings = self.settings
        # The critic descends ½ Σ (Q(s, a) - y)², where y = r + γ Q'(s', μ'(s')).
        next_action = self._target_mu.forward(batch.next_features).tanh_()
        y = torch.addcmul(batch.reward, batch.discount, self._target_q.forward(batch.next_features, next_action))
        self._q.backward(self._q.forward(batch.features, batch.action) - y)
        self.critic_optimiser.step(rate)
        self.target_critic.follow(self.critic, settings.polyak)
        if self.critic_optimiser.steps % settings.actor_every:
            return

        # The actor descends Σ -Q(s, μ(s)) + ½ decay actor(s)², by the chain rule through the critic and the tanh.
        output = self._mu.forward(batch.features)
        action = output.tanh()
        q = self._q.forward(batch.features, action)
        dq_da = self._q.backward(torch.ones_like(q), to_weights=False, to_input=True)[-len(action) :]
        decay = 0 if settings.published else OUTPUT_DECAY
        self._mu.backward(decay * output - dq_da * (1 - action * action))
        self.actor_optimiser.step(rate * settings.actor_share)
        self.policy.follow(self.actor, min(1, settings.polyak * settings.actor_every))


sizes = student_sizes


def design(problem: Problem, settings: Settings, seed: int, kind: str = "ddpg") -> Controller:
    return trained(prepare(problem, settings, seed), kind, head(problem), settings, seed)


def sketch(problem: Problem, settings: Settings, kind: str = "ddpg") -> Controller:
    return untrained(problem, settings, kind, head(problem))


def prepare(problem: Problem, settings: Settings, seed: int) -> Training:
    n_actions = len(allocation_of(problem).efforts)
    environment = Environment.for_learner(problem, settings, lambda a, _: _command(problem, a), False, n_actions)
    ddpg = Ddpg(environment, settings, np.random.default_rng(seed))
    apg = Apg(environment, settings, ddpg.policy, head(problem).decide) if settings.refinements else None
    return Training(ddpg, apg, settings, seed)


def _command(problem: Problem, action: Symbol) -> Symbol:
    allocation = allocation_of(problem)
    return allocation.commands(from_unit(action, *ranges(allocation.efforts)))


def head(problem: Problem) -> Head:
    def decide(outputs: Symbol, _: Symbol) -> Decision:
        command, excess = _command(problem, ca.tanh(outputs)), ca.fmax(ca.fabs(outputs) - _LARGE_OUTPUT, 0)
        return Decision(command, command, _LARGE_OUTPUT_COST * ca.sumsqr(excess))

    outputs = ca.SX.sym("outputs", len(allocation_of(problem).efforts))
    command = Formula.trace({"outputs": outputs}, {"cmd": _command(problem, ca.tanh(outputs))})
    return Head(outputs.numel(), {"command": command}, decide, slope=lambda own, wanted: own.tanh() - wanted.tanh())
