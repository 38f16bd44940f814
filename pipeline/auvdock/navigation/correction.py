"""The updates. A sensor's readings pass or fail the gate together, and then correct the filter one after another."""

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.stages import Block, Downdate, Scan, Stage, Switch, SymmetricProduct
from auvdock.core.symbols import at_least
from auvdock.navigation.gate import passes
from auvdock.navigation.health import VERDICT
from auvdock.navigation.history import History
from auvdock.navigation.linearisation import linearisation
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

_SHARPEST = 1e-4  # the least share of its variance that a reading leaves, or the rest would be lost to rounding
_MARGIN = 1 + 2**-20  # on each variance before a subtraction, so that single precision leaves the covariance positive


def updates(plan: Plan, history: History) -> Scan:
    """A turn for each sensor. Those with the same number of readings are a `group`, and share most of their code."""
    carried = {"so_far": "corrected", "predicted_covariance": "next_covariance"}
    carried |= {"so_far_sensitivity": "next_sensitivity"} if plan.considered else {}
    results = tuple(carried.values())
    silent = {"no_verdict": Vectors(plan).formula({"verdicts": [0] * len(VERDICT)}), **_unchanged(plan)}
    cases: dict[str, Stage] = {"silent": Block(stages=silent, results=(*results, "verdicts"))}
    for count, members in plan.groups.items():
        each: dict[str, Stage] = {f"linearise_{name}": linearisation(plan, history, name) for name in members}
        outcomes = {"refused": _unchanged(plan), "accepted": _changed(plan, count)}
        judging = {
            **({"which": Switch(mode="member", cases=each)} if len(each) > 1 else each),
            "cross": SymmetricProduct(
                left="jacobian", matrix="predicted_covariance", target="cross", rows=count, size=len(plan.coupled)
            ),
            "weigh": (weigh := _weigh(plan, count)),
        }
        gate: dict[str, Stage] = {key: Block(stages=inner, results=results) for key, inner in outcomes.items()}
        judged = (*weigh.outputs, *["shift"] * bool(plan.shifted))  # the rest leaves the stack before the update
        stages: dict[str, Stage] = {
            "judge": Block(stages=judging, results=judged),
            "gate": Switch(mode="passed", cases=gate),
        }
        cases[f"update_by_{count}"] = Block(stages=stages, results=(*results, "verdicts"))
    body: dict[str, Stage] = {"sensor": Switch(mode="group", cases=cases)}
    return Scan(turns=len(plan.fused), body=body, sliced=("group", "member", "offer"), carried=carried)


def _weigh(plan: Plan, count: int) -> Formula:
    """Takes from each reading what the earlier ones foretell of it, so that the readings become independent."""
    v, n, width = Vectors(plan), len(plan.coupled), 1 + len(plan.considered)
    jacobian, cross, innovation = (
        v.matrix(name, count, size) for name, size in (("jacobian", n), ("cross", n), ("innovation", width))
    )
    noise, foreseen = v("noise", count), cross @ jacobian.T
    variances = foreseen + ca.diag(
        ca.vertcat(*(at_least(noise[at], _SHARPEST * foreseen[at, at]) for at in range(count)))
    )
    rows, weights = ca.vertsplit(ca.horzcat(innovation, cross)), []
    for at in range(count):
        weights.append(1 / at_least(variances[at, at], noise[at]))
        for later in range(at + 1, count):
            share = variances[at, later] * weights[at]
            rows[later] = rows[later] - share * rows[at]
            variances[later, later:] -= share * variances[at, later:]
    independent, weight = ca.vertcat(*rows), ca.vertcat(*weights)
    distance = ca.dot(independent[:, 0] ** 2, weight)
    surprise = ca.sum1(innovation[:, 0] ** 2 / noise)
    accepted = passes(v, v("offer"), count, distance, surprise)
    outputs = {"new_innovation": independent[:, :width].T, "new_cross": independent[:, width:].T, "weight": weight}
    return v.formula(outputs | {"passed": accepted, "verdicts": [accepted, surprise]}, {"distance": distance})


def _unchanged(plan: Plan) -> dict[str, Stage]:
    v = Vectors(plan)
    same = {"corrected": v.mean("so_far"), "next_sensitivity": v.sensitivity("so_far_sensitivity")[plan.sensitive, :]}
    copy = Downdate(matrix="predicted_covariance", target="next_covariance", size=len(plan.coupled))
    return {"same_mean": v.formula(same), "same_covariance": copy}


def _changed(plan: Plan, count: int) -> dict[str, Stage]:
    v, n = Vectors(plan), len(plan.coupled)
    mean, sensitivity = ca.SX(v.mean("so_far")), v.sensitivity("so_far_sensitivity")
    gain = ca.diag(v("weight", count)) @ v.matrix("new_cross", count, n)
    change = gain.T @ v.matrix("new_innovation", count, 1 + len(plan.considered))
    mean[:n] += change[:, 0]
    for at, shift in zip(plan.shifted, ca.vertsplit(v("shift", len(plan.shifted))), strict=False):
        mean[at] += shift
    sensitivity[:n, :] -= change[:, 1:]
    outputs = {"gain": gain.T, "corrected": mean, "next_sensitivity": sensitivity[plan.sensitive, :]}
    vectors = {"matrix": "predicted_covariance", "left": "gain", "right": "new_cross", "target": "next_covariance"}
    shrink = Downdate.parse(vectors | {"size": n, "rank": count, "margin": _MARGIN})
    return {"new_mean": v.formula(outputs), "new_covariance": shrink}
