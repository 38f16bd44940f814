"""Whether a share of soft docks meets what the task requires, and how many runs it takes to tell."""

from typing import Literal

from auvdock.assess.statistics import Share

Verdict = Literal["met", "not met", "undecided"]

MOST_RUNS_TO_DECIDE = 100_000
_FAILURES_TO_DECIDE = 20  # the cap rises until a controller just at a strict requirement would fail this often
_NEVER_MORE_RUNS = 10_000_000
_GROWTH = 4  # of the runs from one look to the next


def verdict(soft: Share, required: float) -> Verdict:
    """By the interval. No runs can prove a share of 1, so that means no failure in the most that are flown."""
    low, high = soft.interval or (soft.value, soft.value)
    if high < required:
        return "not met"
    return "met" if low >= required or (required == 1 and soft.runs >= MOST_RUNS_TO_DECIDE) else "undecided"


def looks(first: int, required: float, most: int = MOST_RUNS_TO_DECIDE) -> list[int]:
    """The numbers of runs at which to look for a verdict, fixed beforehand so that intervals can allow for them."""
    needed = round(_FAILURES_TO_DECIDE / (1 - required)) if required < 1 else MOST_RUNS_TO_DECIDE
    cap, counts = min(max(most, needed), _NEVER_MORE_RUNS), [first]
    while counts[-1] < cap:
        counts.append(min(counts[-1] * _GROWTH, cap))
    return counts
