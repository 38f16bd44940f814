"""What the vehicle does once it has arrived, and once its controller has given up."""

from collections.abc import Callable

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.core.plant import Named
from auvdock.problems.docking.propulsion import Propulsion
from auvdock.problems.docking.settings import Docking

Law = Callable[[Named], list[Symbol]]


def hold_and_stop(planar: bool, settings: Docking) -> tuple[Law, Law]:
    propulsion, dock = Propulsion(settings), settings.dock

    def hold(obs: Named) -> list[Symbol]:
        """Never ahead: astern for as long as the vehicle would still close once its propeller had run down."""
        motor, coasting = propulsion.motor, obs["x_dot"] + propulsion.run_down * obs["n"] * ca.fabs(obs["n"])
        astern = -motor.high / (0.6 * dock.speed_limit) * coasting
        return [clip(astern, motor.low, max(motor.low, 0)), *[0] * (1 if planar else 2)]

    return hold, hold
