"""The C against the reference, on identical inputs."""

from itertools import count

import numpy as np

from auvdock.assess.verify.cases import Cases
from auvdock.core.controller import Controller
from auvdock.core.record import Array, Record
from auvdock.core.signal import ranges
from auvdock.targets.probes import tolerance
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

TRIES = 40  # ways of rounding that must all miss the C's answer before it is called wrong
FEW_TRIES = 4  # after these, tries are spent on the earliest difference alone
_AT_ONCE = 2048  # differences that one try looks at
_MOST_SHOWN = 20  # entries of a vector

Answers = tuple[Array, Array]  # commands and statuses, by step and run


class Deviation(Record):
    """The largest error of one command, in its own unit, and the tolerance that applied there."""

    command: str
    unit: str
    error: float
    tolerance: float

    def share(self) -> float:
        return self.error / self.tolerance

    def __str__(self) -> str:
        return f"{self.error:.2g} {self.unit}".strip() + f" in {self.command}"


class Comparison(Record):
    """`flips` are steps that differ, but at a near-tie. Their errors are left out of `deviations`."""

    inputs: str
    steps: int
    deviations: tuple[Deviation, ...]  # one a command, nearest to its tolerance first; eight at most
    flips: int
    wrong: int  # steps with another command or status that is no near-tie, or with a command beyond its limits
    first_wrong: str | None


def compare(
    reference: ReferencePilot, shaken: ShakenReferences, cases: Cases, cmd: Array, status: Array, tries: int
) -> Comparison:
    """Judge `cmd` and `status`, the C's answers to `cases`."""
    controller, cmd = reference.controller, cmd.astype(float)
    low, high = ranges(controller.commands)
    unsafe: Array = ~np.asarray((np.isfinite(cmd) & (low <= cmd) & (cmd <= high)).all(axis=2))
    expected, expected_status = cases.answers_of(reference, cmd) if cases.comparable else (cmd, status)
    with np.errstate(invalid="ignore"):
        error, allowed = np.abs(cmd - expected), tolerance(controller, expected)
    differs = ((error > allowed).any(axis=2) | (status != expected_status)) & ~unsafe
    flips = _near_ties(controller, shaken, cases, (cmd, status), (expected, expected_status), differs, tries)
    wrong = unsafe | (differs & ~flips)

    first_wrong = None
    if wrong.any():
        step, run = at = tuple(np.argwhere(wrong)[0])
        beyond = ", beyond its limits," if unsafe[at] else ""
        first_wrong = f"the C gives {shown(cmd[at])}{beyond} with status {status[at]}"
        if cases.comparable:
            first_wrong += f" and the reference {shown(expected[at])} with status {expected_status[at]}"
        first_wrong += f", for obs {shown(cases.obs[at])}"
        if controller.task or controller.remembers:
            first_wrong += f" in step {step + 1} after a reset with {shown(cases.handover[run])}"
    error = np.where(flips[..., None] | ~np.isfinite(error), 0, error)
    return Comparison(
        inputs=cases.name,
        steps=status.size,
        deviations=largest_deviations(controller, error, allowed) if cases.comparable else (),
        flips=flips.sum(),
        wrong=wrong.sum(),
        first_wrong=first_wrong,
    )


def closeness(shaken: ShakenReferences) -> float:
    """The share of the spread of their answers by which the nearest may miss the C's."""
    return 1 if shaken.is_coarse else 1 / 16  # levels that tip in several places add up in too many ways


def _near_ties(
    controller: Controller,
    shaken: ShakenReferences,
    cases: Cases,
    c: Answers,
    exact: Answers,
    differs: Array,
    tries: int,
) -> Array:
    """Which of the steps that differ have an answer that the reference gives too, when it rounds otherwise."""
    (cmd, status), (steps, runs) = c, np.nonzero(differs)  # earliest first
    given, least, most = cmd[differs], exact[0][differs], exact[0][differs]
    allowed = tolerance(controller, least)
    nearest = np.where((status == exact[1])[differs][:, None], np.abs(least - given), np.inf)
    explained, fruitless = np.zeros(len(steps), bool), 0
    for number in count():
        open_ = np.flatnonzero(~explained)[: _AT_ONCE if fruitless < FEW_TRIES else 1]
        if not len(open_) or fruitless == tries:
            break
        chosen, place = np.unique(runs[open_], return_inverse=True)
        part = cases.part(steps[open_].max() + 1, chosen)
        answers = part.answers_of(shaken[number], cmd[: len(part.obs), chosen])
        answer, answer_status = (array[steps[open_], place] for array in answers)
        least[open_], most[open_] = np.minimum(least[open_], answer), np.maximum(most[open_], answer)
        same_status = (answer_status == status[steps[open_], runs[open_]])[:, None]
        nearest[open_] = np.minimum(nearest[open_], np.where(same_status, np.abs(answer - given[open_]), np.inf))
        # Where rounding is magnified into a spread of answers, none is exactly the C's, but one comes close.
        explained = (nearest <= allowed + (most - least) * closeness(shaken)).all(axis=1)
        fruitless = 0 if explained[open_[0]] else fruitless + 1
    ties = np.zeros_like(differs)
    ties[steps, runs] = explained
    return ties


def largest_deviations(controller: Controller, error: Array, allowed: Array) -> tuple[Deviation, ...]:
    size = len(controller.commands)
    error, allowed = error.reshape(-1, size), allowed.reshape(-1, size)
    worst = (error / allowed).argmax(axis=0), np.arange(size)
    error, allowed = error[worst], allowed[worst]
    return tuple(
        Deviation(
            command=controller.commands[at].name,
            unit=controller.commands[at].unit,
            error=error[at],
            tolerance=allowed[at],
        )
        for at in np.argsort(-error / allowed, kind="stable")[:8]
    )


def shown(vector: Array) -> str:
    words = [f"{value:.7g}" for value in vector[:_MOST_SHOWN].tolist()]
    return f"[{', '.join(words)}{', ...' if len(vector) > _MOST_SHOWN else ''}]"
