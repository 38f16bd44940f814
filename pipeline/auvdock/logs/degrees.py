"""Angles and their rates for which a log states no unit. They are radians, unless the log shows otherwise."""

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import Signal
from auvdock.logs.columns import Columns
from auvdock.logs.log import Log
from auvdock.logs.mapping import Source
from auvdock.logs.stated import Stated

_IN_DEGREES = {"rad": "deg", "rad/s": "deg/s"}
_DOUBTED_SHARE, _WILD_SHARE = 0.25, 0.05  # of the readings, outside the range as radians, and as degrees
_FASTEST_TURN = 3.0  # rad/s, that a vehicle keeps up for a quarter of its time
_SHAFT = 20.0  # rad/s; a rate with a higher limit is a shaft's, which people log in rpm and never in degrees
_FAR_OUTSIDE = 2.0  # times its range


def settle_angles(
    columns: Columns, log: Log, stated: dict[str, Stated], title_line: int | None
) -> tuple[list[str], list[str]]:
    """Changes the log's values in place, and returns notes and doubts. A title on `title_line` speaks of degrees."""
    logged = ((column.signal, row) for column, row in zip(columns.signals, log.values.T, strict=True) if column)
    angles = [(signal, stated.get(signal.name), row) for signal, row in logged if signal.unit in _IN_DEGREES]
    other = next((signal.name for signal, unit, _ in angles if unit and _is_degrees(unit)), None)
    sources = {column.signal.name: _as_typed(column.source) for column in columns.used}
    notes, doubts = [], []
    for signal, unit, series in angles:
        if unit:
            continue
        degrees, finite = _IN_DEGREES[signal.unit], series[np.isfinite(series)]
        if signal.unit == "rad/s" and _SHAFT < signal.high < np.inf:
            if (share := _outside(signal, finite / _FAR_OUTSIDE) / max(len(finite), 1)) > _DOUBTED_SHARE:
                doubts.append(_doubt(signal, f"is far outside its range in {share:.0%} of rows", "rpm", sources))
            continue
        outside, as_degrees = _outside(signal, finite), _outside(signal, np.radians(finite))
        spins = _spins(signal, series, log.times)
        fit_as_degrees = spins or (2 * outside > len(finite) and not as_degrees)
        if other and fit_as_degrees:
            series[:] = np.radians(series)
            notes.append(f"{signal.name} is read in {degrees}: {other} is in degrees, and only so is it in its range")
        elif title_line or (other and outside):
            sign = f"line {title_line} speaks of degrees" if title_line else f"{other} is in degrees"
            labels = f"'{signal.name} [{degrees}]' or '{signal.name} [{signal.unit}]'"
            raise BadInput(f"{sign}, and {signal.name} states no unit; call it {labels}")
        elif other:
            notes.append(f"{signal.name} states no unit and is read in {signal.unit}, though {other} is in degrees")
        elif spins or (outside > _DOUBTED_SHARE * len(finite) and as_degrees < _WILD_SHARE * len(finite)):
            sign = "goes far beyond a turn" if spins else f"is outside its range in {outside / len(finite):.0%} of rows"
            doubts.append(_doubt(signal, sign, degrees, sources))
    return notes, doubts


def _doubt(signal: Signal, sign: str, likely: str, sources: dict[str, str]) -> str:
    name = signal.name
    return (
        f"{name} states no unit, and as {signal.unit} it {sign}; if it is in {likely}, call it '{name} [{likely}]' "
        f"or add --map '{name}={sources[name]}[{likely}]'"
    )


def _is_degrees(unit: Stated) -> bool:
    return bool(np.isclose(unit.conversion.scale, np.radians(1)))


def _as_typed(source: Source) -> str:
    return "-" * (source.scale < 0) + source.column + " " * bool(source.column)


def _spins(signal: Signal, series: Array, times: Array | None) -> bool:
    """No heading is outside its range. But in radians, one passes a whole turn only by turning, at a vehicle's pace."""
    there = np.isfinite(series)
    sizes, steps = np.abs(series[there]), np.abs(np.diff(series[there]))
    if not signal.angle or signal.high - signal.low < 6 or not there.any() or not 7 < np.quantile(sizes, 0.9) <= 360:
        return False
    too_fast = times is not None and 4 * np.sum(steps > _FASTEST_TURN * np.diff(times[there])) > len(steps)
    return bool(sizes[0] > 7 or (steps > 300).any() or too_fast)


def _outside(signal: Signal, values: Array) -> int:
    if signal.angle and np.isfinite(signal.low):
        values = signal.low + (values - signal.low) % (2 * np.pi)
    return int(np.count_nonzero((values < signal.low) | (values > signal.high)))
