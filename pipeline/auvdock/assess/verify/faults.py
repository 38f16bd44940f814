"""Inputs aimed at the monitor and the guard: plausible runs, and everything that a sensor can do to them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from auvdock.assess.verify.cases import Cases, Sampler
from auvdock.core.controller import Controller
from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.targets.reference import ReferencePilot

_RUNS, _STEPS, _LONGEST_FAULT = 256, 48, 40
_LONGEST_FREEZE = 100
_LONGEST_OUTAGE = 70_000  # periods: more than a count of 16 bits holds


def fault_cases(controller: Controller, task: Task, flown: Cases | None) -> Iterator[Cases]:
    draw = Sampler(controller)
    rng, span = draw.rng, draw.high - draw.low

    def resting(places: Array) -> Array:
        """Half of the runs have the task's own noise, and the rest have less, or more."""
        level = np.maximum(task.greatest_noise, 1e-4 * span) * rng.choice(
            [1, 1, 1, 1, 0, 0.1, 0.3, 3], (len(places), 1)
        )
        return np.asarray(places + level * rng.standard_normal((_STEPS, *places.shape)))

    at_goal = _around_the_goal(task, draw)
    yield draw.cases("arrival and after", np.vstack([resting(at_goal)[:24], draw.central(8, _RUNS)]))
    beyond = np.where(rng.random(at_goal.shape) < 0.5, draw.low, draw.high) + span * rng.normal(0, 0.02, at_goal.shape)
    beyond = resting(draw.some_replaced(at_goal, beyond))
    yield draw.cases("giving up and after", np.vstack([beyond[:8], resting(at_goal)[:32]]))
    yield draw.cases("arrival, then out of bounds", np.vstack([resting(at_goal)[:8], beyond[:32]])[:, : _RUNS // 4])

    plausible = np.hstack([resting(at_goal)[:, ::2], resting(draw.central(_RUNS // 2) / 4), *_excerpts(draw, flown)])
    for _ in range(3):
        for run in range(plausible.shape[1]):
            _spoil(draw, task, plausible[:, run])
    yield draw.cases("sensor faults", plausible)

    obs = resting(at_goal / 2 + draw.central(_RUNS) / 8)
    chance = rng.uniform(0, 0.8, (_RUNS, 1)) ** 2
    yield draw.cases("scattered losses", np.where(rng.random(obs.shape) < chance, np.nan, obs))
    yield _outages(draw, resting(draw.central(4) / 4))
    if not controller.carries_rounding:  # single steps are upset in `missions`
        yield from _upsets(controller, draw.cases("corrupted state", resting(draw.central(1) / 4)[:4]))


def _around_the_goal(task: Task, draw: Sampler) -> Array:
    """At rest, from its centre to a little outside its rim."""
    goal = [names(task.observations).index(name) for name in task.goal.spans]
    low, high = np.array(list(task.goal.spans.values())).T
    directions = draw.rng.standard_normal((_RUNS, len(goal)))
    directions /= np.linalg.norm(directions, 2 if task.goal.shape == "ball" else np.inf, axis=1, keepdims=True)
    places = np.tile(np.clip(0, draw.low, draw.high), (_RUNS, 1))
    places[:, goal] = (low + high) / 2 + (high - low) / 2 * directions * draw.rng.triangular(0, 1, 1.5, (_RUNS, 1))
    return np.asarray(
        np.where(draw.rng.random((_RUNS, 1)) < 0.25, draw.some_replaced(places, draw.central(_RUNS) / 8), places)
    )


def _excerpts(draw: Sampler, flown: Cases | None) -> list[Array]:
    if flown is None:
        return []
    steps = draw.rng.integers(len(flown.obs), size=_RUNS) // 2 + np.arange(_STEPS)[:, None]
    return [flown.obs[np.minimum(steps, len(flown.obs) - 1), draw.rng.integers(flown.obs.shape[1], size=_RUNS)]]


def _spoil(draw: Sampler, task: Task, obs: Array) -> None:
    """One fault, on some of a run's channels and for some of its steps, in place."""
    rng, span = draw.rng, draw.high - draw.low
    first = int(rng.integers(len(obs)) * rng.random())
    part = obs[first : first + math.ceil(_LONGEST_FAULT ** rng.random())]
    offset = span * rng.choice([-1, 1], len(span)) * 10 ** rng.uniform(-2.5, 1.5, len(span))
    slow, is_angle = np.arange(len(part)) // 5 * 5, np.array([signal.angle for signal in task.observations])
    faults: list[Callable[[], Array | float]] = [
        lambda: np.nan,
        lambda: 0.0,
        lambda: part[0],  # frozen
        lambda: part + offset,  # an outlier, or a jump that lasts
        lambda: part + offset * rng.uniform(-1, 1, part.shape),
        lambda: part[slow],
        lambda: np.where((slow == np.arange(len(part)))[:, None], part, np.nan),
        lambda: np.round(part / span * 64) * span / 64,
        lambda: part + math.tau * rng.choice([-1, 1]) * is_angle,
        lambda: np.where(is_angle, math.pi + rng.normal(0, 0.01, part.shape), part),  # astride the cut
    ]
    struck = draw.some_replaced(np.zeros(len(span)), np.ones(len(span))) + (rng.random() < 0.3)
    part[:] = np.where(struck, faults[rng.integers(len(faults))](), part)


def _outages(draw: Sampler, obs: Array) -> Cases:
    """Of everything, of everything frozen, and of some channels while the others freeze."""
    gap = np.repeat(obs[7:8], min(_LONGEST_OUTAGE, 2_000_000 // obs[0].size), axis=0)
    gap[:, 0], gap[:, 2, 0] = np.nan, np.nan
    gap[:, 3, 1:] = np.nan
    gap[_LONGEST_FREEZE:] = np.nan  # only then does the reference's state come to rest, so that it can skip ahead
    return draw.cases("long outages", np.vstack([obs[:8], gap, obs[8:16]]))


def _upsets(controller: Controller, one_run: Cases) -> Iterator[Cases]:
    """No reading makes a sound controller's arithmetic fail, so each word of its state is made a NaN in turn."""
    first = len(controller.commands)
    words = first + np.arange(sum(state.size for state in controller.state.values()))
    cases = replace(one_run.part(len(one_run.obs), np.zeros(len(words), int)), upsets=words)
    faulty = cases.answers_of(ReferencePilot(controller))[1][-1] & Status.FAULT != 0
    if faulty.any():  # elsewhere the NaN is dropped, or reaches a network, which need not agree on it
        yield cases.part(len(cases.obs), faulty)
