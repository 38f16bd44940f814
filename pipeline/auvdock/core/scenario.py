"""What varies from one run to the next. The controller is told none of it."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from auvdock.core.record import Record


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


class Scenario(Record):
    """Ranges are uniform and drawn once a run; a single number is a range of no width."""

    start: dict[str, Span] = {}  # states, in place of the task's start
    scale: dict[str, Span] = {}  # factors on parameters
    offset: dict[str, Span] = {}  # added to parameters: a current, buoyancy, the dock's motion
    noise: dict[str, NonNegative] = {}  # standard deviation of white Gaussian noise on observations
    dropout: float = Field(default=0.0, ge=0, lt=1)  # chance that an observation is lost
    delay: int = Field(default=0, ge=0, le=50)  # periods before a command takes effect
    lag: dict[str, NonNegative] = {}  # time constants of actuators, in place of their own

    @model_validator(mode="after")
    def _check_factors(self) -> Self:
        if flipped := [name for name, (low, _) in self.scale.items() if low < 0]:
            raise ValueError(f"a negative factor would flip the sign of {flipped[0]}; 20% either way is [0.8, 1.2]")
        return self
