"""From noisy, late observations to the points that the tables look up."""

import math

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.signal import by_name
from auvdock.core.stages import Block, State
from auvdock.problems.docking.tables.braking import braking_filter
from auvdock.problems.docking.tables.fins import SLOWEST, Plane
from auvdock.problems.docking.tables.model import advance
from auvdock.problems.docking.tables.surge import Surge
from auvdock.problems.marine.motion import or_zero

_POSITION_FILTER, _DRIFT_FILTER = 0.4, 4.0  # time constants, s


class Estimator:
    """Collects, under the name of each entry of the memory, its symbol and its next value."""

    def __init__(self, surge: Surge, planes: list[Plane]) -> None:
        self.surge, self.task, self.tow = surge, surge.task, surge.dock.tow_speed
        self._obs, self._last = ca.SX.sym("obs", len(self.task.observations)), ca.SX.sym("last", len(planes) + 1)
        self._brakes = ca.SX.sym("brakes", 2)
        self.obs = or_zero(by_name(self.task.observations, self._obs))
        self.memory: dict[str, Symbol] = {}
        self.next: dict[str, Symbol] = {}
        self.terms: dict[str, Symbol] = {}
        self.started = self._recall("started", 1)
        self.previous_n = self._recall("propeller speed", self.obs["n"])
        self.points = self._points(planes)

    def block(self) -> Block:
        inputs = {"obs": self._obs, "last": self._last, "brakes": self._brakes}
        inputs["memory"] = column(list(self.memory.values()))
        terms = {name.replace(" ", "_"): value for name, value in self.next.items()}
        points = Formula.trace(inputs, self.points | {"next": list(self.next.values())}, terms | self.terms)
        return Block(
            stages={"braking": braking_filter(self.surge), "points": points},
            results=tuple(self.points),
            state={"memory": State(entries=tuple(self.memory), next="next")},
        )

    def _points(self, planes: list[Plane]) -> dict[str, list[Symbol]]:
        """Everything is carried forward to the moment when this command will take effect."""
        obs, surge, radius = self.obs, self.surge, self.surge.dock.radius
        motor, (closing, stretch) = self.task.commands[0], ca.vertsplit(self._brakes)
        applied = self._smooth("motor as it lags", self._last[0], motor.lag) if motor.lag else self._last[0]
        delay = self._delay(applied) + motor.lag
        now = {"x": 0, "u": closing + self.tow, "n": obs["n"], motor.name: applied}
        run, u, n = advance(self.task.plant, now, ("x", "u", "n"), delay)
        speed, off_axis, points = ca.fmax(u, SLOWEST * surge.propulsion.advance * surge.ahead), 0, {}
        for plane in planes:
            offset, angle = self._position(plane.offset), obs[f"{plane.angle}_r"]
            velocity, rate = obs[f"{plane.offset}_dot"], obs.get(plane.rate, obs[f"{plane.angle}_dot"])
            along_hull = u * angle * (1 if plane.offset == "z" else -1)  # nose up climbs; nose to starboard goes there
            drift = self._smooth(f"{plane.offset} drift", velocity - along_hull, _DRIFT_FILTER)
            aim = offset - delay * velocity - plane.lead * drift
            points[f"{plane.name}_point"] = [speed, aim, angle - delay * rate, rate / speed]
            off_axis += offset**2 + angle**2
        contact = ca.sqrt(ca.fmax(radius**2 - off_axis, radius**2 / 2))  # off its axis, the dock is met later
        gap = self._position("x") - run + self.tow * delay - contact
        braking = stretch * surge.braking_distance(u - self.tow, n)
        self.terms |= {"delay": delay, "closing": closing, "stretch": stretch, "gap": gap, "braking": braking}
        return {"approach": [surge.slack(gap, braking), u - self.tow, n], **points}

    def _delay(self, applied: Symbol) -> Symbol:
        """Up to a period, by least squares: did the propeller follow the last command, or the one before?"""
        task = self.task
        prompt, late = (
            advance(task.plant, {"n": self.previous_n, task.commands[0].name: command}, ["n"], task.period)[0]
            for command in (applied, self._recall("motor command before last", applied))
        )
        apart = self.started * (late - prompt)
        fit, weight = self._sum("delay fit", apart * (self.obs["n"] - prompt)), self._sum("delay weight", apart**2)
        return task.period * clip(fit / (weight + 1), 0, 1)

    def _position(self, axis: str) -> Symbol:
        """Dead reckoning, drawn towards what is measured."""
        name, measured = f"filtered {axis}_r", self.obs[f"{axis}_r"]
        velocity = (self.obs[f"{axis}_dot"] + self._recall(f"{axis}_dot", self.obs[f"{axis}_dot"])) / 2
        surprise = self.started * (measured - (self._recall(name) - self.task.period * velocity))
        self.next[name] = measured - self._kept(_POSITION_FILTER) * surprise
        return self.next[name]

    def _smooth(self, name: str, value: Symbol, seconds: float) -> Symbol:
        self.next[name] = value + self._kept(seconds) * (self._recall(name) - value)
        return self.next[name]

    def _sum(self, name: str, value: Symbol) -> Symbol:
        self.next[name] = self._kept(self.task.timeout) * self._recall(name) + value
        return self.next[name]

    def _kept(self, seconds: float) -> float:
        """The share that a filter of this time constant keeps from one period to the next."""
        return math.exp(-self.task.period / seconds)

    def _recall(self, name: str, following: Symbol = None) -> Symbol:
        """A new entry of the memory, zero at hand-over."""
        self.memory[name], self.next[name] = ca.SX.sym(name), following
        return self.memory[name]
