"""The model's predictions of many windows at once, in compiled C, and their slopes by finite differences."""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, wrapped
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.fitting.model import Model
from auvdock.fitting.windows import Windows
from auvdock.simulation.batched import Batched
from auvdock.simulation.reduced import states_behind

_CASES = 800  # in one call, so that they stay in the cache
_NUDGE = 1e-6  # of an unknown's prior, or of a state's scale
_RK4 = ((1 / 2, 1 / 6), (1 / 2, 1 / 3), (1, 1 / 3), (0, 1 / 6))  # where the next slope is taken; this one's weight


class Prediction(NamedTuple):
    readings: Array  # by sample, reading and window
    ends: Array  # the state at the end of each window


class Predictor:
    """`values` have one row an unknown, and `states` one row a state that a reading depends on. Columns are windows."""

    def __init__(self, model: Model) -> None:
        self.substeps, plant = 1, model.task.plant
        (x, u, param), t = plant.symbols(), ca.SX.sym("t")
        moving = states_behind(plant, x, model.measure.function(x, param, t))
        self.start = np.array(model.task.start)[moving]
        half_ranges = np.array([(plant.states[at].high - plant.states[at].low) / 2 for at in moving])
        self.scales = np.where(np.isfinite(half_ranges), half_ranges, np.maximum(np.abs(self.start), 1))
        self.angles = np.array([signal.angle for signal in model.readings])

        # One stage of RK4 compiles in a quarter of the time of a whole step.
        base, total, weights = (ca.SX.sym("base", len(moving)), ca.SX.sym("total", len(moving)), ca.SX.sym("w", 2))
        probe, whole = x[moving], ca.SX(ca.DM(model.task.start))
        whole[moving] = probe
        slope = plant.rates.function(whole, u, param)[moving]
        inputs = {"base": base, "probe": probe, "total": total, "u": u, "param": param, "t": t, "weights": weights}
        outputs = {"next": base + weights[0] * slope, "sum": total + weights[1] * slope}
        self._stage = Batched(Formula.trace(inputs, outputs | {"reading": model.measure.function(whole, param, t)}))
        self.adopt(model)

    def adopt(self, model: Model) -> None:
        """A model with the same equations and readings, whose unknowns may differ."""
        self.model, self.priors = model, np.array([unknown.prior for unknown in model.unknowns])
        rows = {name: at for at, name in enumerate(names(model.task.plant.parameters))}
        self._timing = [at for at, unknown in enumerate(model.unknowns) if unknown.kind in ("lag", "delay")]
        self._fitted = [at for at in range(len(model.unknowns)) if at not in self._timing]
        self._rows = [rows[model.unknowns[at].name] for at in self._fitted]

    def predict(self, windows: Windows, values: Array, states: Array) -> Prediction:
        """The lags and the delay are those of the first window."""
        inputs = self._inputs(windows, values[:, 0])
        parts = [
            self._fly(windows[part], values[:, None, part], states[:, None, part], inputs[:, :, None, part])
            for part in _chunks(len(windows), _CASES)
        ]
        return Prediction(*(np.concatenate(arrays, axis=-1)[..., 0, :] for arrays in zip(*parts, strict=True)))

    def errors(self, windows: Windows, predicted: Array) -> Array:
        errors = predicted - windows.readings
        errors[:, self.angles] = wrapped(errors[:, self.angles])
        return errors

    def slopes(self, windows: Windows, values: Array, states: Array) -> Iterator[tuple[slice, Array, Array]]:
        """For a few windows at a time: the prediction, and by sample, reading, variable and window its slopes.

        The variables are the unknowns over their priors, and then the first states over their scales.
        """
        count = len(values)
        nudges = _NUDGE * np.diag(np.append(self.priors, self.scales))
        nudges = np.hstack([np.zeros((len(nudges), 1)), nudges])[:, :, None]
        inputs = {at + 1: self._inputs(windows, values[:, 0] + nudges[:count, at + 1, 0]) for at in [-1, *self._timing]}
        for part in _chunks(len(windows), max(1, _CASES // len(nudges))):
            given = np.repeat(inputs[0][:, :, None, part], len(nudges) + 1, axis=2)
            for column, changed in inputs.items():
                given[:, :, column] = changed[..., part]
            nudged = values[:, None, part] + nudges[:count], states[:, None, part] + nudges[count:]
            predicted = self._fly(windows[part], *nudged, given).readings
            yield part, predicted[:, :, 0], (predicted[:, :, 1:] - predicted[:, :, :1]) / _NUDGE

    def _inputs(self, windows: Windows, values: Array) -> Array:
        """By substep, actuator and window."""
        lags = {command.name: command.lag for command in self.model.task.commands}
        edges = (
            windows.starts + windows.interval / self.substeps * np.arange(windows.samples * self.substeps + 1)[:, None]
        )
        for at in self._timing:
            lags |= dict.fromkeys(self.model.unknowns[at].actuators, values[at])
            edges = edges - values[at] * (self.model.unknowns[at].kind == "delay")
        pairs = zip(windows.commands, lags.values(), strict=True)
        return np.stack([command.means(edges, lag) for command, lag in pairs], axis=1)

    def _fly(self, windows: Windows, values: Array, states: Array, inputs: Array) -> Prediction:
        """Each argument has an axis of variants before that of the windows, and so has the result."""
        shape, cases = states.shape[1:], states[0].size
        param = np.repeat(self.model.task.plant.nominal[:, None], cases, axis=1)
        param[self._rows] = values[self._fitted].reshape(-1, cases)
        base, probe, total = (np.array(states.reshape(-1, cases), order="C") for _ in range(3))
        u, t, reading = (np.empty((size, cases)) for size in (inputs.shape[1], 1, len(self.angles)))
        weights = [np.outer(pair, np.full(cases, windows.interval / self.substeps)) for pair in _RK4]
        stages = [self._stage.bind(base, probe, total, u, param, t, w, probe, total, reading) for w in weights]
        predicted, times = np.empty((windows.samples, len(reading), *shape)), windows.times
        for substep, acting in enumerate(inputs):
            sample, within = divmod(substep, self.substeps)
            u.reshape(-1, *shape)[:] = acting
            t.reshape(shape)[:] = times[sample] - windows.origins[windows.logs]
            stages[0]()
            if not within:
                predicted[sample] = reading.reshape(-1, *shape)
            for stage in stages[1:]:
                stage()
            base[:] = probe[:] = total
        if windows.lateness.any():
            predicted[:, self.angles] = np.unwrap(predicted[:, self.angles], axis=0)
            predicted += np.gradient(predicted, axis=0) * windows.lateness[:, :, None]
        return Prediction(predicted, base.reshape(-1, *shape))


def _chunks(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]
