"""Flying the C, and keeping some of its steps to compare."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from auvdock.assess.verify.cases import Cases, repeated
from auvdock.assess.verify.steps import Steps, choice_words
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.targets.ports import Ported

Meddler = Callable[[int, Array, Array], tuple[Array, Array]]  # (period, runs, obs) to other obs, and the orders
_OF_EACH_KIND = 6  # steps that are always kept
_SHORTEST_LEAP = 200  # steps


class Recorder:
    """A pilot. It keeps this `share` of the steps by chance, and the first few of each kind: with that status, those
    orders, that change of mode, and a command within its limits or not.
    """

    def __init__(self, c: Ported, controller: Controller, share: float, meddle: Meddler | None = None) -> None:
        self._c, self._share, self._meddle = c, share, meddle
        self._choices, self._limits = choice_words(controller), ranges(controller.commands)
        self._rng, self._kinds, self._kept = np.random.default_rng(2), Counter[bytes](), list[Steps]()

    def reset(self, cmd: Array) -> None:
        self._c.reset(cmd)
        self._memory, self._status, self._period = self._c.memory(), np.zeros(len(cmd), int), 0

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        return self._step(obs, runs, self._share)

    def _step(self, obs: Array, runs: Array | None, share: float) -> tuple[Array, Array]:
        runs = np.arange(len(obs)) if runs is None else runs
        orders = np.zeros((len(runs), len(self._c.orders)), bool)
        if self._meddle:
            obs, orders = self._meddle(self._period, runs, obs)
        for order, given in zip(self._c.orders, orders.T, strict=True):
            if given.any():
                self._c.order(order, runs[given])
        cmd, status = self._c.step(obs, runs)
        before, after = self._memory[runs], self._c.memory(runs)
        kinds = np.column_stack([status, orders, self._safe(cmd), before[:, self._choices], after[:, self._choices]])
        kept = self._are_rare(kinds) | (self._rng.random(len(runs)) < share)
        if kept.any():
            self._kept.append(Steps("", before[kept], orders[kept], np.asarray(obs, np.float32)[kept]))
        self._memory[runs], self._status[runs], self._period = after, status, self._period + 1
        return cmd, status

    def play(self, cases: Cases) -> None:
        """Where the inputs stay the same for long, the steps from one that is kept to the next take a single call."""
        self.reset(cases.handover)
        repeats, leap, step = repeated(cases.obs), max(_SHORTEST_LEAP, int(1 / self._share)), 0
        while step < len(cases.obs):
            stretch, step = cases.obs[step : step + leap], step + leap
            if len(stretch) == leap and repeats[step - leap : step].all() and self._leapt(stretch[:-1]):
                self._step(stretch[-1], None, self._share * leap)
                continue
            for obs in stretch:
                self.step(obs)

    def steps(self, name: str) -> Steps | None:
        """All that were kept. There are none if every run ended where it started."""
        return Steps.joined(name, self._kept) if self._kept else None

    def _leapt(self, obs: Array) -> bool:
        """Takes all these steps, unless one is of a new kind, and might have to be kept."""
        steps, runs, size = obs.shape
        cmd, status = self._c.step(obs.reshape(-1, size), np.tile(np.arange(runs), steps))
        after, choices = self._c.memory(), self._choices
        same = (status.reshape(steps, runs) == self._status).all() and self._safe(cmd).all()
        if not (same and np.array_equal(after[:, choices], self._memory[:, choices])):
            self._c.resume(self._memory)
            return False
        self._memory, self._period = after, self._period + steps
        return True

    def _safe(self, cmd: Array) -> Array:
        return np.asarray((self._limits[0] <= cmd) & (cmd <= self._limits[1]))

    def _are_rare(self, kinds: Array) -> Array:
        rare = np.empty(len(kinds), bool)
        for at, kind in enumerate(map(np.ndarray.tobytes, kinds)):
            self._kinds[kind] += 1
            rare[at] = self._kinds[kind] <= _OF_EACH_KIND
        return rare
