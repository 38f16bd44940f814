"""What the trials say of each variable: whether it is hidden, read directly, or worth estimating."""

import math

import casadi as ca
import numpy as np

from auvdock.core.formula import column
from auvdock.core.record import Array
from auvdock.navigation.analysis import Analysis

_WELL_READ, _FINELY_READ = 0.1, 0.005  # noise, as a share of a state's prior standard deviation, or of its range
_UNOBSERVABLE = 0.5  # the share of its variance that an unknown keeps in the most telling trial
_MOST_ADDED, _LITTLE_DRIFT = 3, 0.05  # parameters beside those asked for, and the share of the variance left to noise


def unobservable(analysis: Analysis) -> list[int]:
    """The unknowns that readings hardly reveal. Estimated, they would soak up the model's errors for hours.

    Of two that only readings' difference reveals, one is enough: the other is then estimated relative to it.
    """
    model, found = analysis.model, list[int]()
    covariances, unknowns = analysis.covariances(model.sensors, anywhere=True), range(model.n_plant, len(model.names))
    for _ in unknowns:
        left = analysis.shares_left(covariances).min(axis=0)
        if left[worst := max(unknowns, key=left.__getitem__)] <= _UNOBSERVABLE:
            break
        found.append(worst)
        cross = covariances[:, :, [worst]]
        covariances = covariances - cross * cross.mT / cross[:, [worst]]
    return sorted(found)


def read_directly(analysis: Analysis, name: str, considered: list[int]) -> list[int]:
    """The state that each of its readings is, if all are states that it gives promptly and well."""
    model, sensor, habits = analysis.model, analysis.model.sensors[name], analysis.habits[name]
    if habits.interval > 1 or habits.latest or sensor.lost or sensor.relative_noise:
        return []
    states = []
    for signal, reading in zip(sensor.readings, ca.vertsplit(model.readings[name]), strict=True):
        state, *others = [at for at in model.depends(reading) if at not in considered] or [model.n_states]
        if others or state >= model.n_states or state in states or not ca.jacobian(reading, model.z[state]).is_one():
            return []
        little = max(_WELL_READ * math.sqrt(analysis.prior[state]), _FINELY_READ * (signal.high - signal.low))
        if sensor.noise[signal.name] > little:
            return []
        states.append(state)
    return states


def drifting_parameters(analysis: Analysis, ignored: list[int], direct: list[int]) -> tuple[list[int], Array]:
    """The few that explain most of the drift of dead reckoning. Each also stands for those that act alike.

    So the prior variances change, and are returned with them.
    """
    prior, added = analysis.prior.copy(), list[int]()
    whole = left = _drift(analysis, ignored, direct)
    while len(added) < _MOST_ADDED and (left**2).sum() > max(_LITTLE_DRIFT * (whole**2).sum(), 1):
        alike = ((left.T @ left) ** 2).sum(axis=0) / ((left**2).sum(axis=0) + 1e-9 * (left**2).sum())
        added.append(int(np.argmax(alike)))
        shares = np.linalg.lstsq(whole[:, added], whole)[0]
        left = whole - whole[:, added] @ shares
    if added:
        factors = (left**2).sum(axis=0) / ((whole**2).sum(axis=0) + 1e-300)
        factors[(whole**2).sum(axis=0) < _LITTLE_DRIFT * (whole**2).sum()] = 1
        factors[added] = (shares**2).sum(axis=1)
        prior[ignored] *= factors
    return [ignored[at] for at in added], prior


def _drift(analysis: Analysis, ignored: list[int], direct: list[int]) -> Array:
    """How far each ignored parameter takes dead reckoning, in half-widths of the goal. One column a parameter."""
    model, trials, goal = analysis.model, analysis.trials, analysis.model.task.goal
    moving = [at for at in range(model.n_states) if at not in direct]
    offsets = column(goal.offsets(dict(zip(goal.spans, ca.vertsplit(model.observed(goal.spans)), strict=True))))
    seen, transitions = model.slopes(offsets, trials.after, t=trials.t)[..., moving], trials.transitions(moving)
    error, rows = np.zeros((len(seen), len(moving), len(ignored))), []
    for period, runs in enumerate(trials.valid.T):
        step = transitions[runs, period]
        error[runs] = step[..., moving] @ error[runs] + step[..., ignored] * np.sqrt(analysis.prior[ignored])
        rows += list(seen[runs, period] @ error[runs])
    return np.asarray(np.vstack(rows) / math.sqrt(len(rows)))
