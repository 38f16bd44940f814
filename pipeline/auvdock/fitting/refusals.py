"""Refuses a fit that would be confident and wrong, and looks for the cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.fitting.commands import Command
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.manoeuvres import Rehearsal
from auvdock.fitting.statistics import inliers
from auvdock.fitting.trials import MAPPING_ADVICE
from auvdock.fitting.windows import PARTS, Windows
from auvdock.project.fit_summary import ReadingError

_MOST_UNPREDICTED, _MOST_DOUBT, _RUNAWAY = 0.6, 0.15, 10  # shares of the motion
_SAMPLED, _NUDGE = 32, 0.01  # windows in which a command is raised, and by what share of its range
_MOST_NAMED = 3
_DELAYS = (-0.1, 0.2)  # of the horizon
_SHIFTS, _STANDS_OUT = 24, 2.0  # horizons that are searched either way, and how far the best must beat the others


def require_predictive(estimator: Estimator, errors: Sequence[ReadingError]) -> None:
    model, windows = estimator.predictor.model, estimator.windows
    values = estimator.values(estimator.point)[estimator.entries[:, 0]]
    delay = next((value for u, value in zip(model.unknowns, values, strict=True) if u.kind == "delay"), 0)
    in_step = _DELAYS[0] <= delay / model.horizon <= _DELAYS[1]
    poor = [one for one in errors if one.name not in model.minor and (one.unpredicted or 0) > _MOST_UNPREDICTED]
    poor.sort(key=lambda one: -(one.unpredicted or 0))
    if in_step and not poor:
        return
    if (shift := _shift(windows, model.horizon)) is not None or not poor:
        seconds = delay if shift is None else shift
        raise BadInput(
            f"the commands are out of step with the readings: the motion comes about {abs(seconds):.2g} s"
            f" {'after' if seconds > 0 else 'before'} its command, which no actuator explains; put both on one clock"
        )
    shares = ", ".join(f"{one.unpredicted:.0%} of {one.name}" for one in poor[:_MOST_NAMED])
    raise BadInput(
        f"no model of this form predicts the log: held out, its errors are {shares}, as shares of their motion. Check"
        " the columns, units and signs of those and of the commands, that all are on one clock, and that nothing else,"
        f" such as waves or a tether, moved the plant; if a column is wrong, {MAPPING_ADVICE}"
    )


def require_same_signs(estimator: Estimator) -> None:
    """A command whose effect is the opposite of the project's is logged wrongly, or would be sent wrongly."""
    predictor = estimator.predictor
    sample = np.linspace(0, len(estimator.windows) - 1, _SAMPLED).astype(int)
    windows, states = estimator.windows[sample], estimator.states[:, sample]
    soon = slice(windows.samples // PARTS + 1)
    for at, actuator in enumerate(predictor.model.task.commands):
        commands, effects = list(windows.commands), []
        commands[at] = Command(commands[at].times, commands[at].values + _NUDGE * (actuator.high - actuator.low))
        for point in (0 * estimator.point, estimator.point):
            values = estimator.values(point)[estimator.entries[:, sample]]
            usual, nudged = (
                predictor.predict(flown, values, states).readings[soon]
                for flown in (windows, replace(windows, commands=tuple(commands)))
            )
            effects.append((nudged - usual) / estimator.noise[:, None])
        if np.median(np.nansum(effects[0] * effects[1], axis=(0, 1))) < 0:
            name, meaning = actuator.name, f" ({actuator.meaning})" if actuator.meaning else ""
            raise BadInput(
                f"{name} has the opposite sign in the log to that in the project{meaning}. Give --map {name}=-{name},"
                " and negate the controller's command likewise; or reverse the coefficients that it acts through"
            )


def require_informative(estimator: Estimator, rehearsal: Rehearsal, covariance: Array) -> None:
    commands = estimator.predictor.model.task.commands
    doubts = rehearsal.doubt(covariance)[: len(commands)]
    if not doubts[worst := int(np.argmax(doubts))] <= _RUNAWAY:
        raise BadInput(
            f"the model that suits the log best runs away under steps of {commands[worst].name}. Check the signs and"
            f" units of the readings, and if one is wrong, {MAPPING_ADVICE}; or add a trial of such steps"
        )
    if doubts[worst] > _MOST_DOUBT:
        raise BadInput(
            f"the log does not show what {commands[worst].name} does: the response to it is uncertain by"
            f" {doubts[worst]:.0%}. Add a trial: {rehearsal.manoeuvres[worst].text(estimator.predictor.model)}"
        )


def _shift(windows: Windows, horizon: float) -> float | None:
    """The seconds by which the readings' changes follow the commands', if they clearly do and it is no mere delay."""
    stride = max(1, round(horizon / 12 / windows.interval))
    series = np.moveaxis(windows.readings, 1, 0).transpose(0, 2, 1).reshape(windows.readings.shape[1], -1)
    times, signals = windows.times.T.ravel(), []
    for values in series:
        known = np.isfinite(values)
        filled = np.interp(times, times[known], values[known])[::stride] if known.any() else 0 * times[::stride]
        bends = np.diff(filled, 2)
        signals.append(np.where(inliers(bends), bends, np.sign(bends) * np.abs(bends[inliers(bends)]).max()))
    bends, times, step = np.array(signals), times[::stride][1:-1], stride * windows.interval
    bends /= np.linalg.norm(bends, axis=1, keepdims=True) + 1e-300
    shifts = np.arange(-_SHIFTS * horizon, _SHIFTS * horizon, step / 2)
    scores = np.zeros(len(shifts))
    for at, shift in enumerate(shifts):
        for command in windows.commands:
            steps = command.at(times - shift + step / 2) - command.at(times - shift - step / 2)
            scores[at] += ((bends @ steps) ** 2).sum() / (steps @ steps + 1e-300)
    best = float(shifts[scores.argmax()])
    clear = scores.max() > _STANDS_OUT * scores[np.abs(shifts - best) > horizon].max()
    return best if clear and not _DELAYS[0] <= best / horizon <= _DELAYS[1] else None
