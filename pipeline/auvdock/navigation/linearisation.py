"""A sensor's readings as a linear measurement of the present state, whenever they were made."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.navigation.direct import as_noise
from auvdock.navigation.gate import innovations
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.roles import located_by
from auvdock.navigation.vectors import Vectors, slopes, spread


def linearisation(plan: Plan, history: History, name: str) -> Formula:
    """A row of `innovation` has a reading's innovation, and its sensitivity to each considered unknown."""
    v, model, n = Vectors(plan), plan.model, len(plan.coupled)
    past, readings = history.when_measured(v, v.mean("so_far"), name), model.readings[name]
    shift = _first_fix(v, name, past.mean)
    groups = (slopes(readings, model.z, group) for group in (plan.kept, plan.considered, plan.ignored))
    expected, by_past, by_considered, by_ignored = plan.at(past.mean + shift, readings, *groups)
    by_past = ca.sparsify(by_past)
    by_now = by_past @ past.slopes
    noise = model.sensors[name].variances(expected) + spread(
        by_past[:, n:], as_noise(plan, v.variances("next_variances"))
    )
    noise += spread(by_ignored, plan.prior[plan.ignored]) + spread(by_past, past.variances) + (by_past @ past.blur) ** 2
    sensitivity = by_now @ v.sensitivity("so_far_sensitivity") + by_considered
    outputs = {
        "jacobian": by_now[:, :n].T,
        "innovation": ca.horzcat(innovations(v, name, expected), sensitivity).T,
        "noise": noise,
        "shift": [shift[at] for at in plan.shifted],
    }
    return v.formula(outputs)


def _first_fix(v: Vectors, name: str, past: Symbol) -> Symbol:
    """The move to where a first reading puts the position. Its variance is still wide, and the update narrows that."""
    plan, model, shift = v.plan, v.plan.model, ca.SX.zeros(past.numel())
    if name not in plan.locators or not (locate := model.sensors[name].locate):
        return shift
    x, param, constants = plan.at(past, model.x, model.param, model.constants[name])
    located = locate.function(v.reading[plan.habits[name].places], x, param, constants)
    for at in plan.shifted:
        if (state := plan.kept[at]) in located_by(model, name):
            is_first = v("locating") == 1 + plan.locators.index(name)
            shift[at] = ca.if_else(is_first, located[model.states[state]] - past[at], 0)
    return shift
