"""The C against the reference, in single steps from the same memory."""

from itertools import count

import numpy as np

from auvdock.assess.verify.comparison import FEW_TRIES, Comparison, closeness, largest_deviations, shown
from auvdock.assess.verify.steps import StepAnswers, Steps, kept_labels, memory_labels
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.targets.ports import Ported
from auvdock.targets.probes import TOLERANCE, tolerance
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import FINE_SHARE, ShakenReferences

MEMORY_TOLERANCE = 1e-5  # as a share of a word's size before or after the step
_SMALLEST = 1e-30  # below which single precision underflows in a product or two
_FINE_SPREADS = 2
_AS_A_COMMAND = TOLERANCE / MEMORY_TOLERANCE  # for words that are held to a share of their whole vector's scale
_AT_ONCE = 1024  # differences that one try looks at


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
    reference: ReferencePilot, shaken: ShakenReferences, steps: Steps, c: StepAnswers, tries: int
) -> Comparison:
    """Judge `c`, the C's answers to `steps`."""
    controller, exact = reference.controller, steps.answers_of(reference)
    (low, high), commands = ranges(controller.commands), len(controller.commands)
    unsafe: Array = ~np.asarray(((low <= c.cmd) & (c.cmd <= high)).all(axis=1))
    given, expected, allowed = _numbers(steps, c), _numbers(steps, exact), _allowed(controller, steps, exact)
    error = np.abs(given - expected)
    beyond, other_status = ~(error <= allowed), c.status != exact.status
    rows = np.flatnonzero((beyond.any(axis=1) | other_status) & ~unsafe)

    unexplained = beyond.copy()
    nearest = np.where(other_status[rows, None], np.inf, error[rows])
    unexplained[rows] = _unexplained(
        shaken, steps.part(rows), given[rows], c.status[rows], expected[rows], allowed[rows], nearest, tries
    )
    wrong = unsafe | unexplained.any(axis=1)
    flips = (beyond[:, :commands].any(axis=1) | other_status) & ~wrong

    first_wrong = None
    if wrong.any():
        at = int(wrong.argmax())
        columns = np.flatnonzero(unexplained[at] & beyond[at])
        first_wrong = _described(controller, steps, at, c, exact, columns, unsafe[at])
    error = np.where(flips[:, None] | ~np.isfinite(error), 0, error)
    return Comparison(
        inputs=steps.name,
        steps=len(steps),
        deviations=largest_deviations(controller, error[:, :commands], allowed[:, :commands]),
        flips=flips.sum(),
        wrong=wrong.sum(),
        first_wrong=first_wrong,
    )


def _numbers(steps: Steps, answers: StepAnswers) -> Array:
    return np.hstack([answers.cmd, answers.kept] if steps.sound else [answers.cmd]).astype(float)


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


def _unexplained(
    shaken: ShakenReferences,
    steps: Steps,
    given: Array,
    status: Array,
    expected: Array,
    allowed: Array,
    nearest: Array,
    tries: int,
) -> Array:
    """Which of the C's numbers the reference does not come near, with the C's status, however it rounds.

    Where a subtraction leaves nothing but rounding, larger errors do not give larger differences. So every other try
    errs little more than the C does, and the C may then differ by a few times as much as that try.
    """
    margin, open_numbers, fruitless = np.zeros_like(allowed), ~(nearest <= allowed), 0
    for number in count():
        rows = np.flatnonzero(open_numbers.any(axis=1))[: _AT_ONCE if fruitless < FEW_TRIES else 1]
        if not len(rows) or fruitless == tries:
            break
        fine = number % 2
        answers = steps.part(rows).answers_of(shaken.by(2 * number, FINE_SHARE) if fine else shaken[2 * number])
        numbers = _numbers(steps, answers)
        spread = 2 * np.abs(numbers - expected[rows])
        margin[rows] = np.fmax(margin[rows], spread * (_FINE_SPREADS if fine else closeness(shaken)))
        same_status = (answers.status == status[rows])[:, None]
        nearest[rows] = np.fmin(nearest[rows], np.where(same_status, np.abs(numbers - given[rows]), np.inf))
        open_numbers[rows] = ~(nearest[rows] <= allowed[rows] + margin[rows])
        fruitless = fruitless + 1 if open_numbers[rows[0]].any() else 0
    return np.asarray(open_numbers)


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
