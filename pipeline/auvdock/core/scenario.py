"""What varies from one run to the next. The controller is told none of it."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from auvdock.core.record import Record, as_list

MOST_PERIODS_LATE = 50  # of a command or a reading
MOST_FAULTS = 20


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"the range {list(span)} is the wrong way round")
    return span


Span = Annotated[
    tuple[FiniteFloat, FiniteFloat],
    BeforeValidator(lambda value: (value, value) if isinstance(value, int | float) else value),
    AfterValidator(_ordered),
]
NonNegative = Annotated[FiniteFloat, Field(ge=0)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


def either_way(size: float) -> tuple[float, float]:
    return -size, size


class Fault(Record):
    """Strikes some readings together: once `at` a time, once `when` the truth says, or by `chance` in each period."""

    kind: Literal["outlier", "freeze", "dropout", "zero"]
    observations: Names = ()  # readings or sensors; all, if none is named
    at: Span | None = None  # seconds after hand-over
    when: dict[str, Span] = {}  # the first time that these true observations are all within their ranges
    chance: float = Field(default=0.0, ge=0, lt=1)
    lasts: Span = (0.0, 0.0)  # seconds, and one period at least
    size: Span | None = None  # what an outlier adds, drawn for each reading

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.at is None and not self.when and "chance" not in self.model_fields_set:
            raise ValueError("a fault needs `at`, a time in seconds, or a `chance` in each period, or `when`")
        if (self.kind == "outlier") != (self.size is not None):
            raise ValueError("an outlier needs a `size`, and no other fault has one")
        if min(*self.lasts, *(self.at or ())) < 0:
            raise ValueError("`at` and `lasts` cannot be negative")
        return self


class Polar(Record):
    """A vector that is drawn by length and direction, and added to two states of the start, or to two parameters."""

    of: tuple[str, str]
    length: Span
    direction: Span = (-math.pi, math.pi)  # from the first of them towards the second


class Scenario(Record):
    """Ranges are uniform and drawn once a run; a single number is a range of no width."""

    start: dict[str, Span] = {}  # states, in place of the task's start
    scale: dict[str, Span] = {}  # factors on parameters
    offset: dict[str, Span] = {}  # added to parameters: a current, buoyancy, the dock's motion
    polar: dict[str, Polar] = {}  # under names of your choice: a start on any bearing, a current from any side
    delay: int = Field(default=0, ge=0, le=MOST_PERIODS_LATE)  # periods before a command takes effect
    lag: dict[str, NonNegative] = {}  # time constants of actuators, in place of their own

    # The sensors, by observation. They change the readings, and never the truth on which a run is judged.
    noise: dict[str, NonNegative] = {}  # standard deviation of white Gaussian noise
    bias: dict[str, Span] = {}
    rate: dict[str, Annotated[FiniteFloat, Field(gt=0)]] = {}  # samples a second, in place of one each period
    between: dict[str, Literal["held", "nan"]] = {}  # the reading between samples; held unless it says otherwise
    latency: dict[str, NonNegative] = {}  # seconds, rounded up to whole periods
    dropout: float = Field(default=0.0, ge=0, lt=1)  # chance that all of a period's readings are lost
    faults: dict[str, Fault] = Field(default={}, max_length=MOST_FAULTS)  # under names of your choice
    exact_sensors: bool = False  # the task's own sensors keep their rates and latencies, but make no error
    sensor_noise: NonNegative = 1.0  # a factor on their noise, which the controller is not told

    @model_validator(mode="after")
    def _check(self) -> Self:
        if flipped := [name for name, (low, _) in self.scale.items() if low < 0]:
            raise ValueError(f"a negative factor would flip the sign of {flipped[0]}; 20% either way is [0.8, 1.2]")
        if unsampled := [name for name in self.between if name not in self.rate]:
            raise ValueError(f"`between` names {unsampled[0]}, which has no `rate`")
        return self

    def as_monitored(self) -> Self:
        """Roughly what a law gets of it: the monitor sets faults aside and bridges gaps, but passes on the rest."""
        return self.but(rate={}, between={}, dropout=0, faults={})

    @property
    def by_chance(self) -> bool:
        """Whether two runs can differ."""
        spans = [*self.start.values(), *self.scale.values(), *self.offset.values(), *self.bias.values()]
        spans += [span for fault in self.faults.values() for span in (fault.at, fault.lasts, fault.size) if span]
        spans += [
            span for polar in self.polar.values() if any(polar.length) for span in (polar.length, polar.direction)
        ]
        chances = [self.dropout, *(fault.chance for fault in self.faults.values())]
        return any(low < high for low, high in spans) or any(self.noise.values()) or any(chances)
