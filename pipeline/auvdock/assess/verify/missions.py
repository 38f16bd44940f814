"""The steps on which a controller with sensors or ports is compared: those of whole missions, and variations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auvdock.assess.verify.cases import Cases
from auvdock.assess.verify.mishaps import Mishaps, errors, sensor_columns
from auvdock.assess.verify.recorder import Recorder
from auvdock.assess.verify.steps import Steps, choice_words
from auvdock.core.controller import Controller
from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.task import Task
from auvdock.simulation.loop import Simulator
from auvdock.targets.ports import Ported
from auvdock.targets.reference import ReferencePilot

MOST_PERIODS = 1200  # of a mission, after which it is cut short
_RUNS, _SHARE = 32, 0.02  # of missions with faults in each scenario, and of their steps
_VARIED, _BROAD = 1000, 256  # steps in each set, about
_OUTAGES = (10, 100, 1000, 70_000)  # periods, one after the other; the last is more than a count of 16 bits holds


def troubled_missions(c: Ported, controller: Controller, task: Task, simulator: Simulator) -> Steps | None:
    """In closed loop, so that the controller has to live with what it makes of each fault."""
    rng, periods, found = np.random.default_rng(3), min(task.most_periods, MOST_PERIODS), list[Steps]()
    for number, scenario in enumerate(dict.fromkeys([*task.required, task.hardest])):
        recorder = Recorder(c, controller, _SHARE, Mishaps(task, _RUNS, periods, len(c.orders), rng))
        simulator.fly(recorder, scenario, range(number * _RUNS, (number + 1) * _RUNS), hold=True, periods=periods)
        found += filter(None, [recorder.steps("")])
    return Steps.joined("missions with faults and orders", found) if found else None


def recorded(c: Ported, controller: Controller, cases: Cases) -> Steps | None:
    """The C plays them all, and any step with an unsafe command is among those kept."""
    recorder = Recorder(c, controller, _BROAD / (len(cases.obs) * len(cases.handover)))
    recorder.play(cases)
    return recorder.steps(cases.name)


def variations(c: Ported, controller: Controller, task: Task, flown: Steps) -> Iterator[Steps]:
    rng = np.random.default_rng(4)
    yield _outliers(task, rng, flown)
    following = replace(flown, memory=flown.answers_of(c).kept[:, : flown.memory.shape[1]].astype(np.float32))
    some = _in_every_mode(controller, rng, Steps.joined("", [flown, following]))
    yield replace(some, name="orders in every mode", orders=rng.random(some.orders.shape) < 0.5).part(slice(_BROAD))
    yield replace(some, name="counts of every size", memory=_other_counts(rng, some.memory, len(controller.commands)))
    yield _outages(c, some)
    yield from _upsets(controller, some)


def _in_every_mode(controller: Controller, rng: np.random.Generator, steps: Steps) -> Steps:
    """As many that start in one mode as in another."""
    modes = steps.memory[:, choice_words(controller)]
    _, mode, counts = np.unique(modes, axis=0, return_inverse=True, return_counts=True)
    return steps.part(rng.choice(len(steps), _VARIED, p=1 / (counts[mode.ravel()] * len(counts))))


def _outliers(task: Task, rng: np.random.Generator, flown: Steps) -> Steps:
    """As many for a slow sensor as for a fast one, and close together in size, so that some are just at each gate."""
    parts, sensors = [], sensor_columns(task)
    for columns in sensors:
        if len(rows := np.flatnonzero(np.isfinite(flown.obs[:, columns]).all(axis=1))):
            parts.append(part := flown.part(rng.choice(rows, 2 * _VARIED // len(sensors))))
            struck = rng.random((len(part), len(columns))) < 0.7
            part.obs[:, columns] += struck * errors(task, rng, len(part), decades=1.5)[:, columns]
    return Steps.joined("outliers around each gate", parts or [flown.part(slice(1))])


def _other_counts(rng: np.random.Generator, memory: Array, first: int) -> Array:
    """A word that is always a whole number counts something, such as tries, which no short flight may use up."""
    counts = (memory == np.rint(memory)).all(axis=0) & (memory.min(axis=0) < memory.max(axis=0))
    counts[:first] = False
    is_flag = np.abs(memory).max(axis=0) <= 1
    any_size = np.floor(10 ** (4 * rng.random(memory.shape) ** 2))
    others = np.where(is_flag, rng.permutation(memory), any_size)
    return np.where(counts & (rng.random(memory.shape) < 0.25), others, memory).astype(np.float32)


def _outages(c: Ported, some: Steps) -> Steps:
    """One run hears nothing for ever longer. After each stretch, it gets the readings of other steps, or still none."""
    others, silence, parts = some.part(slice(16)), np.full_like(some.obs[:1], np.nan), []
    others = replace(others, obs=np.vstack([silence, others.obs[1:]]))
    c.resume(some.memory[:1])
    for periods in _OUTAGES:
        c.step(np.repeat(silence, periods, axis=0), np.zeros(periods, int))
        parts.append(replace(others, memory=np.repeat(c.memory(), len(others), axis=0)))
    return Steps.joined("long outages", parts)


def _upsets(controller: Controller, some: Steps) -> Iterator[Steps]:
    """Each word of the state is a NaN in turn. Where that is no fault it is dropped, and need not be so alike."""
    words = np.arange(len(controller.commands), some.memory.shape[1])
    steps = replace(some.part(words % len(some)), name="corrupted state", sound=False)
    steps.memory[np.arange(len(words)), words] = np.nan
    if (faulty := steps.answers_of(ReferencePilot(controller)).status & Status.FAULT != 0).any():
        yield steps.part(faulty)
