"""Multiple shooting: the unknowns, and each window's first state, that make the predictions' errors least.

The loss is Cauchy's, so an outlier has almost no say, and each unknown has a weak Gaussian prior. The first states are
eliminated window by window, so time and memory grow only in proportion to the log.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from auvdock.core.record import Array
from auvdock.fitting.first_states import first_states
from auvdock.fitting.predictor import Predictor
from auvdock.fitting.statistics import reading_variation
from auvdock.fitting.windows import Windows

_CAUCHY = 5.0  # standard deviations, at which a reading counts half
_DIVERGED = 1e6  # standard deviations that a prediction which is not finite counts as
_NEAR_A_BOUND = 1e-3  # of the prior
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_TRIES = 3.0, 0.01, 5  # the damping is in units of the prior's weight
_BLOCKS = 24  # that are held out in turn
_STEP_SHARES = (1.0, 0.3, 0.0)  # tried of the step in each window's first state


@dataclass(frozen=True)
class Linearisation:
    """The Gram matrices of [errors, slopes], block by block, with the first states at their best for any unknowns."""

    grams: Array
    steps: Array  # by window, of its first state: towards its best, and then for a change in each unknown


class Estimator:
    """`point` has each unknown, and each condition once a log, as its distance from the first guess over its prior."""

    linear: Linearisation  # at `point`, once it is solved

    def __init__(self, predictor: Predictor, windows: Windows, point: Array | None, states: Array | None) -> None:
        self.predictor, self.windows, self.noise = predictor, windows, reading_variation(windows, predictor.angles)
        unknowns, logs = predictor.model.unknowns, len(windows.origins)
        copies = np.array([logs if unknown.kind == "condition" else 1 for unknown in unknowns])
        self.owners = np.repeat(np.arange(len(unknowns)), copies)  # the unknown of each entry of a point
        self.entries = (np.cumsum(copies) - copies)[:, None] + np.minimum(windows.logs, copies[:, None] - 1)
        self._guess, self._low, self._high = np.array([(u.value, u.low, u.high) for u in unknowns]).T[:, self.owners]
        self.priors = predictor.priors[self.owners]
        self.point = np.zeros(len(self.owners)) if point is None else (self.values(point) - self._guess) / self.priors
        self._damping = _FIRST_DAMPING
        self.free = np.array([unknowns[owner].kind != "inertia" for owner in self.owners])  # the others are held
        if states is None:
            states = first_states(predictor, windows, self.values(self.point)[self.entries], self.noise)
        self.states, self._guessed_states = states, states
        shares = np.arange(len(windows)) * _BLOCKS // len(windows)
        self.blocks = np.unique(shares + _BLOCKS * windows.logs, return_inverse=True)[1]

    def values(self, point: Array) -> Array:
        return np.clip(self._guess + self.priors * point, self._low, self._high)

    @property
    def at_bounds(self) -> Array:
        values = self.values(self.point)
        return np.minimum(values - self._low, self._high - values) < _NEAR_A_BOUND * self.priors

    def errors(self, point: Array, states: Array) -> Array:
        predicted = self.predictor.predict(self.windows, self.values(point)[self.entries], states).readings
        return self.predictor.errors(self.windows, predicted)

    def solve(self, tolerance: float, most_steps: int) -> bool:
        """Damped Gauss-Newton steps. Whether they converged.

        Many drags end at zero, so each step is solved exactly within its bounds. `least_squares` stops a step at the
        first bound that it meets, and there needs several times as many.
        """
        cost, self.linear = self._losses(self.point, self.states).sum() + self.point @ self.point, self.linearise()
        for _ in range(most_steps):
            for _ in range(_MOST_TRIES):
                point = self.point + self._step()
                states, losses = self._best_states(point)
                gain = cost - losses.sum() - point @ point
                self._damping = max(self._damping / 10, _LEAST_DAMPING) if gain > 0 else self._damping * 30
                if gain > 0:
                    break
            else:
                self._damping = _FIRST_DAMPING
                return True
            self.point, self.states, cost = point, states, cost - gain
            self.linear = self.linearise()
            if gain < tolerance * cost:
                return True
        return False

    def _step(self) -> Array:
        free, gram, step = self.free, self.linear.grams.sum(axis=0), np.zeros(len(self.point))
        curvature = gram[1:, 1:][np.ix_(free, free)] + (1 + self._damping) * np.eye(free.sum())
        sizes = np.sqrt(np.diag(curvature))
        factor = np.linalg.cholesky(curvature / np.outer(sizes, sizes) + 1e-12 * np.eye(len(sizes)))
        target = -np.linalg.solve(factor, (gram[1:, 0] + self.point)[free] / sizes)
        room = [((bound - self._guess) / self.priors - self.point)[free] * sizes for bound in (self._low, self._high)]
        step[free] = lsq_linear(factor.T, target, room, method="bvls").x / sizes
        return step

    def linearise(self) -> Linearisation:
        values, count = self.values(self.point)[self.entries], len(self.entries) + 1
        grams = np.zeros((self.blocks.max() + 1, len(self.point) + 1, len(self.point) + 1))
        steps = np.empty((len(self.windows), len(self.states), count))
        drift = self._drift(self.states)
        for part, predicted, slopes in self.predictor.slopes(self.windows, values, self.states):
            errors = self.predictor.errors(self.windows[part], predicted)
            weights = np.nan_to_num(1 / np.hypot(self.noise[:, None], errors / _CAUCHY))
            rows = np.concatenate([errors[:, :, None], slopes], axis=2) * weights[:, :, None]
            rows = np.ascontiguousarray(rows.reshape(-1, *rows.shape[2:]).transpose(2, 0, 1))
            rows[~(np.abs(rows) < _DIVERGED)] = 0
            gram = rows.mT @ rows
            gram[:, count:, 0] += drift[:, part].T
            gram[:, 0, 0] += (drift[:, part] ** 2).sum(axis=0)
            coupling = gram[:, count:, :count]
            steps[part] = -np.linalg.solve(gram[:, count:, count:] + np.eye(len(drift)), coupling)
            reduced = gram[:, :count, :count] + coupling.mT @ steps[part]
            for one, block, entries in zip(reduced, self.blocks[part], self.entries[:, part].T, strict=True):
                places = np.append(0, entries + 1)
                grams[block][np.ix_(places, places)] += one
        return Linearisation(grams, steps)

    def _best_states(self, point: Array) -> tuple[Array, Array]:
        """Each window's first state for these unknowns, and its loss."""
        change = np.vstack([np.ones(len(self.windows)), (point - self.point)[self.entries]])
        step = np.einsum("wsu,uw->sw", self.linear.steps, change) * self.predictor.scales[:, None]
        options = np.array([self.states + share * step for share in _STEP_SHARES])
        losses = np.array([self._losses(point, states) for states in options])
        return np.take_along_axis(options, losses.argmin(axis=0)[None, None], axis=0)[0], losses.min(axis=0)

    def _losses(self, point: Array, states: Array) -> Array:
        sizes = np.fmin(np.abs(self.errors(point, states)) / self.noise[:, None], _DIVERGED)
        losses = np.where(np.isfinite(self.windows.readings), _CAUCHY**2 * np.log1p((sizes / _CAUCHY) ** 2), 0)
        return losses.sum(axis=(0, 1)) + (self._drift(states) ** 2).sum(axis=0)

    def _drift(self, states: Array) -> Array:
        """The first states have a weak prior too, for those that a window's readings leave open."""
        return (states - self._guessed_states) / self.predictor.scales[:, None]
