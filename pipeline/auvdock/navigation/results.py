"""What the filter keeps of a period, and what it tells of the observations."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, wrapped
from auvdock.core.rounding import each_significant
from auvdock.core.symbols import within
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors, slopes, spread

_BEYOND = 4  # times its least and its most in any scenario, between which a mass or a drag must stay


def keeping(plan: Plan, history: History) -> Formula:
    v = Vectors(plan)
    mean, count = v.mean("corrected"), len(plan.task.readings)
    outputs = {
        "next_mean": [_tidied(plan, variable, mean[at]) for at, variable in enumerate(plan.kept)],
        "next_history": history.following(v, mean),
        "next_previous": ca.if_else(v("present", count), v.reading, v("previous", count)),
    }
    return v.formula(outputs | ({"next_clock": v("clock") + 1} if keeps_time(plan) else {}))


def keeps_time(plan: Plan) -> bool:
    return bool(ca.depends_on(plan.model.obs, plan.model.t))


def report(plan: Plan, wanted: Sequence[str]) -> Formula:
    v, model, n = Vectors(plan), plan.model, len(plan.coupled)
    observed = model.observed(wanted)
    groups = (slopes(observed, model.z, group) for group in (plan.kept, plan.considered, plan.ignored))
    estimate, by_kept, by_considered, by_ignored = plan.at(v.mean("next_mean"), observed, *groups, t=v.time)
    by_kept = ca.sparsify(by_kept)
    variances = ca.sum2((by_kept[:, :n] @ v.symmetric("next_covariance", n)) * by_kept[:, :n])
    variances += spread(by_kept[:, n:], v.variances("next_variances")) + spread(by_ignored, plan.prior[plan.ignored])
    variances += spread(by_kept @ v.sensitivity("next_sensitivity") + by_considered, plan.prior[plan.considered])
    return v.formula({"estimate": estimate, "uncertainty": ca.sqrt(ca.if_else(variances > 0, variances, 0))})


def _tidied(plan: Plan, variable: int, value: Symbol) -> Symbol:
    """An angle stays small however often the vehicle circles, and a parameter that has one sign keeps it."""
    model = plan.model
    if variable < model.n_states:
        return wrapped(value) if _is_periodic(plan, variable) else value
    drawn = model.starts[:, variable] if variable < model.n_plant else np.zeros(1)
    if drawn.min() * drawn.max() <= 0 or any(model.names[variable] in at.offset for at in plan.task.scenarios.values()):
        return value
    ends = np.sign(drawn.min()) * np.array([np.abs(drawn).min() / _BEYOND, np.abs(drawn).max() * _BEYOND])
    return within(value, *each_significant(np.sort(ends), 2))


def _is_periodic(plan: Plan, state: int) -> bool:
    """Whether a whole turn of it changes no rate, no observation and no reading, unless by a whole turn of an angle."""
    model, trials = plan.model, plan.analysis.trials
    read = ca.vertcat(*model.readings.values())
    angles = [signal.angle for sensor in model.sensors.values() for signal in sensor.readings]
    everything = ca.vertcat(
        model.rates, model.obs, *(ca.sin(read[at]) if angle else read[at] for at, angle in enumerate(angles))
    )
    z, u = trials.after[:, 0], trials.u[:, 0]
    turned = z + math.tau * (np.arange(z.shape[1]) == state)
    return bool(
        np.allclose(model.evaluate(everything, z, u), model.evaluate(everything, turned, u), atol=1e-9, rtol=1e-9)
    )
