"""What a fit found."""

from pathlib import Path
from typing import Any

from pydantic import Field

from auvdock.core.record import Record
from auvdock.project.fit_summary import ReadingError


class Estimate(Record):
    name: str
    unit: str
    meaning: str
    first_guess: float
    value: float
    interval: tuple[float, float]  # 95%
    spread: tuple[float, float] | None = None  # what the fitted scenario draws it from
    determined: bool  # whether the log at least halved its uncertainty
    advice: str = ""  # if not, what would
    log: str | None = None  # of a condition such as the current, which each log has its own


class Fit(Record):
    logs: list[str]
    seconds: float  # that were used of them
    horizon: float  # seconds that each prediction looks ahead
    estimates: list[Estimate]
    given: list[str]  # parameters that were not fitted, and that the others are relative to
    left_out: list[str]  # terms that were tried, and that the logs do not show
    readings: list[ReadingError]
    scenario: str  # that has the spread
    notes: list[str]
    out: Path | None = None
    picture: Path | None = None
    project: Any = Field(default=None, exclude=True, repr=False)  # the fitted `Project`, for `train` or `run`

    def __getitem__(self, name: str) -> Estimate:
        """A condition's is that of the first log."""
        return {estimate.name: estimate for estimate in reversed(self.estimates)}[name]
