"""The motor's table: the least time to a soft contact."""

import math

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.plant import dividing_step
from auvdock.core.task import Task
from auvdock.design.cells.grid import Axis, Grid, Move
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock
from auvdock.problems.docking.tables.model import advance, rates
from auvdock.problems.marine.motion import or_zero

_THRUST, _DRAG = 0.95, 0.85  # of the nominal: the plan keeps some braking in hand
_SPEED, _PROPELLER = 0.9, 0.85  # of the limits at contact
_EARLY, _LATE = 0.08, 0.3  # of the dock's radius: contact may come this far before or after where it is expected


class Surge:
    """The first axis is the slack: the gap to contact less the distance needed to brake.

    It barely changes while the vehicle brakes, so the whole manoeuvre stays in the finest cells. Over the gap itself
    it would cross dozens of coarse ones, and the blur of each would make the table timid by two seconds.
    """

    def __init__(self, task: Task, vehicle: Dockable, dock: Dock) -> None:
        self.task, self.dock, self.propulsion = task, dock, vehicle.propulsion
        self.coefficients = vehicle.coefficients
        c, motor = or_zero(self.coefficients), self.propulsion.motor
        self.astern, self.ahead = self.propulsion.propeller(motor.low), self.propulsion.propeller(motor.high)
        # Rising or sinking, and the swell, use up some of the speed allowed at contact.
        broadside = max(-c["Z_ww"] - c["Z_strip"] * c["length"], 1)
        vertical = math.sqrt(abs(c["W_minus_B"]) / broadside) + 1.5 * math.tau * dock.heave / dock.heave_period
        self.arrival = math.sqrt(max((_SPEED * dock.speed_limit) ** 2 - vertical**2, (dock.speed_limit / 3) ** 2))

    def braking_distance(self, closing: Symbol, n: Symbol) -> Symbol:
        """Roughly: against drag and most of full astern, and while the propeller turns round."""
        tow = self.dock.tow_speed
        astern = 0.8 * (self.propulsion.advance * min(self.astern, 0)) ** 2
        closing = ca.fmax(closing, self.arrival)
        root = ca.sqrt(ca.sqrt((astern + (closing + tow) ** 2) / (astern + (self.arrival + tow) ** 2)))
        slowing = 8 * (root - 1) / (root + 1)  # nearly the logarithm of that ratio, which would not vectorise
        reversing = 1.2 * self.propulsion.response / (self.ahead - self.astern) * (n - self.astern)
        return 1 / (2 * self.propulsion.drag) * slowing + (closing - self.arrival) * reversing

    def slack(self, gap: Symbol, braking: Symbol) -> Symbol:
        """Past the expected contact, the vehicle creeps on as if it were still to come."""
        return ca.fmax(gap, -_LATE * self.dock.radius / 3) - braking

    def grid(self) -> Grid:
        task, dock, c = self.task, self.dock, self.coefficients
        step, radius, limit = dividing_step(task.period, 0.1), dock.radius, dock.speed_limit
        propeller_limit = next(soft.most for soft in task.soft if soft.observations == ("n",))
        cautious = {"T_nn": _THRUST * c["T_nn"], "X_uu": _DRAG * c["X_uu"]}
        # Exceeding a limit at contact must cost more time than it saves, and it saves most where the brakes are weak.
        braking = rates(task.plant, {"u": limit + dock.tow_speed, "n": max(self.astern, -propeller_limit)}, ["u"])
        fine = np.clip(4 * limit / max(-float(braking), 1e-9), task.timeout / 4, 2 * task.timeout)

        def enter(point: Symbol) -> list[Symbol]:
            slack, closing, n = ca.vertsplit(point)
            return [slack + self.braking_distance(closing, n), closing, n]

        def move(state: Symbol, command: Symbol) -> Move:
            gap, closing, n = ca.vertsplit(state)
            now = {"x": 0, "u": closing + dock.tow_speed, "n": n, task.commands[0].name: command}
            x, u, n = advance(task.plant, now | cautious, ("x", "u", "n"), step)
            gap, closing = gap - x + dock.tow_speed * step, u - dock.tow_speed
            excess = ca.fmax(closing - self.arrival, 0) / limit + ca.fmax(ca.fabs(n) / propeller_limit - _PROPELLER, 0)
            penalty = excess * ca.fmax(closing, limit) * (fine / ((_EARLY + _LATE) * radius))  # by the metre
            cost = step * (1 + ca.if_else(gap < _EARLY * radius, penalty, 0))
            point = [gap - self.braking_distance(closing, n), closing, n]
            return Move([gap, closing, n], point, cost, gap < -_LATE * radius)

        fastest = max(1.1 * self.propulsion.advance * self.ahead - dock.tow_speed, 2 * limit)
        axes = (
            Axis("slack", -10 * radius, dock.distance + 2 * radius, 96, (-_LATE * radius, 0.6 * radius), 0.08 * radius),
            Axis("closing", -limit, fastest, 56, (0, 1.5 * limit), 0.1 * limit),
            Axis("n", self.astern, self.ahead, 32),
        )
        return Grid("surge", "approach", "motor", axes, self._actions(), enter, move, step, failure=4 * task.timeout)

    def _actions(self) -> tuple[tuple[float], ...]:
        """Keeping pace with the dock, the limits, and what else two bits have room for."""
        low, high = self.propulsion.motor.low, self.propulsion.motor.high
        pace = float(self.propulsion.command(self.dock.tow_speed / self.propulsion.advance))
        if low < pace:
            return (pace,), (pace + 0.6 * (low - pace),), (low,), (high,)
        return tuple((low + share * (high - low),) for share in (0, 0.3, 0.6, 1))
