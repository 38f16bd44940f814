"""Shares and distributions of many runs, in memory that does not grow with their number."""

from collections import Counter
from typing import Self

import numpy as np

from auvdock.core.record import Array, Record
from auvdock.core.rounding import significant

CONFIDENCE = 0.95
_DIGITS = 4


class Share(Record):
    """`count` of `runs`. `interval` is the exact (Clopper-Pearson) one at 95%, and absent if chance played no part."""

    count: int
    runs: int
    value: float
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, count: int, runs: int, by_chance: bool = True, looks: int = 1) -> Self:
        """With several `looks` at a growing count, it is wider, so that all of them hold at 95% (Bonferroni)."""
        if not by_chance:
            return cls(count=count, runs=runs, value=count / runs, interval=None)
        from scipy.special import betaincinv  # slow to import

        tail = (1 - CONFIDENCE) / 2 / looks
        low = betaincinv(count, runs - count + 1, tail) if count else 0.0
        high = betaincinv(count + 1, runs - count, 1 - tail) if count < runs else 1.0
        return cls(count=count, runs=runs, value=count / runs, interval=(low, high))

    def __str__(self) -> str:
        if self.interval is None:
            return "yes" if self.count else "no"
        places = max(1, len(str(self.runs - 1)) - 2)  # enough that one failure never rounds to 100%
        return f"{self.value:.{places}%}" if 0 < self.count < self.runs else f"{self.value:.0%}"

    @property
    def bounds(self) -> str:
        places = max(1, len(str(self.runs - 1)) - 2)
        return " to ".join(f"{bound:.{places}%}" for bound in self.interval or ())


class Spread(Record):
    """A distribution, to four significant digits."""

    least: float
    mean: float
    median: float
    p99: float
    most: float

    @classmethod
    def of(cls, histogram: Counter[float]) -> Self:
        values, counts = np.array(sorted(histogram.items())).T
        median, p99 = np.quantile(values, (0.5, 0.99), weights=counts, method="inverted_cdf")
        mean = rounded(np.average(values, weights=counts))
        return cls(least=values[0], mean=mean, median=median, p99=p99, most=values[-1])


def histogram(values: Array) -> Counter[float]:
    """How often each value occurs, after rounding. Histograms add up to the same sum in any order."""
    return Counter(map(rounded, values.tolist()))


def rounded(value: float) -> float:
    """To the digits that are reported."""
    return significant(value, _DIGITS)
