"""The recent past, so that a late reading is compared with the state of its own time.

The filter keeps how far each state that a late sensor sees has moved since each of the last few periods. A correction
of the present then corrects the past too. One of a rate also corrects how far the state has moved.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.rounding import each_significant
from auvdock.core.symbols import at_least, at_most
from auvdock.navigation.plan import Plan
from auvdock.navigation.vectors import Vectors

_STAMP_DOUBT = 0.3  # periods: the standard deviation of the error of a stated age


@dataclass(frozen=True)
class Past:
    """In the order of the mean."""

    mean: Symbol
    slopes: Symbol  # of its error, by the present mean's
    variances: Symbol  # of what the present cannot tell of it
    blur: Symbol  # the standard deviation of how far it moved in the time by which the reading's age is in doubt


class History:
    def __init__(self, plan: Plan) -> None:
        self._plan, model, trials = plan, plan.model, plan.analysis.trials
        late = [name for name in plan.fused if plan.habits[name].oldest]
        seen = {at for name in late for at in model.depends(model.readings[name]) if at < model.n_states}
        self._rows = [at for at, variable in enumerate(plan.kept) if variable in seen]
        self._depth = max((plan.habits[name].oldest for name in late), default=0)
        self._causes = [
            (row, col)
            for row in self._rows
            for col, cause in enumerate(plan.kept)
            if row < len(plan.moving)
            and col != row
            and col in plan.sensitive
            and cause in model.depends(model.rates[plan.kept[row]])
        ]
        own = -np.median(np.diagonal(trials.slopes[trials.valid], axis1=1, axis2=2), axis=0).clip(max=0)
        self._decays = each_significant(np.array([own[at] if at in plan.moving else 0 for at in plan.kept]), 2)

        labels = plan.labels(plan.kept)
        self.entries = tuple(labels[row] for row in self._rows)
        self.ages = tuple(f"since {age} ago" for age in range(1, self._depth))
        self.trend_labels = (
            *(f"change of {label}" for label in self.entries),
            *(f"rate of {labels[row]} by {labels[col]}" for row, col in self._causes),
            *(f"walk of {label}" for label in labels[: len(plan.moving)] if late),
        )

    def trend(self, change: Symbol, slopes: Symbol, walk: Symbol) -> list[Symbol]:
        """What the prediction knows of the latest period, under `trend_labels`."""
        return [*(change[row] for row in self._rows), *(slopes[at] for at in self._causes), walk] if self._rows else []

    def age(self, v: Vectors, name: str) -> Symbol:
        """Of a sensor's reading, in periods."""
        habits = self._plan.habits[name]
        if habits.stamp is None:
            return ca.SX((habits.soonest + habits.latest) / 2)
        return at_least(v.reading[habits.stamp] * (1 / self._plan.task.period), 0)

    def when_measured(self, v: Vectors, mean: Symbol, name: str) -> Past:
        """Between two periods it is interpolated."""
        habits, size, age = self._plan.habits[name], mean.numel(), self.age(v, name)
        if not habits.oldest or not self._rows:
            return Past(mean, ca.SX.eye(size), ca.SX.zeros(size), ca.SX.zeros(size))
        moves = self._moves(v)
        moved = sum(at_least(1 - ca.fabs(age - at), 0) * moves[at] for at in range(1, habits.oldest + 1))
        lasted = column([_lasted(decay, age * self._plan.task.period) for decay in self._decays])
        effects, walk = self._rates(v) @ ca.diag(lasted), ca.SX.zeros(size)
        walk[: len(self._plan.moving)] = v("trend", len(self.trend_labels))[-len(self._plan.moving) :]
        choices = habits.latest - habits.soonest + 1
        pace = (moves[habits.latest] - moves[habits.soonest]) / max(choices - 1, 1)
        doubt = float(np.sqrt((choices**2 - 1) / 12)) if habits.stamp is None else _STAMP_DOUBT
        return Past(
            mean=mean - moved - self._corrections(v, mean, age) * at_most(age, 1),
            slopes=ca.SX.eye(size) - effects,
            variances=age * (walk + (effects * effects) @ walk / 3),
            blur=pace * doubt,
        )

    def following(self, v: Vectors, mean: Symbol) -> list[Symbol]:
        """The next history, given this period's last mean."""
        moves = self._moves(v)
        return [(moves[age] + self._corrections(v, mean, age))[self._rows] for age in range(1, self._depth)]

    def _moves(self, v: Vectors) -> list[Symbol]:
        """Up to the predicted mean, by age."""
        count = len(self._rows)
        change, stored = v("trend", len(self.trend_labels))[:count], v("history", count * len(self.ages))
        moves = [ca.SX.zeros(len(self._plan.kept)) for _ in range(self._depth + 1)]
        for age in range(1, self._depth + 1):
            moves[age][self._rows] = change + (stored[(age - 2) * count : (age - 1) * count] if age > 1 else 0)
        return moves

    def _corrections(self, v: Vectors, mean: Symbol, age: Symbol) -> Symbol:
        """What this period's readings add to the moves. Those of a direct state say nothing of its past."""
        n, corrected = len(self._plan.coupled), mean - v.mean("predicted")
        own = column([corrected[at] if at >= n and at in self._rows else 0 for at in range(mean.numel())])
        rates, seconds = self._rates(v)[:, :n], age * self._plan.task.period
        for decay in sorted({*self._decays[:n]}):  # these sums are the same for every age
            alike = np.flatnonzero(self._decays[:n] == decay).tolist()
            own += (rates[:, alike] @ corrected[alike]) * _lasted(decay, seconds)
        return own

    def _rates(self, v: Vectors) -> Symbol:
        """How the rate of each state that is remembered varies with the other variables."""
        size = len(self._plan.kept)
        rates, trend = ca.SX(size, size), v("trend", len(self.trend_labels))
        for at, (row, col) in enumerate(self._causes, start=len(self._rows)):
            rates[row, col] = trend[at]
        return rates


def _lasted(decay: float, seconds: Symbol) -> Symbol:
    """For how much of this time a present error was there. One that decays fast cannot be old."""
    return seconds / (1 + decay * seconds)
