"""Prediction against log for every reading, under the commands: the whole log, and a close-up of its worst stretch."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.core.signal import Signal
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.statistics import inliers
from auvdock.fitting.windows import Windows
from auvdock.project.fit_summary import ReadingError
from auvdock.report.canvas import FAINT, INK, STYLE, label

_PREDICTION, _SHADE = "#0072b2", "#fdeccb"
_WIDTH, _ROW = 15, 1.05  # inches
_AROUND = 2  # windows either side of the worst one
_WILD = 5.0  # typical errors, beyond which one counts no more towards the worst window


def draw(estimator: Estimator, forecasts: Array, errors: Sequence[ReadingError]) -> bytes:
    windows, model, found = estimator.windows, estimator.predictor.model, {one.name: one for one in errors}
    signals, worst = (*model.task.commands, *model.readings), _worst_stretch(estimator, forecasts)
    height = _ROW * len(signals) + 1.2
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(_WIDTH, height))
        figure.subplots_adjust(0.06, 0.55 / height, 0.9, 1 - 0.7 / height, hspace=0.15, wspace=0.1)
        grid = figure.subplots(len(signals), 2, squeeze=False, width_ratios=(5, 2))
        _column(grid[:, 0], windows, forecasts, model.readings, dot=2)
        _column(grid[:, 1], windows[worst], forecasts[..., worst], model.readings, dot=4)
        for (whole, close), signal in zip(grid, signals, strict=True):
            whole.axvspan(*close.get_xlim(), color=_SHADE, linewidth=0, zorder=0)
            whole.set_ylabel(label(signal.name, signal.unit))
            whole.yaxis.set_label_coords(-0.065, 0.5)
            if signal in model.task.commands:
                close.text(1.03, 0.5, "command", color=INK, va="center", transform=close.transAxes)
            elif error := found.get(signal.name):
                figures = f"error {error.held_out:.2g}\nnoise {error.noise:.2g}"
                close.text(1.03, 0.5, figures, color=INK, va="center", transform=close.transAxes)
        grid[0, 0].set_title("The whole log" if len(windows.origins) == 1 else "The logs, end to end", loc="left", y=1)
        grid[0, 1].set_title("Shaded: around the worst prediction", loc="left", y=1)
        title = f"Grey dots: the log. Blue lines: {model.horizon:.3g} s predictions, each by a fit without that part."
        figure.text(0.06, 1 - 0.27 / height, f"{title} An error includes the noise.", fontsize=11)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="png", dpi=100, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
    return drawing.getvalue()


def _worst_stretch(estimator: Estimator, forecasts: Array) -> Array:
    windows = estimator.windows
    sizes = np.abs(estimator.predictor.errors(windows, forecasts)) / estimator.noise[:, None]
    scores = np.where(np.isfinite(windows.readings), np.fmin(sizes, _WILD) ** 2, 0).sum(axis=(0, 1))
    apart = np.abs(windows.starts - windows.starts[scores.argmax()]) / (windows.samples * windows.interval)
    return np.flatnonzero(apart < _AROUND + 0.5)


def _column(rows: Array, windows: Windows, forecasts: Array, readings: Sequence[Signal], dot: float) -> None:
    times, unbroken = _lines(windows.times), windows.times.T.ravel()
    for axes, command in zip(rows, windows.commands, strict=False):
        axes.plot(unbroken, command.at(unbroken), color=INK, linewidth=0.7, drawstyle="steps-post")
    for at, (axes, signal) in enumerate(zip(rows[len(windows.commands) :], readings, strict=True)):
        logged, predicted = _lines(windows.readings[:, at]), _lines(forecasts[:, at])
        if signal.angle:  # a line is broken where it wraps
            logged, predicted = wrapped(logged), wrapped(predicted)
            predicted[1:][np.abs(np.diff(predicted)) > np.pi] = np.nan
        axes.plot(times, logged, ".", color=FAINT, markersize=dot, markeredgewidth=0)
        axes.plot(times, predicted, color=_PREDICTION, linewidth=0.8)
        if (shown := inliers(predicted - logged)).any():  # outliers and predictions that run away do not set the scale
            low, high = (extreme([logged[shown], predicted[shown]]) for extreme in (np.min, np.max))
            margin = 0.1 * (high - low) + 1e-9
            axes.set_ylim(low - margin, high + margin)
    for axes in rows:
        axes.set_xlim(windows.times.min(), windows.times.max())
        axes.locator_params(axis="y", nbins=3)
        axes.tick_params(labelbottom=axes is rows[-1])
        axes.set_title("", y=1)  # or Matplotlib measures every axis to place it
        for origin in windows.origins[1:]:
            axes.axvline(origin, color=FAINT, linewidth=0.8)
    rows[-1].set_xlabel("time, s")


def _lines(values: Array) -> Array:
    """One for each window."""
    return np.vstack([values, np.full(values.shape[1], np.nan)]).T.ravel()
