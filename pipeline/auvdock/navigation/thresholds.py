"""The filter's thresholds that firmware may change."""

from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.core.tunable import Tunable
from auvdock.navigation.health import row_of
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

GATE_A_READING = 3
_GATE = 16  # about one sound measurement in 70,000 fails
_ROUNDING = 1e-3  # of a period, so that a whole number of them stays whole in single precision


def thresholds(plan: Plan) -> dict[str, Tunable]:
    ride_through = plan.task.ride_through
    longest = 10 * max(ride_through, plan.task.period)
    gate = f"on a measurement's squared Mahalanobis distance, with {GATE_A_READING} more for each of its readings"
    silence = "that a sensor may be silent beyond its usual gaps, before its signal is lost"
    return {
        "gate": Tunable.between(_GATE, 4, 100, "", gate),
        "confirm_after": Tunable.between(3, 2, 20, "", "measurements that agree, after which the estimate is trusted"),
        "ride_through": Tunable.between(ride_through, 0, longest, "s", silence),
    }


def thresholds_of(v: Vectors) -> SimpleNamespace:
    return row_of(v, "filter_thresholds", tuple(thresholds(v.plan)))


def extra_silence(plan: Plan) -> Formula:
    """The periods that tuning adds to each sensor's `most_silence`, which holds the designed ride-through."""
    v, task = Vectors(plan), plan.task

    def periods(seconds: Symbol) -> Symbol:
        return ca.floor(seconds / task.period + _ROUNDING)

    return v.formula({"extra_silence": periods(thresholds_of(v).ride_through) - periods(task.ride_through)})
