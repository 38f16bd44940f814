"""Whether rounding explains the numbers in which a single step of the C differs from the reference's."""

from itertools import count
from typing import NamedTuple

import numpy as np

from auvdock.assess.verify.comparison import FEW_TRIES, closeness
from auvdock.assess.verify.steps import Steps
from auvdock.core.record import Array
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import FINE_SHARE, ShakenReferences

_FINE_SPREADS = 2
_AT_ONCE = 512  # steps, whose numbers are then small enough to stay in the processor's cache
_EARLIEST = 16  # steps that are tried on, once a few tries have failed to explain the very first
_NEARLY_ALL, _MORE_TRIES = 0.99, 10  # of hundreds of numbers that rounding scatters, one is bound to need more tries


class Doubts(NamedTuple):
    """One entry for each number that is in doubt, in the order of their steps."""

    row: Array
    column: Array
    given: Array  # by the C
    status: Array  # of the C, in that step
    expected: Array
    allowed: Array
    nearest: Array  # the least by which a reference with the C's status has missed it


def unexplained(shaken: ShakenReferences, steps: Steps, doubts: Doubts, tries: int) -> Array:
    """Which of these numbers the reference does not come near, with the C's status, however it rounds.

    Where a subtraction leaves nothing but rounding, larger errors do not give larger differences. So every other try
    errs little more than the C does, and the C may then differ by a few times as much as that try.
    """
    margin, nearest = np.zeros(len(doubts.row)), doubts.nearest.copy()
    is_open, fruitless = np.ones(len(doubts.row), bool), 0

    def try_on(rows: Array, reference: ReferencePilot, share_of_spread: float) -> None:
        first, end = np.searchsorted(doubts.row, [rows[0], rows[-1] + 1])
        at = first + np.flatnonzero(is_open[first:end])
        answers, place = steps.part(rows).answers_of(reference), np.searchsorted(rows, doubts.row[at])
        numbers = steps.compared(answers)[place, doubts.column[at]]
        margin[at] = np.fmax(margin[at], 2 * np.abs(numbers - doubts.expected[at]) * share_of_spread)
        missed_by = np.where(answers.status[place] == doubts.status[at], np.abs(numbers - doubts.given[at]), np.inf)
        nearest[at] = np.fmin(nearest[at], missed_by)
        is_open[at] = ~(nearest[at] <= doubts.allowed[at] + margin[at])

    for number in count():
        rows = np.flatnonzero(np.bincount(doubts.row[is_open]))[: None if fruitless < FEW_TRIES else _EARLIEST]
        if not len(rows):
            break
        explained = 1 - is_open[doubts.row == rows[0]].mean()
        if fruitless >= tries * (_MORE_TRIES if explained >= _NEARLY_ALL else 1):
            break
        fine = number % 2
        reference = shaken.by(2 * number, FINE_SHARE) if fine else shaken[2 * number]
        for first in range(0, len(rows), _AT_ONCE):
            try_on(rows[first : first + _AT_ONCE], reference, _FINE_SPREADS if fine else closeness(shaken))
        fruitless = fruitless + 1 if is_open[doubts.row == rows[0]].any() else 0
    return is_open
