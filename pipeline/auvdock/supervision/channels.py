"""What the monitor knows of each reading: how it moves in a period, and by how much more it can."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from auvdock.core.formula import Symbol, wrapped
from auvdock.core.record import Array
from auvdock.core.rounding import significant
from auvdock.core.signal import Signal
from auvdock.core.task import Task
from auvdock.supervision.regression import Term, candidates, pursue
from auvdock.supervision.trials import Samples, sample

GATE = 6  # standard deviations
UNCHANGED = 1e-6  # of its range: a smaller change is a value settling in single precision
_MARGIN = 1.5  # on the largest error in the trials
_FASTEST = 3  # times the largest change in the trials
_UNSTATED_LOAD = 0.2  # the share of its largest change that may go into holding a channel still
_SELDOM = 0.001  # of the samples
_KINEMATIC = 0.1  # the share of a channel's motion that the others may leave unexplained, if it is their integral
_MOST_TERMS = {"kinematic": 3, "dynamic": 5}
_FEWEST_SAMPLES = 200


@dataclass(frozen=True)
class Channel:
    """`terms` are over the readings and then the latest commands. Sizes are in the signal's unit."""

    signal: Signal
    is_angle: bool
    noise: float  # its standard deviation
    most_silence: int  # periods without news before its signal is lost
    leads_to_goal: bool  # it is the approach, and noisy, so a zero that never changed must not pass for arrival
    model_error: float  # the most that its true change differs from the forecast
    rest_error: float  # the most that the forecast gives while it is at rest
    terms: Sequence[Term] = ()  # their sum is the forecast of its change in a period
    kinematic: bool = False  # the integral of other channels, as a position is
    most_change: float = 0  # that a forecast may give, since terms fitted in range can say anything outside it
    forecast_noise: float = 0  # the standard deviation that noise adds to the forecast
    can_stop_dead: bool = True  # from one period to the next, as at an end stop; or it has no noise to show otherwise

    @property
    def walk(self) -> float:
        """The standard deviation that a period adds to its estimate."""
        return self.model_error / GATE + self.forecast_noise

    @property
    def settled_error(self) -> float:
        """The standard deviation of an estimate that gets a reading in every period."""
        walk, noise = self.walk**2, self.noise**2
        return math.sqrt((math.sqrt(walk**2 + 4 * walk * noise) - walk) / 2)


@dataclass(frozen=True)
class Channels:
    each: list[Channel]
    depth: int  # periods of commands that the terms are over
    blank_is_a_fault: bool  # a frame of exact zeros never occurs by itself


def channels_of(task: Task) -> Channels:
    sets = sample(task)
    pooled = Samples(*(np.vstack([getattr(at, key) for at in sets]) for key in ("before", "now", "after", "sent")))
    fitted = sets[-1] if len(sets[-1].now) >= _FEWEST_SAMPLES else pooled
    noise = np.array(task.greatest_noise)
    each = [_channel(task, at, fitted, pooled, noise) for at in range(len(noise))]
    depth = pooled.sent.shape[1] // len(task.commands)
    return Channels(each, depth, blank_is_a_fault=bool(noise.any()) and not _may_be_blank(task, pooled))


def _channel(task: Task, at: int, fitted: Samples, pooled: Samples, noise: Array) -> Channel:
    signal = task.observations[at]
    span, slowest = signal.high - signal.low, min(s.rate.get(signal.name, math.inf) for s in task.scenarios.values())
    between_samples = max(0, math.ceil(1 / (slowest * task.period) - 1e-9) - 1)
    most_silence = min(math.floor(task.ride_through / task.period + 1e-9) + between_samples, task.most_periods)
    leads_to_goal = bool(noise[at]) and signal.name == task.goal.approach
    unknown = Channel(signal, signal.angle, noise[at], most_silence, leads_to_goal, model_error=span, rest_error=span)
    if len(pooled.now) < _FEWEST_SAMPLES:  # its runs end at once, so nothing is known to be impossible
        return unknown

    jumps = pooled.after[:, at] - pooled.now[:, at]
    wraps = np.abs(wrapped(jumps)).max() < 0.25 * np.abs(jumps).max() and np.ptp(pooled.now[:, at]) < 1.001 * math.tau
    is_angle = signal.angle or bool(wraps)  # `observe` may have wrapped it without saying so
    moved, all_moved = (each.after[:, at] - each.now[:, at] for each in (fitted, pooled))
    if is_angle:
        moved, all_moved = wrapped(moved), wrapped(all_moved)
    terms, kinematic = _terms(at, fitted, moved)

    inputs = np.hstack([pooled.now, pooled.sent]).T
    expected = _sum(terms, inputs)
    shaken = inputs.copy()
    shaken[: len(noise)] += noise[:, None] * np.random.default_rng(0).standard_normal((len(noise), inputs.shape[1]))
    forecast_noise = float(np.std(_sum(terms, shaken) - expected))
    if kinematic:
        expected = extrapolated(expected, _sum(terms, pooled.before.T))
    error, largest = _MARGIN * np.abs(all_moved - expected).max() + UNCHANGED * span, np.abs(all_moved).max()
    was_moving = np.abs(pooled.now[:, at] - pooled.before[:, at]) > UNCHANGED * span
    return replace(
        unknown,
        is_angle=is_angle,
        # A load or a delay that no scenario has must not make a true reading implausible.
        model_error=significant(error if kinematic else max(error, _MARGIN * largest), 2),
        rest_error=significant(error if kinematic else max(error, _UNSTATED_LOAD * largest), 2),
        terms=terms,
        kinematic=kinematic,
        most_change=min(significant(_FASTEST * largest, 2), math.pi if is_angle else math.inf),
        forecast_noise=significant(forecast_noise, 2),
        can_stop_dead=not noise[at] or bool((was_moving & (jumps == 0)).mean() > _SELDOM),
    )


def extrapolated(now: Symbol, before: Symbol, share: Symbol = 1) -> Symbol:
    """The change over the coming period, from the rates at the last two: this share of the Adams-Bashforth rule."""
    return now + 0.5 * share * (now - before)


def _terms(at: int, samples: Samples, moved: Array) -> tuple[list[Term], bool]:
    """The integral of other channels if that fits, or else a response to any reading and to the commands."""
    n_obs, n_sent = samples.now.shape[1], samples.sent.shape[1]
    rates = candidates([other for other in range(n_obs) if other != at])
    midway = np.array([term.of(samples.now.T) + term.of(samples.after.T) for term in rates]) / 2
    terms = pursue(rates, midway, moved, _MOST_TERMS["kinematic"])
    if np.linalg.norm(moved - (_sum(terms, samples.now.T) + _sum(terms, samples.after.T)) / 2) < (
        _KINEMATIC * np.linalg.norm(moved)
    ):
        return terms, True
    causes, inputs = candidates(range(n_obs), range(n_obs, n_obs + n_sent)), np.hstack([samples.now, samples.sent]).T
    return pursue(causes, np.array([term.of(inputs) for term in causes]), moved, _MOST_TERMS["dynamic"]), False


def _may_be_blank(task: Task, samples: Samples) -> bool:
    """A plant that rests at the origin starts so in a scenario without noise."""
    x = np.array(task.observe.function(task.start, task.plant.nominal, 0))
    starts_there = not x.any() and any(not scenario.start for scenario in task.scenarios.values())
    return starts_there or not samples.before.any(axis=1).all() or len(task.observations) == 1


def _sum(terms: Sequence[Term], inputs: Array) -> Array:
    return sum((term.of(inputs) for term in terms), np.zeros(inputs.shape[1]))
