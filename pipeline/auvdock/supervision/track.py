"""What the monitor keeps for each channel, and what it is told of it. A track is a Kalman filter of one value."""

import math

from auvdock.supervision.channels import UNCHANGED, Channel

TRACK = (
    "estimate",
    "variance",
    "rate",  # the change in a period that the other channels gave last time
    "support",  # readings that agreed with it; 0 if there is no track
    "age",  # periods since one did
    "silence",  # periods since there was news, good or bad
    "probation",  # periods until it may count towards arrival; each jump adds a term
    "rival_offset",  # of the latest reading that it rejected
    "rival_support",  # such readings in a row that agreed with each other
    "previous",  # reading, as it came
    "times_seen",  # of that reading: 0, 1, or 2 for more
    "activity",  # changes in a row: a reading that keeps changing does not stop to the last bit
)
FORECAST = ("change", "variance")
ALERTS = ("suspect", "lost", "outside", "unknown")  # each is 1 if it holds of any channel

CONFIRMED, ESTABLISHED = 2, 3  # of `support`. One fix that is held amounts to the first, and not to the second.
FULL_SUPPORT = 4  # and so the readings in a row that a surprise needs to win
MOST_JUMPS = 2  # in quick succession; a channel that needs more is lost
# Of `activity`. A repeat is suspect from LIVELY on. Above that, the last steps were as large as noise, and it is stale.
SOMETIMES_REPEATS, LIVELY, NOISY = -7, 3, 5
_JITTER, _NOISY_STEP = 0.2, 0.75  # standard deviations of a channel's noise
_SHORTEST_PROBATION = 10
_UNSTATED_NOISE = 0.02  # of its range: what a reading may be off by if no scenario gives it noise, as a real one has


def parameters(channel: Channel) -> dict[str, float]:
    signal = channel.signal
    span, never = signal.high - signal.low, 1e30
    return {
        "low": signal.low,
        "high": signal.high,
        "turn": math.tau * channel.is_angle,
        "kinematic": channel.kinematic,
        "most_change": channel.most_change,
        "rest_error": channel.rest_error,
        "walk_variance": channel.walk**2,
        "noise_variance": channel.noise**2,
        "tolerance": 0 if channel.noise else _UNSTATED_NOISE * span,
        "jitter": max(_JITTER * channel.noise, UNCHANGED * span),
        "least_step": never if channel.can_stop_dead else UNCHANGED * span,
        "noisy_step": never if channel.can_stop_dead else _NOISY_STEP * channel.noise,
        "leads_to_goal": channel.leads_to_goal,
        "most_silence": channel.most_silence,
        "most_age": 2 * channel.most_silence + FULL_SUPPORT,
        "probation": channel.most_silence + _SHORTEST_PROBATION,
    }
