"""Runs training in rounds: examines the policy after each, keeps the best, and saves enough to resume."""

import hashlib
import io
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from auvdock.core.files import cache_folder, write_together
from auvdock.core.record import Array
from auvdock.design.learning.arena import Arena
from auvdock.design.learning.course import Course
from auvdock.design.learning.network import Network, Pass
from auvdock.simulation.outcomes import FLYING, SOFT, is_docked

_SAVE_EVERY = 10  # seconds
_REPORT_EVERY = 1.5
log = logging.getLogger(__name__)

Act = Callable[[Array], Array]  # a network's outputs to the arena's actions


class Lesson(Protocol):
    """One stage of training. What a round does depends only on `state`, its number and its generator."""

    name: str
    rounds: int
    policy: Network
    state: list[Array]  # every array that changes, in place

    def play(self, number: int, rng: np.random.Generator) -> tuple[int, float | None]:
        """Train for one round. Returns the control periods flown, and the mean reward of a run if there is one."""


class Marks(NamedTuple):
    docked: float
    soft: float
    cost: float  # in time-outs: the mean time of a run, where one that is not soft counts as several


def teach(
    lessons: Sequence[Lesson], course: Course, act: Act, seed: int, identity: str
) -> tuple[Network, list[dict[str, Any]]]:
    """The best policy seen, and the learning curve. The same `identity` and `seed` resume an interrupted training."""
    plan = [(lesson, number) for lesson in lessons for number in range(lesson.rounds)]
    best, best_cost = lessons[-1].policy.clone(), np.array([math.inf])
    played = np.zeros(1, np.int64)
    record = np.full((len(plan), 4), np.nan)  # periods flown, reward, docked, soft
    state = [played, record, best_cost, best.weights.numpy(), *(array for lesson in lessons for array in lesson.state)]
    checkpoint = _checkpoint_path(f"{identity} {seed} {course.world.task.model_dump_json()}")
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            for array, name in zip(state, saved.files, strict=True):
                array[...] = saved[name]
        log.info("resuming an interrupted training, %.0f%% done", 100 * played[0] / len(plan))

    saved_at = reported_at = time.monotonic()
    with one_thread():
        for at, (lesson, number) in list(enumerate(plan))[played[0] :]:
            record[at, :2] = lesson.play(number, np.random.default_rng([seed, at]))
            if (lesson.rounds - 1 - number) % max(1, lesson.rounds // 40) == 0:
                # Late policies are close to each other, and it takes many runs to tell them apart.
                runs = 256 * (min(16, 1 + len(plan) // 32) if at >= 0.75 * len(plan) else 1)
                marks = examine(course, lesson.policy, act, seed, runs)
                record[at, 2:] = marks.docked, marks.soft
                if (cost := marks.cost + 12 / runs) < best_cost[0]:  # a short exam may have missed a few failures
                    best_cost[0] = cost
                    best.weights.copy_(lesson.policy.weights)
            played[0] = at + 1
            if time.monotonic() - reported_at > _REPORT_EVERY:
                reported_at = time.monotonic()
                known = record[: at + 1, 2:][~np.isnan(record[: at + 1, 2])]
                shares = "docked {:.1%}, soft {:.1%}".format(*known[-1]) if len(known) else "not yet examined"
                log.info("%s: round %d of %d; %s", lesson.name, number + 1, lesson.rounds, shares)
            if time.monotonic() - saved_at > _SAVE_EVERY:
                saved_at, packed = time.monotonic(), io.BytesIO()
                np.savez(packed, *state)
                write_together(checkpoint.parent, {checkpoint.name: packed.getvalue()})
    checkpoint.unlink(missing_ok=True)

    curve = [
        {
            "stage": lesson.name,
            "steps": int(steps),
            "docked": docked,
            "soft": soft,
            "reward": None if math.isnan(reward) else round(reward, 3),
        }
        for (lesson, _), steps, (_, reward, docked, soft) in zip(
            plan, record[:, 0].cumsum(), record.tolist(), strict=True
        )
        if not math.isnan(soft)
    ]
    return best, curve


def examine(course: Course, policy: Network, act: Act, seed: int, runs: int) -> Marks:
    """Fly validation runs: the same ones every time, and never ones that were trained on."""
    task, rng = course.world.task, np.random.default_rng([seed, 0, 1])
    arena, flight = Arena(course.rules, [(course.syllabus.exam, 1.0)], runs, rng), Pass(policy, runs)
    outcome, periods = np.full(runs, FLYING), np.zeros(runs)
    while (flying := outcome == FLYING).any():
        arena.action[:] = act(flight.forward(arena.features).numpy())
        arena.step(rng)
        outcome[flying] = arena.outcome[flying]
        periods += flying
    cost = np.where(outcome == SOFT, periods / task.most_periods, 6).mean()
    return Marks(float(is_docked(task, outcome).mean()), float((outcome == SOFT).mean()), float(cost))


@contextmanager
def one_thread() -> Iterator[None]:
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
