"""The filter before it reads its sensors: its prior if it is starting, or else its last belief a period on."""

import casadi as ca
import numpy as np

from auvdock.core.elimination import inverted
from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.record import Array
from auvdock.core.stages import Block, Stage, Switch, SymmetricProduct
from auvdock.navigation.direct import as_noise, grown_variances, widest_variances
from auvdock.navigation.health import progress_of
from auvdock.navigation.history import History
from auvdock.navigation.motion import PERSISTENCE, Motion
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors, packed, slopes, spread

_MEMORY = 4  # time-outs, after which a current or a bias may have wandered anywhere within its prior
_ALARM, _FORGETTING = 10, 0.02  # for each step of an alarm: times a state's walk, and the share of a parameter's prior
_NEGLIGIBLE = 0.03  # the share of a state's process noise below which a cause is not worth its code


def prediction(plan: Plan, motion: Motion, history: History) -> Switch:
    start, n, k = _start(plan, history), len(plan.coupled), len(plan.moving)
    linearised, transition = _linearisation(plan, motion, history)
    stages: dict[str, Stage] = {
        "transition": linearised,
        "carry": SymmetricProduct(left="transition", matrix="covariance", target="carried", rows=k, size=n),
        "propagation": _propagation(plan, transition),
    }
    return Switch(mode="running", cases={"start": start, "advance": Block(stages=stages, results=tuple(start.outputs))})


def _start(plan: Plan, history: History) -> Formula:
    """A filter that has given up a good fix doubts everything, but dead reckoning is still its best guess."""
    v, model = Vectors(plan), plan.model
    reckons, integrated = progress_of(v).reckons > 0, v.mean("integrated")
    guess = [
        ca.if_else(reckons, integrated[at], model.mean[of]) if of < model.n_states else model.mean[of]
        for at, of in enumerate(plan.kept)
    ]
    outputs = {
        "predicted": guess,
        "predicted_covariance": packed(ca.diag(ca.SX(plan.prior[plan.coupled]))),
        "predicted_variances": widest_variances(plan),
        "predicted_sensitivity": [0] * (len(plan.sensitive) * len(plan.considered)),
        "trend": [0] * len(history.trend_labels),
    }
    return v.formula(outputs)


def _linearisation(plan: Plan, motion: Motion, history: History) -> tuple[Formula, Symbol]:
    """By the trapezoidal rule, which is stable however fast a mode decays, and as sparse as the plant.

    With the formula come the moving states' rows of the transition matrix.
    """
    v, model, period, count = Vectors(plan), plan.model, plan.task.period, len(plan.task.commands)
    mean, predicted, n, k = v.mean("mean"), v.mean("integrated"), len(plan.coupled), len(plan.moving)
    midway = [(mean[at] + predicted[at]) * 0.5 if of < model.n_states else mean[at] for at, of in enumerate(plan.kept)]
    felt = ca.sum1(v.matrix("felt", motion.steps, count)).T * (1 / motion.steps)
    by_kept, by_causes = plan.at(
        column(midway), slopes(model.rates[plan.moving], model.z, plan.kept), _causes(plan, motion), u=felt
    )
    by_kept = ca.sparsify(by_kept)
    implicit = inverted(ca.SX.eye(k) - by_kept[:, :k] * (period / 2))
    transition = ca.horzcat(2 * implicit - ca.SX.eye(k), implicit @ (by_kept[:, k:] * period))

    causes = _variances(plan, motion, as_noise(plan, v.variances("variances")), v("jolt", count))
    alarmed = progress_of(v).alarm ** 2 * ca.DM((_ALARM * motion.walk * plan.analysis.dynamic)[plan.moving] ** 2)
    walk = spread(by_causes, causes) + motion.walk[plan.moving] ** 2 + alarmed
    sensitivity = v.sensitivity("sensitivity")
    outputs = {
        "predicted": predicted,
        "transition": transition[:, :n].T,
        "process_noise": packed(implicit @ ca.diag(walk) @ implicit.T),
        "predicted_variances": grown_variances(v, motion.direct_walk.tolist()),
        "predicted_sensitivity": ca.vertcat(transition @ sensitivity, sensitivity[k:, :])[plan.sensitive, :],
        "trend": history.trend(predicted - mean, by_kept, walk),
    }
    return v.formula(outputs), transition[:, :n]


def _causes(plan: Plan, motion: Motion) -> Symbol:
    """How the moving states' rates vary with what makes their process noise, but for what matters too little."""
    model, trials = plan.model, plan.analysis.trials
    rates, z, u = model.rates[plan.moving], trials.z[trials.valid], trials.u[trials.valid]
    causes = ca.horzcat(slopes(rates, model.z, plan.ignored + plan.direct), ca.jacobian(rates, model.u))
    usual = ca.evalf(_variances(plan, motion, np.square(plan.direct_noise), u.std(axis=0))).full().ravel()
    shares: Array = np.nan_to_num(model.evaluate(causes, z, u) ** 2).mean(axis=0) * usual
    whole = shares.sum(axis=1, keepdims=True) + motion.walk[plan.moving, None] ** 2
    return causes * ca.sparsify(ca.DM(1.0 * (shares > _NEGLIGIBLE * whole)))


def _variances(plan: Plan, motion: Motion, direct: Symbol, jolt: Symbol) -> Symbol:
    """Of the ignored parameters, the direct states and the commands, times the squared period."""
    parts = (PERSISTENCE * plan.prior[plan.ignored], direct, (motion.timing * jolt) ** 2)
    return column([ca.SX(part) * plan.task.period**2 for part in parts])


def _propagation(plan: Plan, pattern: Symbol) -> Formula:
    """`pattern` shows which entries of the transition matrix are always zero or one."""
    v, n, k = Vectors(plan), len(plan.coupled), len(plan.moving)
    transition, carried, covariance = (
        v.matrix("transition", k, n),
        v.matrix("carried", k, n),
        v.symmetric("covariance", n),
    )
    for row, col in np.ndindex(k, n):
        if pattern[row, col].is_constant():
            transition[row, col] = pattern[row, col]
    covariance[:k, :] = carried
    covariance[:k, :k] = carried @ transition.T + v.symmetric("process_noise", k)
    for at in range(k, n):
        forgetting = _FORGETTING * progress_of(v).alarm * (plan.coupled[at] < plan.model.n_plant)
        share = 1 / (_MEMORY * plan.task.most_periods) + forgetting
        covariance[at, at] += share * (plan.prior[plan.coupled[at]] - covariance[at, at])
    return v.formula({"predicted_covariance": packed(covariance)})
