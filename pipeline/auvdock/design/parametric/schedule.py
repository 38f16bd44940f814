"""What a problem tells the parametric designer: commands as curves in time, and the cost of a choice of curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named


@dataclass(frozen=True)
class Schedule:
    """A hint. The cost J is half the sum of the squared `misses` and of the weighted integral of squared commands."""

    curves: Callable[[Named, Symbol], Sequence[Symbol]]  # from the parameters and the time, one value a command
    guesses: Mapping[str, tuple[float, float]]  # for each parameter, the range from which its searches start
    duration: float  # seconds
    effort: Sequence[float]  # the weight on each command
    misses: Callable[[Named, Named, Named], Sequence[Symbol]]  # from the parameters, and the last state and observation
    scenario: str  # it is solved for the first run of this one
