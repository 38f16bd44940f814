"""Logs cut into windows of one horizon, each of which is predicted from a first state of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.core.signal import Signal, names
from auvdock.fitting.commands import Command
from auvdock.fitting.model import Model
from auvdock.logs.steps import Series

PARTS = 5  # a window splits into this many short ones
MOST_SAMPLES = 200_000
_MOST_SAMPLES_A_WINDOW = 50
_GAP = 3.5  # usual spacings without a sample
_SETTLING = 0.2  # of the horizon: after a gap, until the actuators are where the commands say


@dataclass(frozen=True)
class Trial:
    """One log: each signal that it has, at its own times, which start from zero."""

    name: str
    series: Mapping[str, Series]


@dataclass(frozen=True)
class Windows:
    """The logs lie end to end on one clock. The last axis of each array is the window."""

    commands: tuple[Command, ...]
    interval: float  # between samples
    origins: Array  # the time at which each log starts
    logs: Array  # the log of each window
    starts: Array
    readings: Array  # by sample, reading and window; NaN where there is none
    lateness: Array  # of each reading after its sample, in intervals

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: slice | Array) -> Self:
        arrays = {name: getattr(self, name)[..., chosen] for name in ("logs", "starts", "readings", "lateness")}
        return replace(self, **arrays)

    @property
    def samples(self) -> int:
        return len(self.readings)

    @property
    def times(self) -> Array:
        return self.starts + self.interval * np.arange(self.samples)[:, None]

    @property
    def seconds(self) -> float:
        """For which there are readings, counted in short windows."""
        short = self.split()
        return float(np.isfinite(short.readings).any(axis=(0, 1)).sum() * short.samples * self.interval)

    def split(self) -> Self:
        def parted(array: Array) -> Array:
            return np.moveaxis(array.reshape(PARTS, -1, *array.shape[1:]), 0, -1).reshape(
                -1, array.shape[1], PARTS * len(self)
            )

        starts = self.times[:: self.samples // PARTS].T.ravel()
        readings, lateness = parted(self.readings), parted(self.lateness)
        return replace(self, logs=np.repeat(self.logs, PARTS), starts=starts, readings=readings, lateness=lateness)


def cut(model: Model, trials: Sequence[Trial]) -> Windows:
    fastest = min(spacing(t.series[name][0]) for t in trials for name in names(model.readings) if name in t.series)
    interval = fastest * np.ceil(model.horizon / _MOST_SAMPLES_A_WINDOW / fastest - 0.01)
    samples = PARTS * max(2, round(model.horizon / interval / PARTS))
    spans = [max(times[-1] for times, _ in trial.series.values()) + 2 * samples * interval for trial in trials]
    origins = np.cumsum([0, *spans[:-1]])
    parts = []
    for at, trial in enumerate(trials):
        clock = next(trial.series[name][0] for name in names(model.readings) if name in trial.series)
        for first, last in _stretches(model, trial):
            first = clock[0] + interval * np.ceil((first - clock[0]) / interval - 0.01)
            count = int((last - first) / interval + 1.01)
            if count >= samples // 2:
                parts.append((at, first, count))
    if (total := sum(count for *_, count in parts)) > MOST_SAMPLES:
        most = MOST_SAMPLES * interval
        raise BadInput(f"the logs last {total * interval:,.0f} s, and {most:,.0f} s is the most; fit the liveliest")
    if not parts:
        raise BadInput(f"the log is too short: nowhere has it every command for {samples * interval / 2:.3g} s on end")
    logs, starts, sampled = [], [], []
    for at, first, count in parts:
        windows = -(-count // samples)
        logs.append(np.full(windows, at))
        starts.append(origins[at] + first + samples * interval * np.arange(windows))
        stretch = np.full((2, len(model.readings), windows * samples), np.nan)
        for row, signal in enumerate(model.readings):
            if series := trials[at].series.get(signal.name):
                stretch[:, row, :count] = _binned(signal, series, first, interval, count)
        sampled.append(stretch.reshape(2, -1, windows, samples).transpose(0, 3, 1, 2))
    readings, lateness = np.concatenate(sampled, axis=-1)
    commands = tuple(_joined([trial.series[name] for trial in trials], origins) for name in names(model.task.commands))
    everything = np.concatenate(logs), np.concatenate(starts), readings, np.nan_to_num(lateness).round(3)
    return Windows(commands, float(interval), origins, *everything)[np.isfinite(readings).any(axis=(0, 1))]


def spacing(times: Array) -> float:
    return float(np.median(np.diff(times)))


def _stretches(model: Model, trial: Trial) -> list[tuple[float, float]]:
    """Where every command is known. One that is logged only when it changes is known unless the whole log is silent."""
    clocks = [trial.series[name][0] for name in names(model.task.commands)]
    regular = [times for times in clocks if len(times) > 2 and np.quantile(np.diff(times), 0.75) < 2.2 * spacing(times)]
    regular = [times for times in regular if spacing(times) < model.horizon / PARTS]
    everything = max((times for times, _ in trial.series.values()), key=len)
    end = min((times[-1] + spacing(times) for times in regular), default=everything[-1])
    gaps = [(-np.inf, max(times[0] for times in clocks)), (end, np.inf)]
    for times in regular or [everything]:
        long = np.flatnonzero(np.diff(times) > _GAP * spacing(times))
        gaps += zip(times[long] + spacing(times), times[long + 1], strict=True)
    begins, ends = np.array(sorted(gaps)).T
    return list(zip(np.maximum.accumulate(ends)[:-1] + _SETTLING * model.horizon, begins[1:], strict=True))


def _binned(signal: Signal, series: Series, first: float, interval: float, count: int) -> Array:
    """The mean of the readings nearest to each sample, and their mean lateness."""
    inside = slice(*np.searchsorted(series[0], [first - 0.49 * interval, first + (count - 0.51) * interval]))
    position, values = (series[0][inside] - first) / interval, series[1][inside]
    nearest = np.floor(position + 0.501).astype(int)
    if signal.angle:
        base = values[np.searchsorted(nearest, nearest)]
        values = base + wrapped(values - base)
    with np.errstate(invalid="ignore"):
        sums = [np.bincount(nearest, weights, count) for weights in (values, position - nearest)]
        return np.array(sums) / np.bincount(nearest, minlength=count)


def _joined(series: Sequence[Series], origins: Array) -> Command:
    times = np.concatenate([origin + times for origin, (times, _) in zip(origins, series, strict=True)])
    return Command.of(times, np.concatenate([values for _, values in series]))
