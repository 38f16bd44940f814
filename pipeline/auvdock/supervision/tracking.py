"""One channel in one period: is its reading news, is it plausible, and what should the law be given?

A track is a Kalman filter of one value. A reading outside its gate is set aside and starts a rival track, which takes
over once enough readings in a row agree with it.
"""

import math
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.supervision.channels import GATE, UNCHANGED, Channel, extrapolated
from auvdock.supervision.symbols import at_most, entries, every, first_of, no, some, within

TRACK = (
    "estimate",
    "variance",
    "rate",  # the change in a period that the other channels gave last time
    "support",  # readings that agreed with it; 0 if there is no track
    "age",  # periods since one did
    "silence",  # periods since there was news, good or bad
    "probation",  # periods until it may end the run, after it began with a jump
    "rival_offset",
    "rival_support",
    "previous",  # reading, as it came
    "has_previous",
    "activity",  # changes in a row: a reading that keeps changing does not stop to the last bit
)
FORECAST = ("change", "variance")
VERDICT = ("suspect", "lost", "outside", "unknown")
STANDING = ("settled", "witnessed")  # its estimate may end the run; its reading is here, and was accepted when new

_FULL_SUPPORT = 4  # and so the readings in a row that a surprise needs to win
_LIVELY, _FROZEN, _SOMETIMES_REPEATS = 3, 4, -7  # of `activity`
_SHORTEST_PROBATION = 10
_RATE_ERROR = 0.5  # the share by which a forecast may be off, for jitter and latency that no scenario has
_UNSTATED_NOISE = 0.02  # of its range: what a reading may be off by if no scenario gives it noise, as a real one has


def parameters(channel: Channel) -> dict[str, float]:
    signal = channel.signal
    span = signal.high - signal.low
    return {
        "low": signal.low,
        "high": signal.high,
        "turn": math.tau * channel.is_angle,
        "noise_variance": channel.noise**2,
        "walk_variance": channel.walk**2,
        "most_change": channel.most_change,
        "model_error": channel.model_error,
        "tolerance": 0 if channel.noise else _UNSTATED_NOISE * span,
        "least_change": UNCHANGED * span,
        "kinematic": channel.kinematic,
        "lively_from": _FROZEN + 1 if channel.can_stop_dead else _LIVELY,
        "patience": channel.patience,
    }


def judge(channels: list[Channel]) -> Formula:
    """The body of the monitor's loop over the channels."""
    layouts = {"forecast": FORECAST, "track": TRACK, "channel": tuple(parameters(channels[0]))}
    inputs = {name: ca.SX.sym(name) for name in ("reading", "wrapped", "usable")}
    inputs |= {name: ca.SX.sym(name, len(names)) for name, names in layouts.items()}
    [forecast], [track], [channel] = (entries(inputs[name], names) for name, names in layouts.items())

    n = SimpleNamespace(raw=inputs["reading"], value=inputs["wrapped"], is_here=inputs["usable"] > 0)  # named so in C
    _gate(n, track, channel, forecast, has_angles=any(each.is_angle for each in channels))
    _decide(n, track, channel, noisy=not all(each.can_stop_dead for each in channels))
    following = _following(n, track, channel) | {"rate": forecast.change}
    verdict = {
        "suspect": every(n.is_here, some(no(n.believed), n.jumps)),
        "lost": n.silent + (n.age >= n.oldest),
        "outside": every(n.is_here, some(n.value < channel.low, n.value > channel.high)),
        "unknown": n.support <= 0,
    }
    standing = {"settled": every(n.support >= 2, n.probation <= 0), "witnessed": every(n.is_here, n.rivals <= 0)}
    n.best = ca.if_else(n.accepted, n.value, n.predicted)
    outputs = {
        "unlimited": n.best,
        "obs": within(n.best, channel.low, channel.high),
        "tracked": [following[name] for name in TRACK],
        "verdict": [verdict[name] for name in VERDICT],
        "standing": [standing[name] for name in STANDING],
    }
    return Formula.trace(inputs, outputs, vars(n))


