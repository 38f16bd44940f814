"""The tunable parameters: what the C's setter takes and refuses, and steps at values other than the design's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.verify.cases import Cases
from auvdock.assess.verify.missions import recorded
from auvdock.assess.verify.steps import Steps
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.tunable import Tunable, shortest

_STEPS, _RUNS, _LONGEST = 512, 32, 200  # that are compared; and the runs and steps of a set that they may come from
_MOVED = 0.5  # the share of a step's parameters that leave their designed value


def wrong_tuning(c: IsolatedPilot, controller: Controller) -> str | None:
    """The first thing that the setter, the getter or a hand-over does otherwise than the header says."""
    return next(_faults(c, controller), None)


def _faults(c: IsolatedPilot, controller: Controller) -> Iterator[str]:
    tunables = controller.tunables
    for which, (name, tunable) in enumerate(tunables.items()):
        given = _around_the_ends(tunable)
        c.reset(cmd := np.zeros((len(given), len(controller.commands))))
        expected, allowed = c.memory(), tunable.allows(given)
        expected[allowed, which - len(tunables)] = given[allowed]
        for at in np.flatnonzero(c.set_parameter(which, given) == allowed):
            verb = "refuses" if allowed[at] else "takes"
            yield f"the setter {verb} {name} = {shortest(given[at])}, and its range is {tunable.span}"
        if c.memory().tobytes() != expected.tobytes():
            yield f"setting {name} leaves another value than it should, there or elsewhere"
        values, refused = c.get_parameter(which)
        if refused.any() or not np.array_equal(values, expected[:, which - len(tunables)]):
            yield f"the getter does not give the value of {name}"
        c.step(np.zeros((len(cmd), len(controller.observations))))
        c.hand_over(cmd)
        if c.memory().tobytes() != expected.tobytes():
            yield f"a hand-over is not a reset that keeps {name}"
    before = c.memory().tobytes()
    for which in (-1, len(tunables), -(2**31), 2**31 - 1):
        refused = c.set_parameter(which, np.resize([0, 1, 10], len(cmd))) & c.get_parameter(which)[1]
        if not refused.all() or c.memory().tobytes() != before:
            yield f"the index {which} is not refused"


def _around_the_ends(tunable: Tunable) -> Array:
    ends = np.array([tunable.low, tunable.high], np.float32)
    endless = np.array([-np.inf, np.inf], np.float32)
    return np.hstack([ends, ends[0] / 2 + ends[1] / 2, np.nextafter(ends, endless), endless, np.float32(np.nan)])


def tuned_steps(c: IsolatedPilot, controller: Controller, inputs: Sequence[Cases | Steps]) -> Steps:
    """Some steps of `inputs` again, each with its own values, which the C's setter puts into its memory."""
    rng, steps = np.random.default_rng(5), Steps.joined("tuned parameters", list(_steps_of(c, controller, inputs)))
    steps = steps.part(rng.permutation(len(steps))[:_STEPS])
    c.resume(steps.memory)
    for which, tunable in enumerate(controller.tunables.values()):
        end = rng.choice([tunable.low, tunable.high], len(steps))
        share = rng.random(len(steps)) * (rng.random(len(steps)) < _MOVED)
        c.set_parameter(which, tunable.value + share * (end - tunable.value))
    return replace(steps, memory=c.memory())


def _steps_of(c: IsolatedPilot, controller: Controller, inputs: Sequence[Cases | Steps]) -> Iterator[Steps]:
    for some in inputs:
        if isinstance(some, Cases):
            yield from filter(None, [recorded(c, controller, some.part(_LONGEST, slice(_RUNS)))])
        elif some.sound:
            yield some
