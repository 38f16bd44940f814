"""Reading the logs, and refusing at once those that no fit could use."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.signal import Actuator, Signal, names
from auvdock.fitting.model import Model
from auvdock.fitting.windows import Trial, Windows, spacing
from auvdock.logs import LogMapping, read_log
from auvdock.logs.steps import Series
from auvdock.problems.marine.propeller import SPEED, TORQUE

MAPPING_ADVICE = "correct it with --map or the project's [log] table"
_FEWEST_READINGS, _LEAST_HORIZONS = 20, 12
_BEYOND = 2.5  # times its limits, at which a command is in another unit
_LEAST_EXCITATION = 0.02  # a command's standard deviation, over its range


def read_trials(model: Model, paths: Sequence[Path], mapping: LogMapping) -> tuple[Model, list[Trial], list[str]]:
    """The model with the readings that the logs have, the logs, and notes on how they were read."""
    commands = model.task.commands
    readings = [signal for signal in model.readings if signal.name not in names(commands)]
    trials, notes = [], []
    for path in paths:
        try:
            log = read_log(path, commands, readings, mapping)
        except BadInput as error:
            raise _other_motor(path, commands[0], mapping) or error from None
        if log.doubts:
            raise BadInput(f"{path}: {log.doubts[0]}")
        if log.times is None:
            raise BadInput(f"{path} has no column of time, which a fit needs; name one with --map time=COLUMN")
        series = {command.name: _one_at_a_time(log.readings(command.name)) for command in commands}
        for command in commands:
            _require_within_limits(path, command, series[command.name])
        for signal in readings:
            logged = _one_at_a_time(log.readings(signal.name))
            if len((fresh := _fresh(logged))[0]) >= _FEWEST_READINGS:
                series[signal.name] = fresh
            elif len(logged[0]):
                notes.append(f"{path}: {signal.name} is left out, since it has only {len(fresh[0])} different readings")
        _require_readings(path, model, readings, series, len(log.times))
        start = min(times[0] for times, _ in series.values())
        trials.append(Trial(str(path), {name: (times - start, values) for name, (times, values) in series.items()}))
        notes += [f"{path}: {note}" for note in log.notes]
    found = {name for trial in trials for name in trial.series} - {*names(commands)}
    return model.reading(sorted(found)), trials, notes


def require_enough(model: Model, windows: Windows) -> None:
    if windows.seconds < (least := _LEAST_HORIZONS * model.horizon) - model.horizon / 2:
        raise BadInput(
            f"the log is too short: {windows.seconds:.3g} s of it has readings and every command, and a fit needs"
            f" {least:.3g} s at the least; {10 * least:.3g} s is better"
        )
    for actuator, command in zip(model.task.commands, windows.commands, strict=True):
        values = command.at(windows.times)
        if values.std() < _LEAST_EXCITATION * (actuator.high - actuator.low):
            raise BadInput(
                f"{actuator.name} hardly moves in the log, from {values.min():.3g} to {values.max():.3g} within limits"
                f" of {_limits(actuator)}, so its effect cannot be seen; run a trial that steps it over most of that"
                f" range every {model.horizon:.2g} s or so, or if the log has another unit, {MAPPING_ADVICE}"
            )


def _other_motor(path: Path, motor: Actuator, mapping: LogMapping) -> BadInput | None:
    """A project starts with the paper's motor, which takes a torque. Mapping a speed to that would fit nonsense."""
    if motor.name == TORQUE:
        with suppress(BadInput):
            if np.isnan(read_log(path, [Signal(name=SPEED, unit="rad/s")], [motor], mapping)[TORQUE]).all():
                return BadInput(
                    f"{path} commands the propeller's speed, {SPEED}, and the project's motor takes a torque; under"
                    ' [motor], set command = "speed", and low and high to its limits in rad/s'
                )
    return None


def _require_within_limits(path: Path, command: Actuator, series: Series) -> None:
    if not len(values := series[1]):
        raise BadInput(f"{path} has no value of the command {command.name}")
    middle, reach = (command.high + command.low) / 2, (command.high - command.low) / 2
    if np.quantile(np.abs(values - middle), 0.95) > _BEYOND * reach:
        raise BadInput(
            f"{path}: {command.name} goes from {values.min():.4g} to {values.max():.4g}, far beyond its limits of"
            f" {_limits(command)}; if the log has another unit, {MAPPING_ADVICE}, and if not, correct the limits"
        )


def _require_readings(path: Path, model: Model, wanted: Sequence[Signal], series: dict[str, Series], rows: int) -> None:
    if not (clocks := [series[name][0] for name in names(wanted) if name in series]):
        if rows < 2 * _FEWEST_READINGS:
            raise BadInput(f"{path} is too short, with {rows} rows; a fit needs {_LEAST_HORIZONS * model.horizon:g} s")
        raise BadInput(f"{path} has no reading that changes; a fit needs some of: {', '.join(names(wanted))}")
    if (fastest := min(map(spacing, clocks))) > model.horizon / 4:
        raise BadInput(
            f"{path} has readings {fastest:.3g} s apart, and a fit needs them {model.horizon / 4:.3g} s apart at most;"
            f" if its times are not in seconds, {MAPPING_ADVICE}"
        )


def _one_at_a_time(series: Series) -> Series:
    last = np.diff(series[0], append=np.inf) > 0
    return series[0][last], series[1][last]


def _fresh(series: Series) -> Series:
    """A reading that only repeats the one before is a slow or a stuck sensor's, held by the logger."""
    new = np.diff(series[1], prepend=np.nan) != 0
    return series[0][new], series[1][new]


def _limits(command: Actuator) -> str:
    return f"{command.low:.4g} to {command.high:.4g} {command.unit}".rstrip()
