"""The inputs that the C and the reference both get. They are seeded, so a verdict repeats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import Signal, ranges
from auvdock.core.stages import Network
from auvdock.core.stages.wiring import operations
from auvdock.core.task import Task
from auvdock.simulation.loop import History
from auvdock.targets.reference import ReferencePilot

FLOWN, ODD_HANDOVERS, NULL_HANDOVERS = "flown runs", "odd hand-overs", "null hand-overs"
_RUNS, _OPERATIONS_A_SET = 8192, 150_000_000  # a slow controller gets fewer runs
_EPISODES, _EPISODE_STEPS, _SMOOTHING, _BROKEN_STEPS = 8, 250, 0.95, 0.02
_NOT_FINITE = (np.nan, -np.nan, np.inf, -np.inf)
_LARGEST = float(np.finfo(np.float32).max)
_LAST_BITS = 1e-15  # of the largest entry of a vector


@dataclass(frozen=True)
class Cases:
    """Runs of equal length: a reset with each row of `handover`, then a step for each entry of `obs`."""

    name: str
    handover: Array
    obs: Array  # by step, run and entry
    comparable: bool = True  # if not, the arithmetic may overflow, and only a finite, limited command is asked for
    upsets: Array | None = None  # for each run, a word of the state that becomes a NaN before the last step
    null_handover: bool = False  # the C gets a null pointer, which stands for a `handover` of NaN

    def part(self, steps: int, runs: Array | slice) -> "Cases":
        upsets = self.upsets[runs] if self.upsets is not None and steps >= len(self.obs) else None
        return replace(self, handover=self.handover[runs], obs=self.obs[:steps, runs], upsets=upsets)

    @property
    def script(self) -> tuple[Array | None, Array, Array]:
        """The arguments of `HostPilot.play`."""
        upsets = np.full(len(self.handover), -1) if self.upsets is None else self.upsets
        return None if self.null_handover else self.handover, upsets, self.obs

    def answers_of(self, reference: ReferencePilot, followed: Array | None = None) -> tuple[Array, Array]:
        """Commands and statuses, by step and run.

        After each step the reference takes the command in `followed` for its own, so that one flip stays one.
        """
        cmd = np.empty((*self.obs.shape[:2], self.handover.shape[1]))
        status, guard = np.empty(self.obs.shape[:2], np.int32), reference.guard
        repeats = repeated(self.obs) & (True if followed is None else repeated(followed))
        reference.reset(self.handover)
        step = 0
        while step < len(self.obs):
            if self.upsets is not None and step == len(self.obs) - 1:
                reference.upset(self.upsets)
            before = [array.copy() for array in (reference.last, *reference.state.values())] if repeats[step] else []
            cmd[step], status[step] = reference.step(self.obs[step])
            if followed is not None:
                limited = np.clip(followed[step], guard.cmd_low, guard.cmd_high)
                reference.last = np.where(np.isfinite(followed[step]), limited, reference.last)
            step += 1
            if before and all(map(_is_at_rest, before, (reference.last, *reference.state.values()))):
                end = step + np.append(repeats[step:-1], False).argmin()  # nothing changes until the inputs do
                cmd[step:end], status[step:end], step = cmd[step - 1], status[step - 1], int(end)
        return cmd, status


def _is_at_rest(before: Array, after: Array) -> bool:
    """But for its last bits, in which a filter that has settled may go round for ever."""
    return bool((np.abs(after - before) <= _LAST_BITS * np.abs(before).max(axis=1, keepdims=True, initial=0)).all())


class Sampler:
    """Draws observations and hand-overs. A signal with no range is taken to be within 3 of zero, as if normalised."""

    def __init__(self, controller: Controller) -> None:
        self.rng = np.random.default_rng(1)
        self.low, self.high = _finite_ranges(controller.observations)
        self._commands = _finite_ranges(controller.commands)
        self.steps = 2 if controller.task or controller.remembers else 1
        width = len(controller.observations) + len(controller.commands)
        most = _RUNS // 4 if controller.remembers else _RUNS  # its first steps are only a part of the matter
        most = min(most, _OPERATIONS_A_SET // (1 + sum(map(operations, controller.stages.values()))))
        self.runs = max(64, min(most, 1_000_000 // width, 10**10 // (1 + weight_bytes(controller))))

    def cases(self, name: str, obs: Array, comparable: bool = True) -> Cases:
        return Cases(name, self.handovers(obs.shape[1]), obs.astype(np.float32), comparable)

    def handovers(self, runs: int) -> Array:
        return self.rng.uniform(*self._commands, (runs, len(self._commands[0]))).astype(np.float32)

    def anywhere(self, *shape: int) -> Array:
        return self.rng.uniform(self.low, self.high, (*shape, len(self.low)))

    def central(self, *shape: int) -> Array:
        """Nearer to zero, where a controller works and its commands do not saturate."""
        centre = np.clip(0, self.low, self.high)
        return np.asarray(centre + (self.anywhere(*shape) - centre) * self.rng.uniform(0, 1, (*shape, 1)) ** 2)

    def mixed(self, runs: int) -> Array:
        """Half anywhere and half central, in single precision."""
        return np.vstack([self.anywhere(runs // 2), self.central(runs // 2)]).astype(np.float32)

    def corners(self, runs: int) -> Array:
        """Which entries are at their upper limit: every corner in turn, or random ones if there are too many."""
        size = len(self.low)
        if 2**size > runs:
            return self.rng.random((runs, size)) < 0.5
        return np.asarray(np.arange(runs)[:, None] >> np.arange(size) & 1 == 1)

    def some_replaced(self, values: Array, others: Array) -> Array:
        """One entry of each row, and each of the rest by a chance of one in four, are taken from `others`."""
        chance = self.rng.random(values.shape)
        alone = self.rng.random((*values.shape[:-1], 1)) < 0.5
        return np.where((chance == chance.min(axis=-1, keepdims=True)) | ((chance < 0.25) & ~alone), others, values)


def weight_bytes(controller: Controller) -> int:
    return sum(len(stage.data) for stage in controller.all_stages.values() if isinstance(stage, Network))


def repeated(values: Array) -> Array:
    """Which steps have the very values of the step before, in every run."""
    now, before = values[1:], values[:-1]
    return np.append(False, ((now == before) | (np.isnan(now) & np.isnan(before))).all(axis=(1, 2)))


def made_cases(controller: Controller) -> Iterator[Cases]:
    draw = Sampler(controller)
    rng, steps, runs, low, high = draw.rng, draw.steps, draw.runs, draw.low, draw.high
    few = (steps, runs // 4)
    every_entry = (*few, len(low))
    yield draw.cases("the whole range", np.hstack([draw.anywhere(steps, runs), draw.central(steps, runs)]))

    inset = rng.uniform(0, 0.2, (runs, len(low))) * (high - low) * (np.arange(runs) >= runs // 4)[:, None]
    corners = np.where(draw.corners(runs), high - inset, low + inset)
    yield draw.cases("corners", np.stack([corners] * steps))

    marks = np.array([low, high, np.clip(0, low, high), np.clip(-0.0, low, high), np.clip(1e-40, low, high)], "f4")
    marks = np.vstack([marks, np.nextafter(marks[:2], np.inf), np.nextafter(marks[:2], -np.inf)])
    edges = marks[rng.integers(len(marks), size=every_entry), np.arange(len(low))]
    yield draw.cases("edges and zeros", draw.some_replaced(draw.central(*few), edges))

    excess = (high - low) * 10 ** rng.uniform(-4, 1, every_entry)
    beyond = np.where(rng.random(every_entry) < 0.5, low - excess, high + excess)
    yield draw.cases("beyond the range", draw.some_replaced(draw.central(*few), beyond))

    huge = rng.choice([-1, 1], every_entry) * np.minimum(10 ** rng.uniform(3, 42, every_entry), _LARGEST)
    clamped = bool(np.isfinite(ranges(controller.observations)).all())
    yield draw.cases("huge values", draw.some_replaced(draw.central(*few), huge), comparable=clamped)

    obs = draw.central(2 * steps, runs // 4)
    broken = draw.some_replaced(obs, rng.choice(_NOT_FINITE, obs.shape))
    yield draw.cases("not finite", np.where(rng.random((*obs.shape[:2], 1)) < 0.5, broken, obs))
    if controller.remembers:
        yield _episodes(draw)
    if controller.task:
        yield from _cases_with_memory(draw, controller.task)


def flown_cases(task: Task, histories: list[History]) -> Cases:
    """Whole runs, with the observations that the C itself brought about. After its end, a run's last one repeats."""
    steps, columns = max(len(history.obs) for history in histories), []
    for history in histories:
        last = np.maximum(np.isfinite(history.status).sum(axis=0) - 1, 0)
        columns.append(history.obs[np.minimum(np.arange(steps)[:, None], last), np.arange(len(last))])
    obs = np.hstack(columns).astype(np.float32)
    return Cases(FLOWN, np.tile(np.array(task.handover, np.float32), (obs.shape[1], 1)), obs)


