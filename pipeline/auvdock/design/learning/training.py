"""Trains in rounds: validates the policy between them, keeps the best, and saves enough to resume."""

import logging
import math
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch

from auvdock.core.controller import Controller
from auvdock.core.progress import Progress
from auvdock.core.stages import Stage
from auvdock.design.learning.checkpoint import Checkpoint
from auvdock.design.learning.environment import Environment
from auvdock.design.learning.features import controller_of
from auvdock.design.learning.perceptron import Perceptron
from auvdock.design.learning.policy_gradient import Apg
from auvdock.design.learning.settings import LearnerSettings
from auvdock.design.learning.threads import torch_on_one_thread
from auvdock.design.learning.validation import Act, Selection

_SAVE_EVERY = 10  # seconds
_VALIDATIONS = 40  # of each learner
_LATE, _LATE_VALIDATIONS = 0.85, 10  # of the last learner's rounds; and long ones from then on
_STEPS, _RETURN, _DOCKED, _SOFT = range(4)  # the columns of the history
log = logging.getLogger(__name__)


class Learner(Protocol):
    name: str
    rounds: int
    policy: Perceptron
    environment: Environment

    @property
    def act(self) -> Act: ...

    def train(self, number: int, rng: np.random.Generator) -> tuple[int, float | None]: ...


class Training:
    """`first` finds a policy, and `apg`, if given, goes on from its best one. Iterate to train by rounds."""

    saved = ("learners", "selection", "start", "done", "history")

    def __init__(self, first: Learner, apg: Apg | None, settings: LearnerSettings, seed: int) -> None:
        self.learners: dict[str, Any] = {learner.name: learner for learner in (first, apg) if learner}
        self.first, self._apg, self._settings, self._seed = first, apg, settings, seed
        self._plan = [(learner, number) for learner in self.learners.values() for number in range(learner.rounds)]
        self.policy, self.start = first.policy, first.policy.clone()  # `start` is where `apg` began
        self.selection = Selection(first.environment, self.policy, first.act, seed)
        self.done, self.history = 0, np.full((len(self._plan), 4), np.nan)

    def __iter__(self) -> Iterator[tuple[Learner | Apg, int]]:
        while self.done < len(self._plan):
            learner, number = self._plan[self.done]
            with torch_on_one_thread():
                self._round(learner, number)
            yield learner, number

    @cached_property
    def checkpoint(self) -> Checkpoint:
        environment = self.first.environment
        formulas = environment.formula, self._apg and self._apg.rollout.step
        identity = self._seed, list(self.learners), self._settings, environment.curriculum, environment.task, formulas
        return Checkpoint(repr(identity))

    def complete(self, keep: bool = False) -> None:
        """The same command resumes an interrupted training. With `keep` it does so even after the end."""
        checkpoint = self.checkpoint
        if checkpoint.path.exists():
            checkpoint.load(self)
            log.info("resuming an interrupted training, %.0f%% done", 100 * self.done / len(self._plan))
        saved_at, progress = time.monotonic(), Progress()
        for learner, number in self:
            docked, soft = self.history[~np.isnan(self.history[:, _SOFT])][-1, _DOCKED:]
            progress.say(
                f"{learner.name}: round {number + 1} of {learner.rounds}; docked {docked:.1%}, soft {soft:.1%}"
            )
            if time.monotonic() - saved_at > _SAVE_EVERY:
                checkpoint.save(self)
                saved_at = time.monotonic()
        if keep:
            checkpoint.save(self)
        else:
            checkpoint.path.unlink(missing_ok=True)

    def controller(self, kind: str, decision: dict[str, Stage]) -> Controller:
        """Of the best policy. The stages of `decision` turn its `outputs` into the command."""
        model, origin = self.first.environment.model, {"method": self.method(kind), "curve": self.curve()}
        return controller_of(model.task, kind, model.features, self.selection.best.export(), decision, origin)

    def method(self, kind: str) -> str:
        """What made the best policy."""
        first = self.first.name if self.first.rounds else "random weights"
        if not self._apg:
            return first
        if torch.equal(self.selection.best.weights, self.start.weights):
            return f"{first}, which apg did not improve"
        return f"apg, started from {first}" if kind == "apg" else f"{first}, refined through the model by apg"

    def curve(self) -> list[dict[str, Any]]:
        names, flown = [learner.name for learner, _ in self._plan], np.nancumsum(self.history[:, _STEPS])
        return [
            {"stage": name, "steps": int(steps), "docked": docked, "soft": soft}
            | {"reward": None if math.isnan(reward) else round(reward, 3)}
            for name, steps, (_, reward, docked, soft) in zip(names, flown, self.history.tolist(), strict=True)
            if not math.isnan(soft)
        ]

    def _round(self, learner: Learner | Apg, number: int) -> None:
        record, is_last = self.history[self.done], learner is (self._apg or self.first)
        if learner is self._apg and number == 0:
            self.start.weights.copy_(self.selection.best.weights)
            self.policy.weights.copy_(self.start.weights)
        record[:_DOCKED] = learner.train(number, np.random.default_rng([self._seed, self.done]))

        late = min(int(_LATE * learner.rounds), learner.rounds - 1)
        if is_last and number == late:
            self.selection.lengthen(int(np.nansum(self.history[:, _STEPS])), [self.start] if self._apg else [])
        every = max(1, learner.rounds // _VALIDATIONS if is_last or self._settings.published else 1)
        if is_last and number >= late:  # late policies differ most in their rare failures
            every = math.ceil((learner.rounds - late) / _LATE_VALIDATIONS)
        if number % every == 0 or number == learner.rounds - 1:
            record[_DOCKED:] = self.selection.consider(self.policy)[:2]
        self.done += learner.rounds - number if not is_last and self._settings.is_enough(*record[_DOCKED:]) else 1
