"""Whether a vehicle's readings agree with each other, as they must whatever its coefficients are."""

from collections import defaultdict

import numpy as np
from scipy.ndimage import median_filter

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.fitting.trials import MAPPING_ADVICE
from auvdock.fitting.windows import Trial

_STEP, _SPAN = 0.1, 20  # seconds, and the steps over which a change is compared
_LIVELIEST = 0.25  # the share of the spans that are compared
_FAIR, _SCATTER = (0.72, 1.4), 0.6  # of their ratios: the median's range, and the quartiles' spread if it is to count


def require_consistent(trial: Trial) -> None:
    clock = max((times for times, _ in trial.series.values()), key=len)
    times = np.unique(np.round(clock / (_SPAN * _STEP)))[:, None] * _SPAN * _STEP + _STEP * np.arange(_SPAN + 1)
    s: dict[str, Array] = defaultdict(lambda: np.zeros(times.shape))
    for name, (logged, values) in trial.series.items():
        s[name] = np.interp(times, logged, median_filter(np.unwrap(values) if name in ("phi", "psi") else values, 3))
    (sin_phi, sin_theta), (cos_phi, cos_theta) = ([f(s["phi"]), f(s["theta"])] for f in (np.sin, np.cos))
    turning = (s["q"] * sin_phi + s["r"] * cos_phi) / cos_theta
    sinking = (s["dvl_v"] * sin_phi + s["dvl_w"] * cos_phi) * cos_theta - s["dvl_u"] * sin_theta
    rates = {
        ("theta", "q"): s["q"] * cos_phi - s["r"] * sin_phi,
        ("psi", "r"): turning,
        ("phi", "p", "q", "r", "theta"): s["p"] + turning * sin_theta,
        ("depth", "theta", "dvl_u", "dvl_w"): sinking,
    }
    for (name, *sources), rate in rates.items():
        if {name, *sources} <= trial.series.keys():
            ratio = _ratio(s[name][:, -1] - s[name][:, 0], np.trapezoid(rate, dx=_STEP))
            _require_fair(trial, name, ", ".join(sources[: 1 if name == "phi" else None]), ratio)
    if {"n", "n_c"} <= trial.series.keys():
        logged, values = trial.series["n_c"]
        held = values[np.maximum(np.searchsorted(logged, times, side="right") - 1, 0)]
        steady = np.ptp(held, axis=1) <= 0.1 * np.abs(held[:, -1])
        _require_fair(trial, "n", "n_c", _ratio(s["n"][steady, -1], held[steady, -1]), "is")


def _ratio(found: Array, implied: Array) -> float:
    """1, unless it is clearly something else."""
    lively = np.argsort(np.abs(implied))[round((1 - _LIVELIEST) * len(implied)) :]
    if len(lively := lively[implied[lively] != 0]) < 7:
        return 1.0
    low, middle, high = np.quantile(found[lively] / implied[lively], [0.25, 0.5, 0.75])
    return float(middle) if high - low < _SCATTER * abs(middle) else 1.0


def _require_fair(trial: Trial, name: str, sources: str, ratio: float, verb: str = "changes by") -> None:
    if not _FAIR[0] < ratio < _FAIR[1]:
        cause = "one of them has the wrong sign" if ratio < 0 else "one of them, or the time, has the wrong unit"
        raise BadInput(
            f"{trial.name}: {name} {verb} {ratio:.3g} times what follows from {sources}, so {cause}. Units are SI and"
            f" radians, and axes are forward, starboard and down; {MAPPING_ADVICE}"
        )
