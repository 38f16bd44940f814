"""Named, physical numbers: what each index of a vector means."""

import math
from collections.abc import Iterable
from typing import Self

import casadi as ca
import numpy as np
from pydantic import Field, model_validator

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.record import Array, Record, round_to_single


class Signal(Record):
    """One index of a state or an observation. `meaning` gives the frame; `low` and `high` the designed range.

    An `angle` is in radians, and means the same a whole turn on.
    """

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    meaning: str = ""
    angle: bool = False

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if not self.low < self.high:
            raise BadInput(f"the limits of {self.name} are the wrong way round: {self.low:g} to {self.high:g}")
        return self


class Actuator(Signal):
    """One index of a command. `slew` limits its change a second; `lag` is the time constant of its response."""

    slew: float = Field(default=math.inf, gt=0)
    lag: float = Field(default=0.0, ge=0, allow_inf_nan=False)

    @property
    def single_limits(self) -> tuple[float, float]:
        return round_to_single(self.low, math.inf), round_to_single(self.high, -math.inf)


class Parameter(Record):
    name: str
    value: float = Field(allow_inf_nan=False)
    unit: str = ""
    meaning: str = ""


def names(items: Iterable[Signal | Parameter]) -> list[str]:
    return [item.name for item in items]


def ranges(signals: Iterable[Signal]) -> tuple[Array, Array]:
    low, high = np.array([(signal.low, signal.high) for signal in signals]).T
    return low, high


def by_name(items: Iterable[Signal | Parameter], vector: Symbol) -> dict[str, Symbol]:
    """The entries of a CasADi vector, under the names of `items`."""
    return dict(zip(names(items), ca.vertsplit(vector), strict=False))


def require_distinct(what: str, items: Iterable[Signal | Parameter]) -> None:
    listed = names(items)
    if repeated := [name for name in listed if listed.count(name) > 1]:
        raise BadInput(f"two {what} are called {repeated[0]!r}")
