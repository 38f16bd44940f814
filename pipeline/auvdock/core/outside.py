"""Which simulator of the user's own a controller is judged in, and what is asked of it there."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field

from auvdock.core.record import Record


class Outside(Record):
    """`object` has `reset` and `step`, or makes something that has. As text it is FILE.py:NAME or MODULE:NAME."""

    object: Any
    scenario: str | None = None  # that gives the starts, the sensors and the delay; by default the hardest
    runs: int = Field(default=500, ge=1, le=1_000_000)
    required: float | None = Field(default=None, gt=0, lt=1)  # the share of soft docks that makes a controller ready

    @property
    def is_in_a_file(self) -> bool:
        return isinstance(self.object, str) and self.object.rpartition(":")[0].endswith(".py")

    def within(self, folder: Path) -> Self:
        """With its file's path taken from this folder."""
        return self.but(object=str(folder / self.object)) if self.is_in_a_file else self