def _episodes(draw: Sampler) -> Cases:
    """For a network with memory. Half of them wander and half jump about, and a few steps are not finite."""
    obs = draw.central(_EPISODE_STEPS, _EPISODES)
    for step in range(1, _EPISODE_STEPS):
        obs[step, ::2] += _SMOOTHING * (obs[step - 1, ::2] - obs[step, ::2])
    broken = draw.some_replaced(obs, draw.rng.choice(_NOT_FINITE, obs.shape))
    return draw.cases("episodes", np.where(draw.rng.random((*obs.shape[:2], 1)) < _BROKEN_STEPS, broken, obs))


def _cases_with_memory(draw: Sampler, task: Task) -> Iterator[Cases]:
    rng, runs = draw.rng, draw.runs // 8

    yield draw.cases("one observation, held", np.stack([draw.central(64)] * 100))

    usual = draw.handovers(runs)
    cmd_low, cmd_high = ranges(task.commands)
    odd = np.array([cmd_low, cmd_high, 2 * cmd_low - cmd_high, 2 * cmd_high - cmd_low])
    odd = np.vstack([odd, np.outer([*_NOT_FINITE, _LARGEST, -_LARGEST], np.ones(len(cmd_low)))])
    handover = draw.some_replaced(usual, odd[rng.integers(len(odd), size=usual.shape), np.arange(len(cmd_low))])
    obs = draw.central(3, runs)
    obs[0, ::2] = np.nan  # the first command is then the hand-over itself
    yield Cases(ODD_HANDOVERS, handover.astype(np.float32), obs.astype(np.float32))
    yield Cases(NULL_HANDOVERS, np.full_like(usual[:8], np.nan), obs[:, :8].astype(np.float32), null_handover=True)


def _finite_ranges(signals: tuple[Signal, ...]) -> tuple[Array, Array]:
    low, high = ranges(signals)
    return np.where(low > -1e30, low, np.minimum(high, 0) - 3), np.where(high < 1e30, high, np.maximum(low, 0) + 3)
