"""Angles and their rates for which a log states no unit. They are radians, unless the log shows otherwise."""

import numpy as np

from auvdock.assess.logs.columns import Columns
from auvdock.assess.logs.stated import Stated
from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import Signal

_IN_DEGREES = {"rad": "deg", "rad/s": "deg/s"}


def settle_angles(
    columns: Columns, values: Array, stated: dict[int, Stated], title_line: int | None
) -> tuple[list[str], list[str]]:
    """Changes `values` in place, and returns notes and doubts. A title on `title_line` speaks of degrees."""
    logged = zip((*columns.obs, *columns.cmd), values.T, strict=True)
    angles = [(one.signal, stated.get(one.at), row) for one, row in logged if one and one.signal.unit in _IN_DEGREES]
    other = next((signal.name for signal, unit, _ in angles if unit and _is_degrees(unit)), None)
    notes, doubts = [], []
    for signal, unit, series in angles:
        if unit:
            continue
        degrees, finite = _IN_DEGREES[signal.unit], series[np.isfinite(series)]
        outside = _outside(signal, finite)
        fit_as_degrees = 2 * outside > len(finite) and not _outside(signal, np.radians(finite))
        if other and fit_as_degrees:
            series[:] = np.radians(series)
            notes.append(f"{signal.name} is read in {degrees}: {other} is in degrees, and only so is it in its range")
        elif title_line or (other and outside):
            sign = f"line {title_line} speaks of degrees" if title_line else f"{other} is in degrees"
            labels = f"'{signal.name} [{degrees}]' or '{signal.name} [{signal.unit}]'"
            raise BadInput(f"{sign}, and {signal.name} states no unit; call it {labels}")
        elif other:
            notes.append(f"{signal.name} states no unit and is read in {signal.unit}, though {other} is in degrees")
        elif fit_as_degrees:
            label = f"{signal.name} [{degrees}]"
            doubts.append(f"most of {signal.name} is outside its range; if it is in degrees, call it {label!r}")
    return notes, doubts


def _is_degrees(unit: Stated) -> bool:
    return bool(np.isclose(unit.conversion.scale, np.radians(1)))


def _outside(signal: Signal, values: Array) -> int:
    if signal.angle and np.isfinite(signal.low):
        values = signal.low + (values - signal.low) % (2 * np.pi)
    return int(np.count_nonzero((values < signal.low) | (values > signal.high)))
