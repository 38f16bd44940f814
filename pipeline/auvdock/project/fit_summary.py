"""What a fitted project keeps of its fit, under [fit], so that the report needs no log."""

import hashlib
from pathlib import Path
from typing import Self

from auvdock.core.record import Record

MOST_PICTURE_BYTES = 2_000_000


class ReadingError(Record):
    """Root mean squares, without outliers."""

    name: str
    unit: str
    noise: float  # from one reading to the next
    held_out: float  # of predictions for a part of the log that the fit did not have, noise included
    unpredicted: float | None = None  # that error as a share of the motion, both less the noise, if it moved
    outliers: int


class FittedValue(Record):
    name: str
    value: float
    interval: tuple[float, float]  # 95%
    determined: bool


class FitSummary(Record):
    logs: tuple[str, ...]  # their names
    seconds: float
    horizon: float  # seconds that each prediction looks ahead
    picture: Path | None = None  # from the project's folder
    digest: str = ""  # of the picture
    notes: tuple[str, ...] = ()
    readings: tuple[ReadingError, ...]
    estimates: tuple[FittedValue, ...]

    def within(self, folder: Path) -> Self:
        return self.but(picture=self.picture and folder.absolute() / self.picture)

    def drawing(self) -> bytes | None:
        """The picture, if it is still there and is the one that this fit drew."""
        try:
            if not (self.picture and self.picture.is_file() and self.picture.stat().st_size <= MOST_PICTURE_BYTES):
                return None
            content = self.picture.read_bytes()
        except OSError:
            return None
        return content if digest_of(content) == self.digest else None


def digest_of(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:16]
