"""What is read from a log."""

from dataclasses import dataclass, field, replace

import numpy as np

from auvdock.core.record import Array


@dataclass(frozen=True)
class Log:
    """One row a line or a message, in the log's order, and one column a signal, in its unit. NaN is no reading."""

    names: list[str]
    lines: Array  # the number of each row's line or message
    times: Array | None  # seconds
    values: Array
    sent: Array  # where a row speaks of a signal. A message can send NaN, but a CSV's NaN is as good as an empty cell.
    notes: list[str] = field(default_factory=list)  # on what was converted, assumed or left out
    doubts: list[str] = field(default_factory=list)  # on what was read as documented, and is probably meant otherwise
    row: str = "line"  # what `lines` count

    def __getitem__(self, name: str) -> Array:
        return self.values[:, self.names.index(name)]

    def only(self, count: int) -> "Log":
        """The first signals."""
        return replace(self, names=self.names[:count], values=self.values[:, :count], sent=self.sent[:, :count])

    def readings(self, name: str) -> tuple[Array, Array]:
        """The times and the values of a signal's finite readings, in order of time."""
        assert self.times is not None
        rows = np.flatnonzero(np.isfinite(self[name]))
        rows = rows[np.argsort(self.times[rows], kind="stable")]
        return self.times[rows], self[name][rows]
