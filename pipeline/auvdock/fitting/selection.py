"""Which terms stay in the model, and which inertias the log can move."""

import numpy as np

from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.uncertainty import Uncertainty

_SHOWN = 3.0  # standard deviations from doing nothing, at which a term on trial is kept
_MOVABLE = 0.1  # an inertia's standard deviation over its prior's


def simplified(estimator: Estimator) -> tuple[Estimator, list[str]]:
    """Without the terms on trial that the log does not show, which are named, and with the unseen inertias held.

    Motion shows only force over inertia. An inertia left free would follow the model's faults, and take the forces with
    it. They go one at a time, the least certain first, since fixing one may show another.
    """
    predictor = estimator.predictor
    unknowns = [predictor.model.unknowns[owner] for owner in estimator.owners]
    inertias, estimator.free = ~estimator.free, np.ones_like(estimator.free)
    uncertainty = Uncertainty.of(estimator)
    covariance, point = uncertainty.covariance.copy(), estimator.point.copy()

    def fix(at: int, target: float) -> None:
        gain: Array = covariance[:, at] / covariance[at, at]
        point[:] += gain * (target - point[at])
        covariance[:] -= np.outer(gain, covariance[at])
        point[at] = target

    free = np.ones(len(point), bool)
    while (variances := np.diag(covariance) * inertias * free).max() > _MOVABLE**2:
        free[at := int(variances.argmax())] = False
        fix(at, 0)
    nothing = {at: (u.absent - u.value) / u.prior for at, u in enumerate(unknowns) if u.absent is not None}
    parts = {at: [part for part in nothing if unknowns[part].part_of == unknowns[at].name] for at in nothing}
    wholes = [at for at in nothing if not any(at in others for others in parts.values())]  # a part goes with its term
    dropped: list[int] = []
    while tested := [at for at in wholes if at not in dropped]:
        score, at = min((abs(point[at] - nothing[at]) / _deviation(covariance, at, parts[at]), at) for at in tested)
        if score >= _SHOWN:
            break
        fix(at, nothing[at])
        dropped += [*parts[at], at]
    # The others make up for those that go, as far as the linearisation can say.
    following, change = ~inertias & ~estimator.at_bounds, np.zeros(len(point))
    following[dropped], change[dropped] = False, (point - estimator.point)[dropped]
    rows = uncertainty.information[following]
    change[following] = -np.linalg.solve(rows[:, following], rows @ change)
    point = estimator.point + change
    predictor.adopt(predictor.model.fixing({unknowns[at].name: unknowns[at].absent or 0.0 for at in dropped}))
    simpler = Estimator(predictor, estimator.windows, np.delete(point, dropped), estimator.states)
    simpler.free, simpler.noise = np.delete(free, dropped), estimator.noise
    return simpler, [unknowns[at].name for at in sorted(dropped)]


def _deviation(covariance: Array, at: int, parts: list[int]) -> float:
    """With the term's parts held. A drag and its fading may each be unsure, while together they are plain to see."""
    explained = covariance[at, parts] @ np.linalg.solve(covariance[np.ix_(parts, parts)], covariance[parts, at])
    return float(np.sqrt(abs(covariance[at, at] - explained)))
