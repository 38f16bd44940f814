"""Many runs of a task side by side, stepped by one compiled call: where the learners gather experience."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, clip
from auvdock.core.record import Array
from auvdock.core.signal import by_name, ranges
from auvdock.design.learning.reward import shaped_reward
from auvdock.design.learning.syllabus import Mixture
from auvdock.design.learning.world import World, draw_chance
from auvdock.simulation.batched import Batched
from auvdock.simulation.outcomes import FLYING, is_docked, judge, outcome_names

_SPARES_A_RUN = 4


class Rules:
    """A world with its actions and reward, compiled. `command` takes an action and the last command to the next."""

    def __init__(
        self, world: World, command: Callable[[Symbol, Symbol], Symbol], reward: Formula | None = None
    ) -> None:
        task = world.task
        action = ca.SX.sym("action", len(task.commands))
        period = world.period(clip(command(action, world.last), *ranges(task.commands)))
        outcome, end = FLYING, period.truth[-1]
        for before, after in reversed(list(zip(period.truth, period.truth[1:], strict=False))):
            # The substeps are long, so a contact is judged where the straight line between two meets the goal.
            far, near = (
                ca.sqrt(task.goal.squared_norm(task.goal.offsets(by_name(task.observations, obs))))
                for obs in (before, after)
            )
            share = ca.if_else(near <= 1, clip((far - 1) / ca.fmax(far - near, 1e-9) + 1e-6, 0, 1), 1)
            obs = before + share * (after - before)
            verdict = judge(task, obs, period.t if after is period.truth[-1] else 0)
            outcome, end = ca.if_else(verdict == FLYING, outcome, verdict), ca.if_else(verdict == FLYING, end, obs)

        self.world, self.timed_out = world, len(outcome_names(task)) - 1
        docked = is_docked(task, outcome)
        failed = (outcome > len(task.soft)) * (outcome < self.timed_out)
        diverged = outcome == self.timed_out - 1
        if reward:
            gain = reward.function(period.x, end, period.cmd, docked, failed)
        else:
            gain = shaped_reward(task, period.truth[0], end, period.change, docked, failed)
        results = {
            "following": period.carry,
            "features": period.features,
            "reward": ca.if_else(diverged, -10, gain),
            "outcome": outcome,
        }
        self.kernel = Batched(world.formula({"action": action}, results), {"action", "features", "reward"})


class Arena:
    """Arrays have one column a run. Fill `action` and `step`; then `restart` the runs that have ended."""

    def __init__(self, rules: Rules, mixture: Mixture, runs: int, rng: np.random.Generator) -> None:
        self.rules, self._mixture = rules, mixture
        self._now = rules.world.start(mixture, rng, runs)
        self._spare, self._unused = self._now, np.arange(0)
        self.features = self._now.features
        self.action = np.zeros((len(rules.world.task.commands), runs), np.float32)
        self._chance = np.zeros_like(self._now.sensors)
        reward, outcome = np.zeros((1, runs), np.float32), np.zeros((1, runs))
        self.reward, self.outcome = reward[0], outcome[0]
        carry = self._now.carry
        self._advance = rules.kernel.bind(
            carry, self._now.conditions, self._chance, self.action, carry, self.features, reward, outcome
        )
        self.state = list(self._now)

    def step(self, rng: np.random.Generator) -> None:
        draw_chance(rng, self._now.sensors, self._chance)
        self._advance()

    def restart(self, runs: Array, rng: np.random.Generator) -> None:
        if len(runs) > len(self._unused):  # starts are drawn in bulk, since few runs end in any one period
            count = _SPARES_A_RUN * len(self.reward)
            self._spare, self._unused = self.rules.world.start(self._mixture, rng, count), rng.permutation(count)
        taken, self._unused = self._unused[: len(runs)], self._unused[len(runs) :]
        for now, spare in zip(self._now, self._spare, strict=True):
            now[:, runs] = spare[:, taken]

    def forget_spares(self) -> None:
        """After this, what follows depends only on `state` and the generator."""
        self._unused = np.arange(0)