def _gate(
    n: SimpleNamespace, track: SimpleNamespace, channel: SimpleNamespace, forecast: SimpleNamespace, has_angles: bool
) -> None:
    """Predicts the reading, and finds whether it is near that, and whether it is near the rival's prediction."""

    def near(value: Symbol, centre: Symbol) -> Symbol:
        """An angle, moved by a turn if that brings it within half a turn of `centre`."""
        offset = value - centre
        return value - channel.turn * ((offset > math.pi) - (offset < -math.pi)) if has_angles else value

    def in_gate(error: Symbol) -> Symbol:
        excess = ca.fabs(error) - n.slack
        return excess * ca.fabs(excess) <= n.squared_gate

    n.expected = forecast.change + channel.kinematic * (extrapolated(forecast.change, track.rate) - forecast.change)
    n.change = within(n.expected, -channel.most_change, channel.most_change)
    n.predicted = near(track.estimate + n.change, (channel.low + channel.high) / 2)
    n.prior = track.variance + channel.walk_variance * (2 * track.age + 1) + forecast.variance
    n.surprise = near(n.value - n.predicted, 0)
    n.slack = channel.tolerance + _RATE_ERROR * ca.fabs(n.change)
    n.squared_gate = GATE**2 * (n.prior + channel.noise_variance)
    n.tracking = track.support > 0
    n.plausible = every(n.tracking, in_gate(n.surprise))
    n.fits_rival = in_gate(near(n.surprise - track.rival_offset, 0))


def _decide(n: SimpleNamespace, track: SimpleNamespace, channel: SimpleNamespace, noisy: bool) -> None:
    """A repeated reading is no news. It is true if the channel is at rest, and held, coarse or frozen if it is not."""
    n.step = ca.fabs(n.raw - track.previous)
    n.repeated = every(n.is_here, track.has_previous > 0, n.step <= 0)
    n.news = every(n.is_here, no(n.repeated))
    n.doubts = (track.activity >= channel.lively_from) + track.rival_support if noisy else track.rival_support
    n.harmless = every(n.repeated, n.plausible, n.doubts <= 0)
    n.at_rest = every(n.harmless, ca.fabs(n.surprise) <= channel.model_error)

    n.agrees = every(n.news, n.plausible)
    n.rejected = every(n.news, no(n.plausible))
    n.rival_support = ca.if_else(n.fits_rival, track.rival_support + 1, 1)
    n.restarts = every(n.rejected, n.rival_support >= track.support)
    n.jumps = every(n.restarts, n.tracking)
    n.accepted = some(n.agrees, n.at_rest, n.restarts)
    n.believed = every(n.accepted, no(every(n.jumps, n.rival_support < 2)))  # or noise alone would never be lost

    n.silence = first_of((some(n.news, n.at_rest), 0), (n.harmless, track.silence), otherwise=track.silence + 1)
    n.silent = n.silence > channel.patience
    n.age = first_of((n.believed, 0), (n.harmless, track.age), otherwise=track.age + 1)
    n.oldest = 2 * channel.patience + _FULL_SUPPORT


def _following(n: SimpleNamespace, track: SimpleNamespace, channel: SimpleNamespace) -> dict[str, Symbol]:
    """The next track. Silence ends it, and then nothing changes until there is news."""
    n.gain = n.prior / (n.prior + channel.noise_variance)
    n.cleared = some(n.accepted, n.silent)
    n.rivals = first_of((n.cleared, 0), (n.rejected, n.rival_support), otherwise=track.rival_support)
    supports = (n.restarts, n.rival_support), (n.accepted, track.support + 1), (n.silent, 0)
    n.support = at_most(first_of(*supports, otherwise=track.support), _FULL_SUPPORT)
    served = track.probation - (track.probation > 0)
    n.probation = ca.if_else(some(n.jumps, n.silent), _SHORTEST_PROBATION + channel.patience, served)

    # A sensor that repeats itself and then moves on is coarse or slow, and must change for long to count as lively.
    n.liveliest = _LIVELY - (n.step <= channel.least_change)
    n.after_news = ca.if_else(track.activity >= _FROZEN, _SOMETIMES_REPEATS, at_most(track.activity + 1, n.liveliest))
    n.after_repeat = ca.if_else(track.activity >= _LIVELY, _FROZEN, _SOMETIMES_REPEATS)

    n.corrected = n.predicted + n.gain * n.surprise
    n.widened = ca.fmin(n.prior, (channel.high - channel.low) ** 2)
    estimates = (n.agrees, n.corrected), (n.accepted, n.value), (n.support > 0, n.predicted)
    variances = (n.agrees, n.gain * channel.noise_variance), (n.cleared, channel.noise_variance)
    return {
        "estimate": first_of(*estimates, otherwise=track.estimate),
        "variance": first_of(*variances, otherwise=n.widened),
        "support": n.support,
        "age": at_most(n.age, n.oldest),
        "silence": at_most(n.silence, channel.patience + 1),
        "probation": n.probation,
        "rival_offset": ca.if_else(n.rejected, n.surprise, track.rival_offset),
        "rival_support": n.rivals,
        "previous": ca.if_else(n.is_here, n.raw, track.previous),
        "has_previous": first_of((n.is_here, 1), (n.silent, 0), otherwise=track.has_previous),
        "activity": first_of((n.news, n.after_news), (n.repeated, n.after_repeat), otherwise=track.activity),
    }
