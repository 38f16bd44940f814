"""A parameter that firmware may change at run time, and the values that it may be given."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from auvdock.core.errors import BadInput, misspelt, unknown
from auvdock.core.record import Array, Record
from auvdock.core.rounding import significant

_LARGEST = float(np.finfo(np.float32).max)


class Tunable(Record):
    """`value` is the design's. The range includes both ends, and is compared in single precision, as the C does."""

    value: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat
    unit: str = ""
    meaning: str = ""

    @classmethod
    def between(cls, value: float, one_end: float, other_end: float, unit: str = "", meaning: str = "") -> Self:
        """With the ends to three figures, or further out if the value is."""
        ends = value, *(significant(end, 3) for end in (one_end, other_end))
        return cls.parse({"value": value, "low": min(ends), "high": max(ends), "unit": unit, "meaning": meaning})

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if max(-self.low, self.high) > _LARGEST:
            raise BadInput("the range of a parameter must be within single precision")
        if not (self.low <= self.value <= self.high and np.float32(self.low) < np.float32(self.high)):
            raise BadInput(f"a parameter needs a range that holds its value, {self.value:g}, not {self.span}")
        return self

    @property
    def span(self) -> str:
        return f"{shortest(self.low)} to {shortest(self.high)}"

    def allows(self, values: Array | float) -> Array:
        with np.errstate(over="ignore"):
            single = np.asarray(values, np.float32)
        return np.asarray((np.float32(self.low) <= single) & (single <= np.float32(self.high)))


def shortest(value: float) -> str:
    """The fewest figures that give the same number in single precision."""
    return str(np.float32(value)).removesuffix(".0")


def checked_values(owner: str, tunables: Mapping[str, Tunable], given: Mapping[str, float]) -> dict[str, float]:
    """Refuses what the C's setter would, and says why."""
    if given and not tunables:
        raise BadInput(f"{owner} has no tunable parameters; if it is from an earlier auvdock, train it again")
    for name, value in given.items():
        if name not in tunables:
            raise _unknown(str(name), tunables)
        if isinstance(value, bool) or not isinstance(value, Real):
            raise BadInput(f"the parameter {name} must be a number, not {value!r}")
        if abs(value) > _LARGEST or math.isnan(value) or not tunables[name].allows(value):
            allowed = f"{tunables[name].span} {tunables[name].unit}".strip()
            raise BadInput(f"the parameter {name} must be from {allowed}, not {value}")
    return {name: float(value) for name, value in given.items()}


def _unknown(name: str, tunables: Mapping[str, Tunable]) -> BadInput:
    """Its group may be missing or wrong, as in `tries` or `gains.kp_pitch`."""
    by_ending = {known.rpartition(".")[2]: known for known in tunables}
    if ending := misspelt(name.rpartition(".")[2], by_ending):
        return BadInput(f"unknown parameter {name!r}; did you mean {by_ending[ending]!r}?")
    return unknown("parameter", name, tunables)
