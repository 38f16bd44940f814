"""Trials that could still be run. Each is flown in the fitted model, to see what its log would tell."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.fitting.commands import Command
from auvdock.fitting.estimator import Estimator
from auvdock.fitting.model import Model
from auvdock.fitting.windows import Windows

_WINDOWS, _REPEATS = 4, 15  # flown of each, and how many times that its advice assumes: five minutes for a vehicle
_QUICK, _SLOW, _ASTERN = 0.2, 1.0, 0.4  # horizons that a step lasts


@dataclass(frozen=True)
class Manoeuvre:
    """One command goes to and fro between two `levels`, for these `seconds` each."""

    stepped: int
    levels: tuple[float, float]
    seconds: tuple[float, float]
    held: tuple[float, ...]  # the other commands
    speed: str = ""  # in words

    def values(self, times: Array) -> Array:
        """One row a command."""
        values = np.outer(self.held, np.ones(len(times)))
        values[self.stepped] = np.where((times + 1e-9) % sum(self.seconds) < self.seconds[0], *self.levels)
        return values

    def text(self, model: Model) -> str:
        steps = [f"{level:.3g} for {seconds:.2g} s" for level, seconds in zip(self.levels, self.seconds, strict=True)]
        return f"step {model.task.commands[self.stepped].name} to {' and to '.join(steps)}, in turn{self.speed}"


def manoeuvres(model: Model) -> list[Manoeuvre]:
    """The first are one for each command, in order."""
    task, slow, quick = model.task, (_SLOW * model.horizon,) * 2, (_QUICK * model.horizon,) * 2
    steps = [
        Manoeuvre(at, (command.high, command.low), seconds, task.handover)
        for seconds in (slow, quick)
        for at, command in enumerate(task.commands)
    ]
    if not model.finned:
        return steps
    # Fins cannot steer astern, so the motor only pulses that way.
    motor, rest, others = task.commands[0], task.safe[0], task.handover[1:]
    fins = [step for step in steps if step.stepped]
    speeds = {motor.high: ", at full ahead", rest + (task.handover[0] - rest) / 3: ", at slow ahead"}
    return [
        Manoeuvre(0, (motor.high, rest), slow, task.handover),
        *fins,
        Manoeuvre(0, (motor.high, motor.low), (slow[0], _ASTERN * model.horizon), task.handover),
        Manoeuvre(0, (motor.high, rest), (quick[0], _WINDOWS * model.horizon), task.handover),
        *(replace(fin, held=(ahead, *others), speed=speed) for ahead, speed in speeds.items() for fin in fins),
    ]


@dataclass(frozen=True)
class Rehearsal:
    manoeuvres: list[Manoeuvre]
    information: Array  # that each would add
    motion: Array  # in each: the sum of the readings' squared changes, over their noise

    @classmethod
    def of(cls, fitted: Estimator) -> Self:
        predictor, logged = fitted.predictor, fitted.windows
        planned, span = manoeuvres(predictor.model), logged.samples * logged.interval
        times = np.arange(0, _WINDOWS * span, logged.interval)
        origins = 2 * _WINDOWS * span * np.arange(len(planned))
        values = np.hstack([manoeuvre.values(times) for manoeuvre in planned])
        commands = tuple(Command.of(np.add.outer(origins, times).ravel(), row) for row in values)
        starts = np.add.outer(origins, span * np.arange(_WINDOWS)).ravel()
        blank = np.zeros((*logged.readings.shape[:2], len(starts)))
        windows = Windows(commands, logged.interval, logged.origins, np.zeros(len(starts), int), starts, blank, blank)
        unknowns = np.repeat(fitted.values(fitted.point)[fitted.entries[:, :1]], len(planned), axis=1)
        readings, states = blank.copy(), np.empty((len(predictor.start), len(starts)))
        ends = np.outer(predictor.start, np.ones(len(planned)))
        for at in range(_WINDOWS):
            states[:, at::_WINDOWS] = ends
            readings[..., at::_WINDOWS], ends = predictor.predict(windows[at::_WINDOWS], unknowns, ends)
        low, high = ranges(predictor.model.readings)
        within = ((low[:, None] <= readings) & (readings <= high[:, None])) | predictor.angles[:, None]
        readings = np.where(within.all(axis=1, keepdims=True), readings, np.nan)
        flown = Estimator(predictor, replace(windows, readings=readings), fitted.point, np.nan_to_num(states))
        flown.noise, flown.blocks = fitted.noise, np.arange(len(starts)) // _WINDOWS
        changes = np.diff(readings, axis=0).cumsum(axis=0) / fitted.noise[:, None]
        motion = np.nansum(changes**2, axis=(0, 1)).reshape(-1, _WINDOWS).sum(axis=1)
        return cls(planned, flown.linearise().grams[:, 1:, 1:], motion)

    def doubt(self, covariance: Array) -> Array:
        """For each manoeuvre, the uncertainty of its predicted motion, as a share of that motion."""
        return np.sqrt(np.einsum("mij,ij->m", self.information, covariance) / np.maximum(self.motion, 1e-12))

    def best(self, information: Array) -> tuple[list[Manoeuvre], Array]:
        """For each unknown, the manoeuvre that would tell most of it, and its standard deviation after that."""
        variances = np.diagonal(np.linalg.inv(information + _REPEATS * self.information), axis1=1, axis2=2)
        return [self.manoeuvres[at] for at in variances.argmin(axis=0)], np.sqrt(variances.min(axis=0))
