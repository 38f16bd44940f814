"""Straight and level flight of any plant, measured from its equations and boiled down to a few figures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.plant import Plant
from auvdock.core.record import Array
from auvdock.core.rounding import significant
from auvdock.core.signal import Actuator, names
from auvdock.problems.marine.motion import IN_SPACE, signed_square

_FIRST_STEP, _GROWTH, _STEPS = 0.1, 1.5, 40  # of backward Euler, which ends as Newton's method
_SETTLED, _DIGITS = 1e-13, 11  # so that a round figure of the plant's comes out round


@dataclass(frozen=True)
class Propulsion:
    """Roughly, du/dt = thrust n|n| - drag u|u|. Where a plant has no state n, that is the motor's command."""

    motor: Actuator
    cruise: float  # the command at hand-over
    trim: Mapping[str, float]  # the states that are not zero then
    linear: float  # times n, and
    quadratic: float  # times n|n|, make the command that holds n
    response: float  # s, the time constant of n
    drag: float
    advance: float  # metres through the water for each radian of the propeller, at full ahead

    @classmethod
    def of(cls, plant: Plant, rest: list[float], cruise: float) -> Self:
        """The motor is the plant's first input. `rest` are the commands that do nothing."""
        motor, level = plant.inputs[0], _LevelFlight(plant, rest)
        if not motor.low <= cruise <= motor.high:
            raise BadInput(
                f"the motor's cruise command, {cruise:g}, is outside its limits, {motor.low:g} to {motor.high:g}"
            )
        full, half, trim = (level.steady(command) for command in (motor.high, motor.high / 2, cruise))
        n_full, n_half = full.get("n", motor.high), half.get("n", motor.high / 2)
        if not (0 < half["u"] <= full["u"] and 0 < n_half < n_full):
            raise NoSteadySpeed(f"more of the motor's command, {motor.name}, does not drive the vehicle faster ahead")
        ratios = motor.high / n_full, motor.high / 2 / n_half
        quadratic = 0 if math.isclose(*ratios) else (ratios[0] - ratios[1]) / (n_full - n_half)
        linear = max(significant(ratios[0] - quadratic * n_full, _DIGITS), _SETTLED * ratios[0])
        drag = -level.rates({"u": trim["u"]}, 0)["u"] / trim["u"] ** 2
        if not drag > 0:
            raise BadInput("the vehicle must slow down while its motor is stopped")
        stiffness = max(level.stiffness("n", state) for state in ({}, trim)) if "n" in trim else math.inf
        return cls(motor, cruise, trim, linear, quadratic, 1 / stiffness, drag, full["u"] / n_full)

    def propeller(self, command: float) -> float:
        """The propeller speed at which a command settles."""
        discriminant = self.linear**2 + 4 * self.quadratic * abs(command)
        return 2 * command / (self.linear + math.sqrt(max(discriminant, 0)))

    def command(self, n: Symbol) -> Symbol:
        """The command that holds a propeller speed."""
        return self.linear * n + self.quadratic * signed_square(n)

    def speed(self, command: float) -> float:
        return self.advance * self.propeller(command)

    @property
    def thrust(self) -> float:
        return self.drag * self.advance**2

    @property
    def run_down(self) -> float:
        """Times n|n|, the speed that a propeller still adds after its motor is cut."""
        return self.thrust * self.response / 2


class NoSteadySpeed(BadInput):
    pass


class _LevelFlight:
    """Only the surge moves, and the states beyond the body's that settle: a propeller does, and a clock does not."""

    def __init__(self, plant: Plant, rest: list[float]) -> None:
        (x, _, _), command, self._names = plant.symbols(), ca.SX.sym("command"), names(plant.states)
        rates = plant.rates.function(x, ca.vertcat(command, *rest[1:]), plant.nominal)
        self._function = ca.Function("level", [x, command], [rates, ca.jacobian(rates, x)])
        settling = [name for at, name in enumerate(self._names) if ca.depends_on(rates[at], x[at])]
        self._moving = ["u", *(name for name in settling if name not in IN_SPACE)]
        self._at = [self._names.index(name) for name in self._moving]

    def rates(self, state: Mapping[str, float], command: float) -> dict[str, float]:
        return dict(zip(self._moving, self._linearised(state, command)[0].tolist(), strict=True))

    def stiffness(self, name: str, state: Mapping[str, float]) -> float:
        return float(-np.diag(self._linearised(state, 0)[1])[self._moving.index(name)])

    def steady(self, command: float) -> dict[str, float]:
        values = np.zeros(len(self._moving))
        for count in range(_STEPS):
            state = dict(zip(self._moving, values.tolist(), strict=True))
            rates, slopes = self._linearised(state, command)
            if not np.isfinite(rates).all() or not np.isfinite(slopes).all():
                break
            if (np.abs(rates) <= _SETTLED * np.abs(slopes * values).sum(axis=1)).all():
                return state
            values += np.linalg.solve(np.eye(len(values)) / (_FIRST_STEP * _GROWTH**count) - slopes, rates)
        raise NoSteadySpeed(f"the vehicle settles at no speed under a motor command of {command:g}")

    def _linearised(self, state: Mapping[str, float], command: float) -> tuple[Array, Array]:
        rates, slopes = self._function([state.get(name, 0) for name in self._names], command)
        return rates.full()[self._at, 0], slopes.full()[np.ix_(self._at, self._at)]
