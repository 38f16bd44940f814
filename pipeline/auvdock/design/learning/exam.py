"""Validation runs: the same ones every time, and never ones that were trained on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from auvdock.core.record import Array
from auvdock.design.learning.arena import Arena
from auvdock.design.learning.course import Course
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.simulation.outcomes import FLYING, SOFT, is_docked

Act = Callable[[Array], Array]  # a network's outputs to the arena's actions

_MISS = 15  # what a run that is not soft costs, in time-outs


class Marks(NamedTuple):
    docked: float
    soft: float
    cost: float  # the mean time of a run, in time-outs


def examine(course: Course, policy: Perceptron, act: Act, seed: int, runs: int) -> Marks:
    task, rng = course.world.task, np.random.default_rng([seed, 0, 1])
    arena, flight = Arena(course.rules, [(course.syllabus.exam, 1.0)], runs, rng), Pass(policy, runs)
    outcome, periods = np.full(runs, FLYING), np.zeros(runs)
    while (flying := outcome == FLYING).any():
        arena.action[:] = act(flight.forward(arena.features).numpy())
        arena.step(rng)
        outcome[flying] = arena.outcome[flying]
        periods += flying
    cost = np.where(outcome == SOFT, periods / task.most_periods, _MISS).mean()
    return Marks(float(is_docked(task, outcome).mean()), float((outcome == SOFT).mean()), float(cost))
