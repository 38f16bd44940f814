"""The filter before it reads its sensors: its prior if it is starting, or else its last belief a period on."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.stages import Stage, Switch
from auvdock.navigation.health import progress_of, records
from auvdock.navigation.history import History
from auvdock.navigation.motion import Motion
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors, packed, slopes, spread

_PERSISTENCE = 25  # periods for which a wrong parameter pushes one way. White noise must be that much stronger.
_MEMORY = 4  # time-outs, after which a current or a bias may have wandered anywhere within its prior
_ALARM, _FORGETTING = 10, 0.02  # for each step of an alarm: times a state's walk, and the share of a parameter's prior


def prediction(plan: Plan, motion: Motion, history: History) -> Switch:
    cases: dict[str, Stage] = {"start": _start(plan, history), "advance": _propagation(plan, motion, history)}
    return Switch(mode="running", cases=cases)


def _start(plan: Plan, history: History) -> Formula:
    """A filter that has given up a good fix doubts everything, but dead reckoning is still its best guess."""
    v, model = Vectors(plan), plan.model
    progress, integrated = progress_of(v), v.mean("integrated")
    guess = [
        ca.if_else(progress.reckons > 0, integrated[at], model.mean[of]) if of < model.n_states else model.mean[of]
        for at, of in enumerate(plan.kept)
    ]
    outputs = {
        "predicted": guess,
        "predicted_covariance": packed(ca.diag(ca.SX(plan.prior[plan.coupled]))),
        "predicted_variances": _widest(plan),
        "predicted_sensitivity": [0] * (len(plan.kept) * len(plan.considered)),
        "trend": [0] * len(history.trend_labels),
    }
    return v.formula(outputs)


def _propagation(plan: Plan, motion: Motion, history: History) -> Formula:
    """By the trapezoidal rule, which is stable however fast a mode decays, and as sparse as the plant."""
    v, model, period, count = Vectors(plan), plan.model, plan.task.period, len(plan.task.commands)
    mean, predicted, n, k = v.mean("mean"), v.mean("integrated"), len(plan.coupled), len(plan.moving)
    rates, felt = model.rates[plan.moving], ca.reshape(v("felt", count * motion.steps), count, motion.steps)
    by_kept, by_ignored, by_commands = plan.at(
        ca.vertcat(
            *((mean[at] + predicted[at]) * 0.5 if of < model.n_states else mean[at] for at, of in enumerate(plan.kept))
        ),
        slopes(rates, model.z, plan.kept),
        slopes(rates, model.z, plan.ignored),
        ca.jacobian(rates, model.u),
        u=ca.sum2(felt) * (1 / motion.steps),
    )
    by_kept = ca.sparsify(by_kept)
    implicit = _inverse(ca.SX.eye(k) - by_kept[:, :k] * (period / 2))
    transition = ca.horzcat(2 * implicit - ca.SX.eye(k), implicit @ (by_kept[:, k:] * period))

    disturbance = _PERSISTENCE * spread(by_ignored, plan.prior[plan.ignored])
    disturbance += spread(by_kept[:, n:], as_noise(plan, v.variances("variances")))
    disturbance += spread(by_commands, (motion.timing * v("jolt", count)) ** 2)
    walk, alarm = disturbance * period**2 + motion.walk[plan.moving] ** 2, progress_of(v).alarm
    walk += alarm**2 * ca.DM((_ALARM * motion.walk * plan.analysis.dynamic)[plan.moving] ** 2)

    covariance = v.covariance("covariance")
    carried = transition[:, :n] @ covariance
    covariance[:k, :] = carried
    covariance[:k, :k] = carried @ transition[:, :n].T + implicit @ ca.diag(walk) @ implicit.T
    for at in range(k, n):
        share = 1 / (_MEMORY * plan.task.most_periods) + _FORGETTING * alarm * (plan.coupled[at] < model.n_plant)
        covariance[at, at] += share * (plan.prior[plan.coupled[at]] - covariance[at, at])
    sensitivity = v.sensitivity("sensitivity")
    outputs = {
        "predicted": predicted,
        "predicted_covariance": packed(covariance),
        "predicted_variances": _direct_variances(v, motion),
        "predicted_sensitivity": ca.vertcat(transition @ sensitivity, sensitivity[k:, :]),
        "trend": history.trend(predicted - mean, by_kept, walk),
    }
    return v.formula(outputs)


def as_noise(plan: Plan, variances: Symbol) -> Symbol:
    """Filtering makes a direct state's error smaller but longer-lived, so it harms a sum as much as the raw noise."""
    raw = [noise**2 for noise in plan.direct_noise]
    return column([ca.if_else(variances[at] > noise, variances[at], noise) for at, noise in enumerate(raw)])


def _direct_variances(v: Vectors, motion: Motion) -> list[Symbol]:
    """The model's errors add up for as long as a sensor is not heard."""
    plan, health = v.plan, records(v)
    silences = [health[name].silence for name, states in plan.readers.items() for _ in states]
    grown = [
        v.variances("variances")[at] + (walk * (1 + silence)) ** 2
        for at, (walk, silence) in enumerate(zip(motion.direct_walk, silences, strict=True))
    ]
    return [ca.if_else(variance < most, variance, most) for variance, most in zip(grown, _widest(plan), strict=True)]


def _widest(plan: Plan) -> list[float]:
    return [(signal.high - signal.low) ** 2 for signal in plan.direct_signals]


def _inverse(matrix: Symbol) -> Symbol:
    """Gauss-Jordan elimination. A matrix this near the identity needs no pivoting, and its zeros cost nothing."""
    size = matrix.size1()
    rows = [ca.horzcat(matrix[at, :], ca.SX.eye(size)[at, :]) for at in range(size)]
    for at in reversed(range(size)):
        rows[at] = ca.sparsify(rows[at] * (1 / rows[at][at]))
        rows = [row if other == at else ca.sparsify(row - row[at] * rows[at]) for other, row in enumerate(rows)]
        for other, row in enumerate(rows):
            row[at] = ca.SX(1, 1) if other != at else 1
    return ca.sparsify(ca.vertcat(*rows)[:, size:])
