"""From noisy, late observations to the points that the tables look up."""

import itertools
import math

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.plant import Named
from auvdock.core.signal import by_name
from auvdock.problems.docking.tables.fins import SLOWEST, Plane
from auvdock.problems.docking.tables.model import advance, rates
from auvdock.problems.docking.tables.surge import Surge
from auvdock.problems.docking.vehicle import or_zero

_POSITION_FILTER, _DRIFT_FILTER = 0.4, 4.0  # time constants, s
_ESTIMATES = ("speed", "thrust", "drag", "current")  # the last three are errors of the model: two shares, and m/s
# Standard deviations: m/s, m/s in a second, and of each error.
_SPEED_NOISE, _SPEED_WALK, _MODEL_ERROR = 0.02, 0.01, 0.2


class Estimator:
    """Collects, under the name of each entry of the memory, its symbol and its next value."""

    def __init__(self, surge: Surge, planes: list[Plane]) -> None:
        self.surge, self.task, self.tow = surge, surge.task, surge.dock.tow_speed
        self._obs, self._last = ca.SX.sym("obs", len(self.task.observations)), ca.SX.sym("last", len(planes) + 1)
        self.obs = or_zero(by_name(self.task.observations, self._obs))
        self.memory: dict[str, Symbol] = {}
        self.next: dict[str, Symbol] = {}
        self.terms: dict[str, Symbol] = {}
        self.started = self._recall("started", 1)
        self.previous_n = self._recall("propeller speed", self.obs["n"])
        self.points = self._points(planes)

    def formula(self) -> Formula:
        inputs = {"obs": self._obs, "last": self._last, "memory": column(list(self.memory.values()))}
        terms = {name.replace(" ", "_"): value for name, value in self.next.items() if not name.startswith("cov")}
        return Formula.trace(inputs, self.points | {"next": list(self.next.values())}, terms | self.terms)

    def _points(self, planes: list[Plane]) -> dict[str, list[Symbol]]:
        """Everything is carried forward to the moment when this command will take effect."""
        obs, surge, radius = self.obs, self.surge, self.surge.dock.radius
        motor, (closing, stretch) = self.task.commands[0], self._braking()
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

    def _braking(self) -> tuple[Symbol, Symbol]:
        """The closing speed, and how much further than its model the vehicle needs to brake.

        An extended Kalman filter on the speed along the hull learns thrust, drag and current during the run-up.
        """
        obs, period, size = self.obs, self.task.period, len(_ESTIMATES)
        level = (obs["x_dot"] + self.tow) * ca.cos(obs["psi_r"]) - obs["y_dot"] * ca.sin(obs["psi_r"])
        measured = level * ca.cos(obs["theta_r"]) + obs["z_dot"] * ca.sin(obs["theta_r"])
        pairs = {
            f"covariance of {_ESTIMATES[row]} and {_ESTIMATES[other]}": (row, other)
            for row, other in itertools.combinations_with_replacement(range(size), 2)
        }
        known, spread = column([self._recall(f"estimated {name}") for name in _ESTIMATES]), ca.SX(size, size)
        for name, (row, other) in pairs.items():
            spread[row, other] = spread[other, row] = self._recall(name)

        predicted = known + column([period * self._acceleration(known, (self.previous_n + obs["n"]) / 2), 0, 0, 0])
        slope = ca.jacobian(predicted, known)
        spread = slope @ spread @ slope.T
        spread[0, 0] += _SPEED_WALK**2 * period
        gain = spread[:, 0] / (spread[0, 0] + _SPEED_NOISE**2)
        corrected = predicted + gain * (measured - predicted[0])
        corrected[1:] = clip(corrected[1:], -3 * _MODEL_ERROR, 3 * _MODEL_ERROR)
        known = ca.if_else(self.started, corrected, column([measured, 0, 0, 0]))
        at_first = ca.diag(column([_SPEED_NOISE**2, *[_MODEL_ERROR**2] * 3]))
        spread = ca.if_else(self.started, spread - gain @ spread[0, :], at_first)
        self.next |= {f"estimated {name}": known[at] for at, name in enumerate(_ESTIMATES)}
        self.next |= {name: spread[place] for name, place in pairs.items()}
        self.terms |= {"measured_speed": measured, "predicted_speed": predicted[0]}

        closing = obs["x_dot"] + known[0] - measured
        midway = self.tow + 0.6 * ca.fmax(closing, self.surge.dock.speed_limit)
        planned, likely = (
            self._acceleration(column([midway, errors]), 0.8 * self.surge.astern) for errors in (ca.SX(3, 1), known[1:])
        )
        return closing, clip(planned / ca.fmin(likely, -1e-6), 1, 1.6)  # it never counts on better brakes

    def _acceleration(self, known: Symbol, n: Symbol) -> Symbol:
        (speed, thrust, drag, current), c = ca.vertsplit(known), self.surge.propulsion.c
        values: Named = {"u": speed - current, "n": n, "T_nn": c["T_nn"] * (1 + thrust), "X_uu": c["X_uu"] * (1 + drag)}
        return rates(self.task.plant, values, ["u"])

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
