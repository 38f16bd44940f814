"""One channel in one period: is its reading news, is it plausible, and what should the law be given?"""

import math
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Block, Layout, Stage, Switch
from auvdock.core.symbols import at_most, entries, every, first_of, no, some, within
from auvdock.supervision.channels import GATE, Channel, extrapolated
from auvdock.supervision.track import (
    ALERTS,
    FORECAST,
    FULL_SUPPORT,
    LIVELY,
    MOST_JUMPS,
    NOISY,
    SOMETIMES_REPEATS,
    TRACK,
    parameters,
)

_PREDICTION = ("value", "variance", "surprise", "slack", "step", "probation")
_EVENTS = ("disagrees", "agrees", "repeats", "missing")  # the switch tries them in turn, so the slowest is first
_REPEATS_SUPPORT = 2.5  # of a reading that is repeated for as long as the channel may be silent
_RATE_ERROR = 0.5  # the share by which a forecast may be off, for jitter and latency that no scenario has


class Judge:
    """The body of the monitor's loop. It predicts the reading, finds which event this is, and moves the track on."""

    def __init__(self, channels: list[Channel]) -> None:
        self._has_angles = any(each.is_angle for each in channels)
        self._may_be_lively = not all(each.can_stop_dead for each in channels)
        layouts = {"forecast": FORECAST, "track": TRACK, "tracked": TRACK, "prediction": _PREDICTION}
        layouts |= {"channel": tuple(parameters(channels[0])), "alerts": ALERTS}
        scalars = ("reading", "wrapped", "present", "blank", "unlimited", "set_aside")
        self._inputs = {name: ca.SX.sym(name) for name in scalars}
        self._inputs |= {name: ca.SX.sym(name, len(names)) for name, names in layouts.items()}
        rows = (entries(self._inputs[name], names) for name, names in layouts.items())
        [self.forecast], [self.track], [self.tracked], [self.prediction], [self.channel], [self.alerts] = rows
        self.raw, self.value = self._inputs["reading"], self._inputs["wrapped"]
        self.is_here = self._inputs["present"] > self._inputs["blank"]

    def block(self) -> Block:
        events: dict[str, Stage] = {event: getattr(self, event)() for event in _EVENTS}
        return Block(
            stages={"predict": self.predict(), "event": Switch(mode="event", cases=events), "report": self.report()},
            results=("unlimited", "obs", "tracked", "alerted"),
            layouts={"prediction": Layout(entries=_PREDICTION)},
        )

    def predict(self) -> Formula:
        track, channel, forecast, n = self.track, self.channel, self.forecast, SimpleNamespace()
        n.expected = extrapolated(forecast.change, track.rate, channel.kinematic)
        n.change = within(n.expected, -channel.most_change, channel.most_change)
        n.value = self._near(track.estimate + n.change, (channel.low + channel.high) / 2)
        n.grown = track.variance + channel.walk_variance * (2 * track.age + 1) + forecast.variance
        n.variance = at_most(n.grown, (channel.high - channel.low) ** 2)
        n.surprise = self._near(self.value - n.value, 0)
        n.slack = channel.tolerance + _RATE_ERROR * ca.fabs(n.change)
        n.step = ca.fabs(self.raw - track.previous)
        n.probation = track.probation - (track.probation > 0)
        n.stuck = every(track.times_seen > 0, n.step <= channel.jitter)  # as a stale value is after some arithmetic
        n.repeated = every(n.stuck, some(n.step <= 0, track.activity < 0) if self._may_be_lively else n.step <= 0)
        n.doubt = ca.if_else(n.repeated, channel.walk_variance, n.variance)  # time must not excuse a frozen reading
        n.tracking = every(track.support > 0, track.age < channel.most_age)
        n.plausible = every(n.tracking, self._in_gate(n.surprise, n.slack, n.doubt))
        n.may_repeat = every(n.plausible, track.rival_support <= 0)
        if self._may_be_lively:
            n.may_repeat = every(n.may_repeat, self._activity() <= LIVELY)
        disagrees, agrees, repeats, missing = range(len(_EVENTS))
        if_new = first_of((n.plausible, agrees), (n.stuck, missing), otherwise=disagrees)
        if_here = ca.if_else(n.repeated, ca.if_else(n.may_repeat, repeats, missing), if_new)
        prediction = [vars(n)[name] for name in _PREDICTION]
        return self._formula({"event": ca.if_else(self.is_here, if_here, missing), "prediction": prediction}, n)

    def agrees(self) -> Formula:
        """The law gets the reading itself, so that with sound sensors it flies as it was designed to."""
        prediction, noise = self.prediction, self.channel.noise_variance
        n = SimpleNamespace(gain=prediction.variance / (prediction.variance + noise))
        filtered = {"estimate": prediction.value + n.gain * prediction.surprise, "variance": n.gain * noise}
        return self._next(self.value, 0, n, self._heard() | self._confirmed(1) | filtered)

    def disagrees(self) -> Formula:
        """The reading starts or joins a rival track, which takes over once it has as much support."""
        track, prediction, n = self.track, self.prediction, SimpleNamespace()
        n.rival_variance = self.channel.noise_variance + self.channel.walk_variance * (track.silence + 1) ** 2
        n.rival_surprise = self._near(prediction.surprise - track.rival_offset, 0)
        n.fits_rival = self._in_gate(n.rival_surprise, prediction.slack, n.rival_variance)
        n.rivals = ca.if_else(n.fits_rival, track.rival_support + 1, 1)
        n.wins, n.replaces = n.rivals + 1 > track.support, track.support > 0
        term = self.channel.probation
        rejected = self._bridged() | {"rival_offset": prediction.surprise, "rival_support": n.rivals}
        restarted = {
            "estimate": self.value,
            "variance": self.channel.noise_variance,
            "support": n.rivals,
            "age": 0,
            "probation": at_most(
                ca.if_else(n.replaces, prediction.probation + term, prediction.probation), (MOST_JUMPS + 1) * term
            ),
            "rival_support": 0,
        }
        either = self._either(n.wins, restarted, rejected)
        return self._next(either["estimate"], n.replaces, n, self._heard() | either)

    def repeats(self) -> Formula:
        """It is true if the channel is at rest. If not, the sensor is slow or coarse, and has not yet fallen behind.

        A repeat lends a track little support, and a zero that may be a driver which has not started lends none.
        """
        track, channel, n = self.track, self.channel, SimpleNamespace()
        n.is_zero = ca.fabs(self.raw) <= 0
        n.stalled = every(n.is_zero, channel.kinematic <= 0)  # by a load or a stop that the model does not know
        n.at_rest = some(ca.fabs(self.prediction.surprise) <= channel.rest_error, n.stalled)
        n.not_started = every(n.is_zero, channel.leads_to_goal > 0)
        n.support = ca.if_else(n.not_started, 0, _REPEATS_SUPPORT / (channel.most_silence + 1))
        confirmed = self._confirmed(n.support)
        resting = {"estimate": self.value, "variance": channel.noise_variance, "silence": 0, "age": 0}
        either = self._either(n.at_rest, resting, self._bridged() | confirmed | {"age": track.age})
        doubted = some(no(n.at_rest), self._activity() >= LIVELY) if self._may_be_lively else no(n.at_rest)
        return self._next(either["estimate"], doubted, n, either | {"times_seen": 2})

    def missing(self) -> Formula:
        """There is no reading, or a stale one. Silence ends the track, and then nothing changes until there is news."""
        track, channel = self.track, self.channel
        n = SimpleNamespace(silent=track.silence >= channel.most_silence)
        going_on = self._bridged() | {"silence": track.silence + 1}
        ended = {"estimate": track.estimate, "variance": channel.noise_variance, "probation": channel.probation}
        ended |= {"silence": channel.most_silence + 1, "support": 0, "rival_support": 0}
        ended |= {"times_seen": 0}  # so that after a gap any reading is news
        either = self._either(n.silent, ended, going_on)
        either["times_seen"] = ca.if_else(self.is_here, 2, either["times_seen"])
        return self._next(either["estimate"], self.is_here, n, either)

    def report(self) -> Formula:
        track, channel, alerts, n = self.tracked, self.channel, self.alerts, SimpleNamespace()
        n.keeps_jumping = track.probation > MOST_JUMPS * channel.probation
        n.lost = some(track.silence > channel.most_silence, track.age >= channel.most_age, n.keeps_jumping)
        n.outside = every(self.is_here, some(self.value < channel.low, self.value > channel.high))
        holds = {"suspect": self._inputs["set_aside"] > 0, "lost": n.lost, "outside": n.outside}
        holds["unknown"] = track.support <= 0
        alerted = [ca.if_else(holds[name], 1, getattr(alerts, name)) for name in ALERTS]
        obs = within(self._inputs["unlimited"], channel.low, channel.high)
        return self._formula({"obs": obs, "alerted": alerted}, n)

    def _heard(self) -> dict[str, Symbol]:
        """A sensor that repeated itself and then moves on is coarse or slow, and must change for long to be lively."""
        heard = {"silence": 0, "previous": self.raw, "times_seen": 1}
        if not self._may_be_lively:
            return heard
        activity, step, channel = self.track.activity, self.prediction.step, self.channel
        quieter = ca.if_else(activity > LIVELY, activity - 1, LIVELY)
        most = first_of((step > channel.noisy_step, NOISY), (step > channel.least_step, quieter), otherwise=LIVELY - 1)
        return heard | {
            "activity": ca.if_else(self.track.times_seen > 1, SOMETIMES_REPEATS, at_most(activity + 1, most))
        }

    def _activity(self) -> Symbol:
        """None at exactly zero, where many sensors have a dead band."""
        return ca.if_else(ca.fabs(self.raw) <= 0, 0, self.track.activity)

    def _confirmed(self, support: Symbol) -> dict[str, Symbol]:
        support = at_most(self.track.support + support, FULL_SUPPORT)
        return {"support": support, "age": 0, "rival_support": 0, "probation": self.prediction.probation}

    def _bridged(self) -> dict[str, Symbol]:
        age = at_most(self.track.age + 1, self.channel.most_age)
        return {
            "estimate": self.prediction.value,
            "variance": self.prediction.variance,
            "age": age,
            "probation": self.prediction.probation,
        }

    def _either(self, condition: Symbol, then: dict[str, Symbol], otherwise: dict[str, Symbol]) -> dict[str, Symbol]:
        """One of two sets of changes to the track. What only `otherwise` changes is changed in both."""
        other = vars(self.track) | otherwise
        return otherwise | {name: ca.if_else(condition, value, other[name]) for name, value in then.items()}

    def _near(self, value: Symbol, centre: Symbol) -> Symbol:
        """An angle, moved by a turn if that brings it within half a turn of `centre`."""
        offset, turn = value - centre, self.channel.turn
        moved = first_of((offset > math.pi, value - turn), (offset < -math.pi, value + turn), otherwise=value)
        return moved if self._has_angles else value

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
