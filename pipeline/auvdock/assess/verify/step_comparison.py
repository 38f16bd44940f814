"""The C against the reference, in single steps from the same memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auvdock.assess.verify.comparison import Comparison, largest_deviations, shown
from auvdock.assess.verify.step_rounding import Doubts, unexplained
from auvdock.assess.verify.steps import StepAnswers, Steps, kept_labels, memory_labels
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.targets.ports import Ported
from auvdock.targets.probes import TOLERANCE, tolerance
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

MEMORY_TOLERANCE = 1e-5  # as a share of a word's size before or after the step
_SMALLEST = 1e-30  # below which single precision underflows in a product or two
_AS_A_COMMAND = TOLERANCE / MEMORY_TOLERANCE  # for words that are held to a share of their whole vector's scale


def wrong_after_reset(c: Ported, reference: ReferencePilot, handovers: Array) -> str | None:
    """The first word of the C's memory that is not the reference's. Every later step starts from the C's."""
    labels = memory_labels(reference.controller)
    for pilot in (c, reference):
        pilot.reset(handovers)
    given, expected = c.memory(), reference.memory()
    if given.shape != expected.shape:
        raise CheckFailed(f"its state has {given.shape[1]} words, and the saved controller's has {len(labels)}")
    wrong = np.argwhere(~(np.abs(given - expected) <= MEMORY_TOLERANCE * np.abs(expected).max(axis=0)))
    return next((f"{labels[at]} is {given[run, at]:.7g}, not {expected[run, at]:.7g}" for run, at in wrong), None)


def compare_steps(
    reference: ReferencePilot, shaken: ShakenReferences, played: Sequence[tuple[Steps, StepAnswers]], tries: int
) -> list[Comparison]:
    """Judge each set of steps by the C's answers to it. They share their tries, each of which is slow to start."""
    controller = reference.controller
    sets = [_Differences(controller, steps, c, steps.answers_of(reference)) for steps, c in played]
    for sound in (True, False):
        if alike := [each for each in sets if each.steps.sound == sound]:
            _explain(shaken, alike, tries)
    return [each.comparison() for each in sets]


class _Differences:
    """Of one set. The numbers in `doubts` count as wrong until they are `explained`."""

    def __init__(self, controller: Controller, steps: Steps, c: StepAnswers, exact: StepAnswers) -> None:
        self._controller, self.steps, self._c, self._exact = controller, steps, c, exact
        (low, high), commands = ranges(controller.commands), len(controller.commands)
        given, expected, allowed = steps.compared(c), steps.compared(exact), _allowed(controller, steps, exact)
        error = np.abs(given - expected)
        self._unsafe: Array = ~np.asarray(((low <= c.cmd) & (c.cmd <= high)).all(axis=1))
        self._error, self._allowed = error[:, :commands].copy(), allowed[:, :commands].copy()
        self._beyond, self._other_status = ~(error <= allowed), c.status != exact.status
        rows, columns = at = np.nonzero((self._beyond | self._other_status[:, None]) & ~self._unsafe[:, None])
        nearest = np.where(self._other_status[rows], np.inf, error[at])
        self.doubts = Doubts(rows, columns, given[at], c.status[rows], expected[at], allowed[at], nearest)
        self.explained = np.zeros(len(rows), bool)

    def comparison(self) -> Comparison:
        controller, steps, left = self._controller, self.steps, self._beyond.copy()
        left[self.doubts.row, self.doubts.column] = ~self.explained
        wrong = self._unsafe | left.any(axis=1)
        flips = (self._beyond[:, : len(controller.commands)].any(axis=1) | self._other_status) & ~wrong
        first_wrong = None
        if wrong.any():
            at = int(wrong.argmax())
            columns = np.flatnonzero(left[at] & self._beyond[at])
            first_wrong = _described(controller, steps, at, self._c, self._exact, columns, self._unsafe[at])
        error = np.where(flips[:, None] | ~np.isfinite(self._error), 0, self._error)
        return Comparison(
            inputs=steps.name,
            steps=len(steps),
            deviations=largest_deviations(controller, error, self._allowed),
            flips=flips.sum(),
            wrong=wrong.sum(),
            first_wrong=first_wrong,
        )


def _explain(shaken: ShakenReferences, sets: list[_Differences], tries: int) -> None:
    steps = replace(Steps.joined("", [each.steps for each in sets]), sound=sets[0].steps.sound)
    firsts = np.cumsum([0, *(len(each.steps) for each in sets)])
    renumbered = (each.doubts._replace(row=first + each.doubts.row) for each, first in zip(sets, firsts, strict=False))
    left = unexplained(shaken, steps, Doubts(*map(np.concatenate, zip(*renumbered, strict=True))), tries)
    for each, part in zip(sets, np.split(left, np.cumsum([len(each.explained) for each in sets])), strict=False):
        each.explained = ~part


def _allowed(controller: Controller, steps: Steps, exact: StepAnswers) -> Array:
    """The memory starts with the command."""
    of_commands = tolerance(controller, exact.cmd)
    if not steps.sound:
        return of_commands
    size, words = np.abs(exact.kept), steps.memory.shape[1]
    size[:, :words] = np.maximum(size[:, :words], np.abs(steps.memory))
    first = len(controller.commands)
    for state in controller.state.values():
        part = size[:, first : first + state.size]
        if not any(state.entries):  # a network's, whose small words come from sums as large as any
            part[:] = _AS_A_COMMAND * part.max(axis=1, keepdims=True, initial=1.0)
        elif state.rows == state.entries:  # a covariance, whose words are as large as their correlations could be
            deviations = np.sqrt(part[:, :: len(state.rows) + 1])
            part[:] = _AS_A_COMMAND * (deviations[:, :, None] * deviations[:, None, :]).reshape(part.shape)
        first += state.size
    return np.hstack([of_commands, of_commands, MEMORY_TOLERANCE * size[:, of_commands.shape[1] :] + _SMALLEST])


def _described(
    controller: Controller, steps: Steps, at: int, c: StepAnswers, exact: StepAnswers, columns: Array, unsafe: bool
) -> str:
    text = f"the C gives {shown(c.cmd[at])}{', beyond its limits,' if unsafe else ''} with status {c.status[at]}"
    text += f" and the reference {shown(exact.cmd[at])} with status {exact.status[at]}"
    kept = columns[columns >= 2 * len(controller.commands)] - len(controller.commands)
    if kept.size:
        label, ours, theirs = kept_labels(controller)[kept[0]], c.kept[at, kept[0]], exact.kept[at, kept[0]]
        text += f"; {label} becomes {ours:.7g} against {theirs:.7g}"
    orders = [name for name, port in controller.ports.items() if port.kind == "order"]
    ordered = "".join(f", after {name}" for name, given in zip(orders, steps.orders[at], strict=True) if given)
    return f"{text}, for obs {shown(steps.obs[at])}{ordered}"
