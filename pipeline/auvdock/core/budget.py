"""What the onboard computer can spare for a controller."""

from pydantic import Field

from auvdock.core.record import Record


class Budget(Record):
    """A limit that is not given is not checked."""

    flash: int | None = Field(default=None, gt=0)  # bytes of code and constants
    ram: int | None = Field(default=None, gt=0)  # bytes, the stack included
    stack: int | None = Field(default=None, gt=0)  # bytes
    deadline: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # seconds for the longest step
    instructions: int | None = Field(default=None, gt=0)  # in the longest step, on an emulated target
    clock: float | None = Field(default=None, ge=10_000, allow_inf_nan=False)  # Hz, of an emulated target
    wait_states: int | None = Field(default=None, ge=0, le=1000)  # of a Cortex-M's flash; by default, by its clock
