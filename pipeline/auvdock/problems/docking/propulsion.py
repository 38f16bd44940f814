"""The motor and the propeller, in the steady state."""

import math

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.signal import Actuator
from auvdock.problems.docking.remus import IN_PLANE
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.vehicle import holding_torque

RPM = math.tau / 60
MOST_SPEED = 6.0  # m/s; a vehicle that seems faster has its motor's limits in another unit


class Propulsion:
    """The steady states of straight and level flight."""

    def __init__(self, settings: Docking) -> None:
        motor = settings.motor
        self.c = {name: value for name, (value, _, _) in IN_PLANE.items()} | settings.vehicle
        self.by_speed = motor.command == "speed"
        high = motor.high or (200.0 if self.by_speed else 100.0)
        name, unit, meaning = ("n_c", "rad/s", "propeller speed") if self.by_speed else ("Q_m", "N m", "motor torque")
        low = -high if motor.low is None else motor.low
        self.motor = Actuator(
            name=name,
            unit=unit,
            low=low,
            high=high,
            meaning=f"{meaning}, positive ahead",
            lag=motor.lag,
            slew=motor.slew,
        )
        self.cruise = motor.cruise or max(0.4 * high, low)
        if not low <= self.cruise <= high:
            raise BadInput(f"the motor's cruise command, {self.cruise:g}, is outside its limits, {low:g} to {high:g}")

    def require_sound(self, safe: float | None) -> None:
        """The limits are in the unit that the model takes, and `safe`, which the user gave, is the least thrust."""
        low, most = self.motor.low, max(self.motor.high, -self.motor.low)
        runaway = not self.by_speed and self.c["K_n"] ** 2 + 4 * self.c["Q_nn"] * most <= 0
        units = (
            f"the motor's limits are in rad/s, not rpm or pulse widths ({most:g} rpm is {most * RPM:.4g} rad/s)"
            if self.by_speed
            else 'the motor\'s limits are in N m, not rpm or pulse widths; with command = "speed" they are in rad/s'
        )
        if runaway:
            raise BadInput(f"no propeller speed balances a torque of {most:g} N m; {units}; or check K_n and Q_nn")
        if MOST_SPEED < self.speed(most) < math.inf:
            raise BadInput(
                f"a motor command of {most:g} would drive the vehicle at {self.speed(most):.3g} m/s, and {MOST_SPEED:g}"
                f" is the most; {units}; or check T_nn and X_uu"
            )
        if safe is None and low > 0:
            raise BadInput(
                f"motor.low = {low:g} {self.motor.unit} is a motor that never stops, even when the controller gives up;"
                f" if that is so, set motor.safe = {low:g}, and if that command gives no thrust, set low = 0"
            )
        if safe not in (None, max(low, 0)):
            raise BadInput(
                f"motor.safe must be {max(low, 0):g}, the command of least thrust: this model has no neutral but zero,"
                f" so convert other commands to {self.motor.unit}"
            )

    def propeller(self, command: float) -> float:
        """The propeller speed at which a command settles."""
        if self.by_speed:
            return command
        discriminant = self.c["K_n"] ** 2 + 4 * self.c["Q_nn"] * abs(command)
        return 2 * command / (self.c["K_n"] + math.sqrt(discriminant))

    def command(self, n: Symbol) -> Symbol:
        """The command that holds a propeller speed."""
        return n if self.by_speed else holding_torque(n, self.c)

    @property
    def advance(self) -> float:
        """Metres through the water for each radian of the propeller."""
        return math.sqrt((1 - self.c["tau_p"]) * self.c["T_nn"] / -self.c["X_uu"])

    @property
    def run_down(self) -> float:
        """Times n|n|, the speed that a propeller still adds after its motor is cut."""
        c = self.c
        return (1 - c["tau_p"]) * c["T_nn"] / (c["m"] - c["X_udot"]) * c["J_m"] / (2 * c["K_n"])

    def speed(self, command: float) -> float:
        return self.advance * self.propeller(command)

    def trim(self) -> dict[str, float]:
        c, n, u = self.c, self.propeller(self.cruise), self.speed(self.cruise)
        linear, thrust = c["d_l"] - c["d_q"] * (1 - c["w_p"]) * u, c["T_nn"] * n * n
        if c["d_q"] <= 0:
            raise BadInput(f"d_q must be positive, not {c['d_q']:g}")
        return {"u": u, "n": n, "u_p": (math.sqrt(linear**2 + 4 * c["d_q"] * thrust) - linear) / (2 * c["d_q"])}
