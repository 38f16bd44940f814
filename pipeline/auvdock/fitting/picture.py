"""Prediction against log, for every reading."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.result import ReadingError
from auvdock.report.canvas import FAINT, STYLE, label

_PREDICTION = "#0072b2"
_WIDTH, _ROW = 15, 1.15  # inches


def draw(estimator: Estimator, forecasts: Array, errors: Sequence[ReadingError]) -> bytes:
    windows, model = estimator.windows, estimator.predictor.model
    held_out, height = {one.name: one.held_out for one in errors}, _ROW * len(model.readings) + 1
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(_WIDTH, height))
        figure.subplots_adjust(0.06, 0.55 / height, 0.99, 1 - 0.45 / height, hspace=0.12)
        rows = figure.subplots(len(model.readings), squeeze=False)[:, 0]
        for at, (axes, signal) in enumerate(zip(rows, model.readings, strict=True)):
            logged, predicted = windows.readings[:, at], forecasts[:, at]
            if signal.angle:  # a line is broken where it wraps
                logged, predicted = wrapped(logged), wrapped(predicted)
                predicted[1:][np.abs(np.diff(predicted, axis=0)) > np.pi] = np.nan
            axes.plot(windows.times.ravel(), logged.ravel(), ".", color=FAINT, markersize=2.5, markeredgewidth=0)
            axes.plot(_lines(windows.times), _lines(predicted), color=_PREDICTION, linewidth=0.8)
            if np.isfinite(logged).any():  # outliers and predictions that run away do not set the scale
                low, high = np.nanquantile(np.where(np.isfinite(logged), predicted, np.nan), [0.001, 0.999])
                margin = 0.1 * (high - low) + 3 * held_out.get(signal.name, 0) + 1e-9
                axes.set_ylim(low - margin, high + margin)
            axes.set_xlim(windows.times.min(), windows.times.max())
            axes.set_ylabel(label(signal.name, signal.unit))
            axes.yaxis.set_label_coords(-0.042, 0.5)
            axes.locator_params(axis="y", nbins=3)
            if axes is not rows[-1]:
                axes.set_xticks(windows.origins[1:], [""] * len(windows.origins[1:]))
            axes.set_title("", y=1)
        rows[-1].set_xlabel("time, s" + ", with the logs end to end" * (len(windows.origins) > 1))
        title = f"Dots: the log. Lines: {model.horizon:.3g} s predictions, each by a fit without that part."
        figure.text(0.06, 1 - 0.3 / height, title, fontsize=11)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="png", dpi=100, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
    return drawing.getvalue()


def _lines(values: Array) -> Array:
    """One for each window."""
    return np.vstack([values, np.full(values.shape[1], np.nan)]).T.ravel()
