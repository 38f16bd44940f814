"""The updates. A sensor's readings pass or fail the gate together, and then correct the filter one after another."""

import math

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column, wrapped
from auvdock.core.stages import Block, Scan, Stage, Switch
from auvdock.core.symbols import every, first_of
from auvdock.navigation.health import VERDICT, Offer
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.prediction import as_noise
from auvdock.navigation.roles import located_by
from auvdock.navigation.vectors import Vectors, slopes, spread, triangle

_GATE, _GATE_A_READING = 16, 3  # on the squared Mahalanobis distance: about one sound measurement in 70,000 fails
_DIRECT_GATE = 2  # times that, since a direct state's variance is only a bound on the model's errors
_SHARPEST = 1e-4  # the least share of its variance that a reading leaves, or the rest would be lost to rounding
_ROUNDING = 1 + 1e-6  # on each variance before a subtraction, so that single precision leaves the covariance positive


def direct_update(plan: Plan) -> Formula:
    """Each direct state is a Kalman filter of one variable."""
    v, model, n, verdicts = Vectors(plan), plan.model, len(plan.coupled), []
    mean, sensitivity = ca.SX(v.mean("predicted")), ca.SX(v.sensitivity("predicted_sensitivity"))
    variances = ca.SX(v.variances("predicted_variances"))
    for name, states in plan.readers.items():
        readings, own = model.readings[name], [plan.direct.index(state) for state in states]
        expected, by_considered = plan.at(v.mean("predicted"), readings, slopes(readings, model.z, plan.considered))
        innovations, noise = _innovations(v, name, expected), model.sensors[name].variances(expected)
        weights = 1 / (variances[own] + noise)
        distance = ca.dot(innovations**2, weights)
        accepted = _passes(v, name, distance / _DIRECT_GATE, ca.sum1(innovations**2 / noise))
        for row, at in enumerate(own):
            gain = ca.if_else(accepted, variances[at] * weights[row], 0)
            mean[n + at] += gain * innovations[row]
            sensitivity[n + at, :] -= gain * (sensitivity[n + at, :] + by_considered[row, :])
            variances[at] = ca.if_else(accepted, gain * noise[row], variances[at])
        verdicts += [accepted, distance]
    return v.formula(
        {"sensed": mean, "so_far_sensitivity": sensitivity, "next_variances": variances, "direct_verdicts": verdicts}
    )


def first_fix(plan: Plan, history: History) -> Stage:
    """Moves the position to where a reading puts it. Its variance is still wide, and the update will narrow that."""
    v, model = Vectors(plan), plan.model
    mean = v.mean("sensed")
    cases: dict[str, Stage] = {"no_first_fix": v.formula({"so_far": mean})}
    for name in plan.locators:
        locate, past, moved = model.sensors[name].locate, history.when_measured(v, mean, name).mean, ca.SX(mean)
        assert locate
        x, param, constants = plan.at(past, model.x, model.param, model.constants[name])
        located = locate.function(v.reading[plan.habits[name].places], x, param, constants)
        for state in {*located_by(model, name)} & {*plan.roles.position} & {*plan.coupled}:
            at = plan.kept.index(state)
            moved[at] += located[model.states[state]] - past[at]
        cases[f"locate_by_{name}"] = v.formula({"so_far": moved})
    return Switch(mode="locating", cases=cases) if plan.locators else cases["no_first_fix"]


def updates(plan: Plan, history: History) -> Scan:
    """A turn for each sensor. They share the code that changes the covariance, and one that is silent skips it."""
    counts = sorted({len(plan.model.sensors[name].readings) for name in plan.fused})
    v, size = Vectors(plan), counts[-1] * _row_size(plan)
    weighing = {"silent": v.formula({"weighed": [0] * size, "update": 0, "verdicts": [0] * len(VERDICT)})}
    weighing |= {f"weigh_{name}": _weigh(plan, history, name, counts) for name in plan.fused}
    applying = {f"apply_{count}": _apply(plan, count, counts[-1]) for count in (0, *counts)}
    stages = {"weigh": Switch(mode="speaker", cases=weighing), "apply": Switch(mode="update", cases=applying)}
    carried = {"so_far": "corrected", "predicted_covariance": "next_covariance"}
    carried |= {"so_far_sensitivity": "next_sensitivity"} if plan.considered else {}
    body = Block(stages=stages, results=(*carried.values(), "verdicts"))
    return Scan(turns=len(plan.fused), body={"sensor": body}, sliced=("speaker",), carried=carried)


