"""A solved fit, put as estimates and errors."""

import math
from collections.abc import Sequence

import numpy as np

from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.manoeuvres import Rehearsal
from auvdock.fitting.result import Estimate
from auvdock.fitting.spread import half_widths
from auvdock.fitting.statistics import inliers, reading_variation, typical_size
from auvdock.fitting.uncertainty import Uncertainty
from auvdock.project.fit_summary import ReadingError

_DETERMINED, _WORTH_A_TRIAL = 0.5, 0.7  # a standard deviation over its prior's, and over what it is now
_ROUNDING = 1e-9  # of its prior, within which a value is zero
_NO_LAG = 0.03  # of a period
_MOVED = 2.5  # times what noise alone would move a reading by
_FROM_THE_PRIOR = (
    "no trial would. Motion shows only force over inertia, so this is the first guess, which the forces suit"
)
_HIDDEN = "no trial would. It does too little, or other terms do the same; log more readings, or measure it"


def reading_errors(estimator: Estimator, forecasts: Array, counted: Array) -> list[ReadingError]:
    predictor, windows = estimator.predictor, estimator.windows
    fitted = estimator.errors(estimator.point, estimator.states)
    errors = predictor.errors(windows, np.nan_to_num(forecasts, nan=1e30))[
        ..., counted if counted.any() else slice(None)
    ]
    held_out, variation, found = typical_size(errors), reading_variation(windows, predictor.angles), []
    for at, signal in enumerate(predictor.model.readings):
        left = fitted[:, at].T[np.isfinite(fitted[:, at].T)]
        if len(left) < 3 or np.isnan(held_out[at]):
            continue
        noise = float(typical_size(np.diff(left)[:, None])[0]) / math.sqrt(2)
        error, motion = held_out[at] ** 2 - noise**2, variation[at] ** 2 - 2 * noise**2
        moved = variation[at] > _MOVED * math.sqrt(2) * noise
        found.append(
            ReadingError(
                name=signal.name,
                unit=signal.unit,
                noise=noise,
                held_out=held_out[at],
                unpredicted=math.sqrt(max(error, 0) / motion) if moved else None,
                outliers=int((~inliers(left)).sum()),
            )
        )
    return found


def estimates(
    estimator: Estimator,
    uncertainty: Uncertainty,
    rehearsal: Rehearsal,
    errors: Sequence[ReadingError],
    logs: Sequence[str],
) -> list[Estimate]:
    model, values = estimator.predictor.model, estimator.values(estimator.point)
    held_out = {one.name: one.held_out for one in errors}
    widths = half_widths(estimator, uncertainty, np.array([held_out.get(s.name, np.nan) for s in model.readings]))
    scaled = model.task.scenario(model.task.hardest).scale  # elsewhere, the forces' spread stands for an inertia's
    best, afterwards = rehearsal.best(uncertainty.information)
    now, found = np.sqrt(np.diag(np.linalg.inv(uncertainty.information))), []
    for at, (owner, value, deviation) in enumerate(zip(estimator.owners, values, uncertainty.deviations, strict=True)):
        unknown = model.unknowns[owner]
        value = value if abs(value) > _ROUNDING * unknown.prior else 0.0
        interval, spread = (
            tuple(np.clip([value - half, value + half], unknown.low, unknown.high).tolist())
            for half in (uncertainty.quantile * deviation * unknown.prior, widths[at])
        )
        determined = estimator.free[at] and uncertainty.given_the_held[at] < _DETERMINED
        advice = best[at].text(model) if afterwards[at] < _WORTH_A_TRIAL * now[at] else _HIDDEN
        estimate = {
            "name": unknown.name,
            "unit": unknown.unit,
            "meaning": unknown.meaning,
            "first_guess": unknown.value if unknown.absent is None else unknown.absent,
            "value": 0 if unknown.kind == "lag" and value < _NO_LAG * model.task.period else value,
            "interval": interval,
            "spread": spread if unknown.kind == "coefficient" or unknown.name in scaled else None,
            "determined": bool(determined),
            "advice": "" if determined else advice if estimator.free[at] else _FROM_THE_PRIOR,
            "log": logs[at - list(estimator.owners).index(owner)] if unknown.kind == "condition" else None,
        }
        found.append(Estimate.parse(estimate))
    return found
