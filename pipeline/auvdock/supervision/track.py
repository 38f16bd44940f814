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
    "probation",  # periods until it may count towards arrival, after it began with a jump
    "rival_offset",  # of the latest reading that it rejected
    "rival_support",  # such readings in a row that agreed with each other
    "previous",  # reading, as it came
    "has_previous",
    "activity",  # changes in a row: a reading that keeps changing does not stop to the last bit
)
FORECAST = ("change", "variance")
STANDING = (
    "suspect",
    "lost",
    "outside",
    "unknown",
    "confirmed",  # by a second reading
    "witnessed",  # its reading is here, and was accepted when it was new
)

FULL_SUPPORT = 4  # and so the readings in a row that a surprise needs to win
LIVELY, FROZEN, SOMETIMES_REPEATS = 3, 4, -7  # of `activity`
_SHORTEST_PROBATION = 10
_UNSTATED_NOISE = 0.02  # of its range: what a reading may be off by if no scenario gives it noise, as a real one has


def parameters(channel: Channel) -> dict[str, float]:
    signal = channel.signal
    span = signal.high - signal.low
    return {
        "low": signal.low,
        "high": signal.high,
        "turn": math.tau * channel.is_angle,
        "kinematic": channel.kinematic,
        "most_change": channel.most_change,
        "model_error": channel.model_error,
        "walk_variance": channel.walk**2,
        "noise_variance": channel.noise**2,
        "tolerance": 0 if channel.noise else _UNSTATED_NOISE * span,
        "least_change": UNCHANGED * span,
        "lively_from": FROZEN + 1 if channel.can_stop_dead else LIVELY,
        "most_silence": channel.patience,
        "most_age": 2 * channel.patience + FULL_SUPPORT,
        "probation": channel.patience + _SHORTEST_PROBATION,
    }
