"""Runs training in rounds: examines the policy between them, keeps the best, and saves enough to resume."""

import hashlib
import io
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from auvdock.core.files import cache_folder, write_together
from auvdock.core.progress import Progress
from auvdock.core.record import Array
from auvdock.design.learning.course import Course
from auvdock.design.learning.exam import Act, examine
from auvdock.design.learning.perceptron import Perceptron

_SAVE_EVERY = 10  # seconds
_EXAMS_A_LESSON = 40
log = logging.getLogger(__name__)


class Lesson(Protocol):
    """One stage of training. What a round does depends only on `state`, its number and its generator."""

    name: str
    rounds: int
    enough: float  # the share of soft docks at which the next lesson takes over early
    policy: Perceptron
    state: list[Array]  # every array that changes, in place

    def play(self, number: int, rng: np.random.Generator) -> tuple[int, float | None]:
        """Train for one round. Returns the control periods flown, and the mean reward of a run if there is one."""


class Training:
    """Iterate over it to train, a round at a time. The same `identity` and `seed` resume an interrupted training."""

    def __init__(self, lessons: Sequence[Lesson], course: Course, act: Act, seed: int, identity: str) -> None:
        self.course, self.policy, self._act, self._seed = course, lessons[0].policy, act, seed
        self._plan = [(lesson, number) for lesson in lessons for number in range(lesson.rounds)]
        self._played = np.zeros(1, np.int64)
        self._record = np.full((len(self._plan), 4), np.nan)  # periods flown, reward, docked, soft
        self._best, self._best_cost, self._exam_runs = self.policy.clone(), np.array([math.inf]), np.array([128])
        self._state = [self._played, self._record, self._best_cost, self._exam_runs, self._best.weights.numpy()]
        self._state += [array for lesson in lessons for array in lesson.state]
        self._checkpoint = _checkpoint_path(
            f"{identity} {seed} {course.syllabus} {course.world.task.model_dump_json()}"
        )

    def complete(self) -> tuple[Perceptron, list[dict[str, Any]]]:
        """The best policy seen, and the learning curve."""
        self._resume()
        saved_at, progress = time.monotonic(), Progress()
        for lesson, number in self:
            docked, soft = self._record[~np.isnan(self._record[:, 3])][-1, 2:]
            progress.say(f"{lesson.name}: round {number + 1} of {lesson.rounds}; docked {docked:.1%}, soft {soft:.1%}")
            if time.monotonic() - saved_at > _SAVE_EVERY:
                saved_at, packed = time.monotonic(), io.BytesIO()
                np.savez(packed, *self._state)
                write_together(self._checkpoint.parent, {self._checkpoint.name: packed.getvalue()})
        self._checkpoint.unlink(missing_ok=True)
        return self._best, self._curve()

    def __iter__(self) -> Iterator[tuple[Lesson, int]]:
        while (at := int(self._played[0])) < len(self._plan):
            lesson, number = self._plan[at]
            with _one_thread():
                self._record[at, :2] = lesson.play(number, np.random.default_rng([self._seed, at]))
                if number % max(1, lesson.rounds // _EXAMS_A_LESSON) == 0 or number == lesson.rounds - 1:
                    self._examine(at)
            self._played += lesson.rounds - number if self._record[at, 3] >= lesson.enough else 1
            yield lesson, number

    def _examine(self, at: int) -> None:
        # Late policies are close to each other, and it takes many runs to tell them apart.
        runs = 128 * (min(96, 2 + len(self._plan) // 4) if at >= 0.9 * len(self._plan) - 1 else 1)
        if runs > self._exam_runs[0]:  # the best so far may only have been lucky in a short exam
            self._exam_runs[0] = runs
            self._best_cost[0] = examine(self.course, self._best, self._act, self._seed, runs).cost
        marks = examine(self.course, self.policy, self._act, self._seed, runs)
        self._record[at, 2:] = marks.docked, marks.soft
        if marks.cost <= self._best_cost[0]:
            self._best_cost[0] = marks.cost
            self._best.weights.copy_(self.policy.weights)

    def _curve(self) -> list[dict[str, Any]]:
        flown = np.nancumsum(self._record[:, 0]).astype(int).tolist()
        return [
            {"stage": lesson.name, "steps": steps, "docked": docked, "soft": soft}
            | {"reward": None if math.isnan(reward) else round(reward, 3)}
            for (lesson, _), steps, (_, reward, docked, soft) in zip(
                self._plan, flown, self._record.tolist(), strict=True
            )
            if not math.isnan(soft)
        ]

    def _resume(self) -> None:
        if self._checkpoint.exists():
            with np.load(self._checkpoint) as saved:
                for array, name in zip(self._state, saved.files, strict=True):
                    array[...] = saved[name]
            log.info("resuming an interrupted training, %.0f%% done", 100 * self._played[0] / len(self._plan))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Products this small are slower on several threads, and their rounding would depend on how many."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


def _checkpoint_path(identity: str) -> Path:
    """The learners' own source is part of the name, so that a checkpoint never outlives the code that wrote it."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return cache_folder("checkpoints") / f"{hashlib.sha256(source + identity.encode()).hexdigest()[:32]}.npz"