def _weigh(plan: Plan, history: History, name: str, counts: list[int]) -> Formula:
    """Makes the readings independent of each other. Each gets a row of `weighed`, as `_apply` reads it."""
    v, model, n = Vectors(plan), plan.model, len(plan.coupled)
    past, readings = history.when_measured(v, v.mean("so_far"), name), model.readings[name]
    groups = (slopes(readings, model.z, group) for group in (plan.kept, plan.considered, plan.ignored))
    expected, by_past, by_considered, by_ignored = plan.at(past.mean, readings, *groups)
    by_past = ca.sparsify(by_past)
    by_now = ca.sparsify(by_past @ past.slopes)
    own_noise = model.sensors[name].variances(expected)
    noise = own_noise + spread(by_now[:, n:], as_noise(plan, v.variances("next_variances")))
    noise += spread(by_ignored, plan.prior[plan.ignored]) + spread(by_past, past.variances) + (by_past @ past.blur) ** 2

    innovations = _innovations(v, name, expected)
    cross = by_now[:, :n] @ v.covariance("predicted_covariance")
    variances = cross @ by_now[:, :n].T
    least = _SHARPEST * ca.diag(variances)
    variances += ca.diag(ca.if_else(noise > least, noise, least))
    rows = ca.vertsplit(ca.horzcat(innovations, by_now @ v.sensitivity("so_far_sensitivity") + by_considered, cross))
    weighed, distance = [], 0
    for at in range(len(rows)):
        weight = 1 / ca.if_else(variances[at, at] > noise[at], variances[at, at], noise[at])
        for later in range(at + 1, len(rows)):
            share = variances[at, later] * weight
            rows[later] = rows[later] - share * rows[at]
            variances[later, later:] -= share * variances[at, later:]
        weighed += [weight, rows[at].T]
        distance += rows[at][0] ** 2 * weight
    accepted = _passes(v, name, distance, ca.sum1(innovations**2 / noise))
    outputs = {
        "weighed": [*weighed, *[0] * ((counts[-1] - len(rows)) * _row_size(plan))],
        "update": accepted * (1 + counts.index(len(rows))),
        "verdicts": [accepted, distance],
    }
    return v.formula(outputs, {"distance": distance, "accepted": accepted})


def _apply(plan: Plan, count: int, most: int) -> Formula:
    """A row has the inverse of a reading's variance, its innovation, that one's sensitivities, and its covariances."""
    v, n, c = Vectors(plan), len(plan.coupled), len(plan.considered)
    mean, sensitivity = ca.SX(v.mean("so_far")), ca.SX(v.sensitivity("so_far_sensitivity"))
    before = v.covariance("predicted_covariance")
    covariance = [before[row, col] * (_ROUNDING if count and row == col else 1) for row, col in triangle(n)]
    for row in ca.vertsplit(v("weighed", most * _row_size(plan)), _row_size(plan))[:count]:
        weight, innovation, leanings, cross = ca.vertsplit(row, [0, 1, 2, 2 + c, 2 + c + n])
        gain = cross * weight
        mean[:n] += gain * innovation
        sensitivity[:n, :] -= gain @ leanings.T
        covariance = [entry - gain[i] * cross[j] for entry, (i, j) in zip(covariance, triangle(n), strict=True)]
    return v.formula({"corrected": mean, "next_covariance": covariance, "next_sensitivity": sensitivity})


def _row_size(plan: Plan) -> int:
    return 2 + len(plan.considered) + len(plan.coupled)


def _innovations(v: Vectors, name: str, expected: Symbol) -> Symbol:
    differences = ca.vertsplit(v.reading[v.plan.habits[name].places] - expected)
    signals = v.plan.model.sensors[name].readings
    return column([wrapped(each) if signal.angle else each for signal, each in zip(signals, differences, strict=True)])


def _passes(v: Vectors, name: str, distance: Symbol, in_noise: Symbol) -> Symbol:
    """`in_noise` is the same distance if the filter had no doubts, so that time cannot excuse a reading that stays."""
    sensors = v.plan.model.sensors
    offer, gate = (
        v("offers", len(sensors))[list(sensors).index(name)],
        _GATE + _GATE_A_READING * len(sensors[name].readings),
    )
    judged = first_of((offer == Offer.FIRST, 0 * gate), (offer == Offer.DOUBTED, in_noise), otherwise=distance)
    return every(offer != Offer.NONE, judged < gate, distance < math.sqrt(3e38))
