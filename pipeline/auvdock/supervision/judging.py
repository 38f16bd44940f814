"""One channel in one period: is its reading news, is it plausible, and what should the law be given?"""

import math
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Block, Layout, Stage, Switch
from auvdock.supervision.channels import GATE, Channel, extrapolated
from auvdock.supervision.symbols import at_most, entries, every, first_of, no, some, within
from auvdock.supervision.track import (
    FORECAST,
    FROZEN,
    FULL_SUPPORT,
    LIVELY,
    SOMETIMES_REPEATS,
    STANDING,
    TRACK,
    parameters,
)

_PREDICTION = ("value", "variance", "surprise", "slack", "step", "probation")
_EVENTS = ("agrees", "disagrees", "repeats", "missing")
_RATE_ERROR = 0.5  # the share by which a forecast may be off, for jitter and latency that no scenario has


class Judge:
    """The body of the monitor's loop. It predicts the reading, finds which event this is, and moves the track on."""

    def __init__(self, channels: list[Channel]) -> None:
        self._has_angles = any(each.is_angle for each in channels)
        self._may_be_lively = not all(each.can_stop_dead for each in channels)
        layouts = {"forecast": FORECAST, "track": TRACK, "tracked": TRACK, "prediction": _PREDICTION}
        layouts["channel"] = tuple(parameters(channels[0]))
        self._inputs = {name: ca.SX.sym(name) for name in ("reading", "wrapped", "usable", "unlimited", "set_aside")}
        self._inputs |= {name: ca.SX.sym(name, len(names)) for name, names in layouts.items()}
        rows = (entries(self._inputs[name], names) for name, names in layouts.items())
        [self.forecast], [self.track], [self.tracked], [self.prediction], [self.channel] = rows
        self.raw, self.value, self.is_here = (
            self._inputs["reading"],
            self._inputs["wrapped"],
            self._inputs["usable"] > 0,
        )

    def block(self) -> Block:
        events: dict[str, Stage] = {event: getattr(self, event)() for event in _EVENTS}
        return Block(
            stages={"predict": self.predict(), "event": Switch(mode="event", cases=events), "report": self.report()},
            results=("unlimited", "obs", "tracked", "standing"),
            layouts={"prediction": Layout(entries=_PREDICTION)},
        )

    def predict(self) -> Formula:
        track, channel, forecast, n = self.track, self.channel, self.forecast, SimpleNamespace()
        n.expected = forecast.change + channel.kinematic * (extrapolated(forecast.change, track.rate) - forecast.change)
        n.change = within(n.expected, -channel.most_change, channel.most_change)
        n.value = self._near(track.estimate + n.change, (channel.low + channel.high) / 2)
        n.variance = track.variance + channel.walk_variance * (2 * track.age + 1) + forecast.variance
        n.surprise = self._near(self.value - n.value, 0)
        n.slack = channel.tolerance + _RATE_ERROR * ca.fabs(n.change)
        n.step = ca.fabs(self.raw - track.previous)
        n.probation = track.probation - (track.probation > 0)
        n.plausible = every(
            track.support > 0, track.age < channel.most_age, self._in_gate(n.surprise, n.slack, n.variance)
        )
        n.news = some(n.step > 0, track.has_previous <= 0)
        n.may_repeat = every(n.plausible, track.rival_support <= 0)
        if self._may_be_lively:
            n.may_repeat = every(n.may_repeat, track.activity < channel.lively_from)
        agrees, disagrees, repeats, missing = range(len(_EVENTS))
        if_here = first_of(
            (n.news, ca.if_else(n.plausible, agrees, disagrees)), (n.may_repeat, repeats), otherwise=missing
        )
        outputs = {
            "event": ca.if_else(self.is_here, if_here, missing),
            "prediction": [vars(n)[at] for at in _PREDICTION],
        }
        return self._formula(outputs, n)

    def agrees(self) -> Formula:
        """The law gets the reading itself, so that with sound sensors it flies as it was designed to."""
        prediction, noise = self.prediction, self.channel.noise_variance
        n = SimpleNamespace(gain=prediction.variance / (prediction.variance + noise))
        filtered = {"estimate": prediction.value + n.gain * prediction.surprise, "variance": n.gain * noise}
        return self._next(self.value, 0, n, self._heard() | self._confirmed() | filtered)

    def disagrees(self) -> Formula:
        """The reading starts or joins a rival track, which takes over once it has as much support."""
        track, prediction, n = self.track, self.prediction, SimpleNamespace()
        n.rival_variance = self.channel.noise_variance + self.channel.walk_variance * (track.silence + 1) ** 2
        n.rival_surprise = self._near(prediction.surprise - track.rival_offset, 0)
        n.fits_rival = self._in_gate(n.rival_surprise, prediction.slack, n.rival_variance)
        n.rivals = ca.if_else(n.fits_rival, track.rival_support + 1, 1)
        n.wins, n.replaces = n.rivals >= track.support, track.support > 0
        rejected = self._bridged() | {"rival_offset": prediction.surprise, "rival_support": n.rivals}
        restarted = {
            "estimate": self.value,
            "variance": self.channel.noise_variance,
            "support": n.rivals,
            "age": ca.if_else(every(n.replaces, n.rivals < 2), rejected["age"], 0),  # or pure noise would never be lost
            "probation": ca.if_else(n.replaces, self.channel.probation, track.probation),
            "rival_support": 0,
        }
        either = self._either(n.wins, restarted, rejected)
        return self._next(either["estimate"], n.replaces, n, self._heard() | either)

    def repeats(self) -> Formula:
        """It is true if the channel is at rest. If not, the sensor is slow or coarse, and has not yet fallen behind."""
        track, prediction = self.track, self.prediction
        n = SimpleNamespace(at_rest=ca.fabs(prediction.surprise) <= self.channel.model_error)
        resting = self._confirmed() | {"estimate": self.value, "variance": self.channel.noise_variance, "silence": 0}
        behind = self._bridged() | {"age": track.age}
        either = self._either(n.at_rest, resting, behind)
        return self._next(either["estimate"], no(n.at_rest), n, either | {"activity": SOMETIMES_REPEATS})

    def missing(self) -> Formula:
        """There is no reading, or a stale one. Silence ends the track, and then nothing changes until there is news."""
        track, channel = self.track, self.channel
        n = SimpleNamespace(silent=track.silence >= channel.most_silence)
        going_on = self._bridged() | {"silence": track.silence + 1}
        ended = {"estimate": track.estimate, "variance": channel.noise_variance, "probation": channel.probation}
        ended |= {"silence": channel.most_silence + 1, "support": 0, "rival_support": 0}
        ended |= {"has_previous": self._inputs["usable"]}  # so that after a gap any reading is news
        either = self._either(n.silent, ended, going_on)
        repeated = ca.if_else(track.activity >= LIVELY, FROZEN, SOMETIMES_REPEATS)
        activity = ca.if_else(self.is_here, repeated, track.activity)
        return self._next(either["estimate"], self._inputs["usable"], n, either | {"activity": activity})

    def report(self) -> Formula:
        track, channel = self.tracked, self.channel
        standing = {
            "suspect": self._inputs["set_aside"],
            "lost": some(track.silence > channel.most_silence, track.age >= channel.most_age),
            "outside": every(self.is_here, some(self.value < channel.low, self.value > channel.high)),
            "unknown": track.support <= 0,
            "confirmed": track.support >= 2,
            "witnessed": every(self.is_here, track.rival_support <= 0),
        }
        obs = within(self._inputs["unlimited"], channel.low, channel.high)
        return self._formula({"obs": obs, "standing": [standing[name] for name in STANDING]}, SimpleNamespace())

    def _heard(self) -> dict[str, Symbol]:
        """A sensor that repeated itself and then moves on is coarse or slow, and must change for long to be lively."""
        activity, liveliest = self.track.activity, LIVELY - (self.prediction.step <= self.channel.least_change)
        activity = ca.if_else(activity >= FROZEN, SOMETIMES_REPEATS, at_most(activity + 1, liveliest))
        return {"silence": 0, "previous": self.raw, "has_previous": 1, "activity": activity}

    def _confirmed(self) -> dict[str, Symbol]:
        support = at_most(self.track.support + 1, FULL_SUPPORT)
        return {"support": support, "age": 0, "rival_support": 0, "probation": self.prediction.probation}

    def _bridged(self) -> dict[str, Symbol]:
        variance = ca.fmin(self.prediction.variance, (self.channel.high - self.channel.low) ** 2)
        age = at_most(self.track.age + 1, self.channel.most_age)
        return {
            "estimate": self.prediction.value,
            "variance": variance,
            "age": age,
            "probation": self.prediction.probation,
        }

    def _either(self, condition: Symbol, then: dict[str, Symbol], otherwise: dict[str, Symbol]) -> dict[str, Symbol]:
        """One of two sets of changes to the track. What only `otherwise` changes is changed in both."""
        other = vars(self.track) | otherwise
        return otherwise | {name: ca.if_else(condition, value, other[name]) for name, value in then.items()}

    def _near(self, value: Symbol, centre: Symbol) -> Symbol:
        """An angle, moved by a turn if that brings it within half a turn of `centre`."""
        turns = (value - centre > math.pi) - (value - centre < -math.pi)
        return value - self.channel.turn * turns if self._has_angles else value

    def _in_gate(self, error: Symbol, slack: Symbol, variance: Symbol) -> Symbol:
        excess = ca.fabs(error) - slack
        return excess * ca.fabs(excess) <= GATE**2 * (variance + self.channel.noise_variance)

    def _next(self, best: Symbol, set_aside: Symbol, terms: SimpleNamespace, changes: dict[str, Symbol]) -> Formula:
        following = vars(self.track) | {"rate": self.forecast.change} | changes
        return self._formula({"unlimited": best, "set_aside": set_aside, "tracked": list(following.values())}, terms)

    def _formula(self, outputs: dict[str, Symbol], terms: SimpleNamespace) -> Formula:
        symbols = {at.name() for at in ca.symvar(column([column(at) for at in outputs.values()]))}
        used = {name: at for name, at in self._inputs.items() if symbols & {each.name() for each in ca.symvar(at)}}
        return Formula.trace(used, outputs, vars(terms))
