"""The direct states. Each is a Kalman filter of one variable, on the plant's prediction and its own reading."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.symbols import at_least, at_most
from auvdock.navigation.gate import innovations, passes
from auvdock.navigation.health import records
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors, slopes

_WIDER_GATE = 2  # since a direct state's variance is only a rough bound on the model's errors


def widest_variances(plan: Plan) -> list[float]:
    return [(signal.high - signal.low) ** 2 for signal in plan.direct_signals]


def grown_variances(v: Vectors, walks: list[float]) -> list[Symbol]:
    """The model's errors add up for as long as a sensor is not heard."""
    silences = [records(v)[name].silence for name, states in v.plan.readers.items() for _ in states]
    return [
        at_most(v.variances("variances")[at] + (walk * (1 + silence)) ** 2, most)
        for at, (walk, silence, most) in enumerate(zip(walks, silences, widest_variances(v.plan), strict=True))
    ]


def as_noise(plan: Plan, variances: Symbol) -> Symbol:
    """Filtering makes a direct state's error smaller but longer-lived, so it harms a sum as much as the raw noise."""
    return column([at_least(variances[at], noise**2) for at, noise in enumerate(plan.direct_noise)])


def direct_update(plan: Plan) -> Formula:
    v, model, n, verdicts = Vectors(plan), plan.model, len(plan.coupled), []
    mean, sensitivity = ca.SX(v.mean("predicted")), v.sensitivity("predicted_sensitivity")
    variances, offers = ca.SX(v.variances("predicted_variances")), v("offers", len(plan.order))
    for name, states in plan.readers.items():
        readings, own = model.readings[name], [plan.direct.index(state) for state in states]
        expected, by_considered = plan.at(v.mean("predicted"), readings, slopes(readings, model.z, plan.considered))
        innovation, noise = innovations(v, name, expected), model.sensors[name].variances(expected)
        weights = 1 / (variances[own] + noise)
        distance, surprise = ca.dot(innovation**2, weights), ca.sum1(innovation**2 / noise)
        offer = offers[plan.order.index(name)]
        accepted = passes(v, offer, len(own), distance / _WIDER_GATE, surprise)
        for row, at in enumerate(own):
            gain = ca.if_else(accepted, variances[at] * weights[row], 0)
            mean[n + at] += gain * innovation[row]
            if n + at in plan.sensitive:
                sensitivity[n + at, :] -= gain * (sensitivity[n + at, :] + by_considered[row, :])
            variances[at] = ca.if_else(accepted, gain * noise[row], variances[at])
        verdicts += [accepted, surprise]
    outputs = {"so_far": mean, "so_far_sensitivity": sensitivity[plan.sensitive, :]}
    return v.formula(outputs | {"next_variances": variances, "direct_verdicts": verdicts})
