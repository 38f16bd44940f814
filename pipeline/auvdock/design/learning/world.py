"""One control period of a task as a single CasADi expression: actuators, plant, sensors and features.

It is the task's own plant, made cheap: states that no observation depends on are frozen, and the steps are as long
as accuracy allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, clip
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.design.learning.syllabus import Mixture
from auvdock.simulation import draws
from auvdock.simulation.actuators import lags
from auvdock.simulation.batched import Batched


@dataclass(frozen=True)
class Period:
    """What one period does to `World.carry`, given the command."""

    carry: Symbol
    features: Symbol
    x: Symbol
    t: Symbol
    truth: list[Symbol]  # the true observation at the start, and after each substep
    cmd: Symbol  # within its limits
    change: Symbol  # of each command, over its largest size


class Starts(NamedTuple):
    """One column a run."""

    carry: Array
    features: Array
    conditions: Array
    sensors: Array  # the level of each observation's noise, and the chance of a dropout


class World:
    """`carry` is all that changes during a run and `conditions` all that does not. `chance` is a period's sensor
    errors, and 1 if its observation is lost.
    """

    def __init__(self, task: Task, features: Formula, scenarios: Sequence[Scenario]) -> None:
        self.task, self.features = task, features
        n_cmd = len(task.commands)
        self._lagging = any(lags(task, scenario).any() for scenario in scenarios)
        self._dropouts = any(scenario.dropout for scenario in scenarios)
        self._depth = max(1, *(scenario.delay for scenario in scenarios))
        self._moving = _observable_states(task)
        self._substeps = self._fewest_substeps(scenarios[0])
        self._sizes = {
            "x": len(task.plant.states),
            "t": 1,
            "sent": n_cmd * self._depth,  # the latest commands, newest first
            "actuators": n_cmd * self._lagging,
            "memory": features.inputs["memory"],
            "lost": int(self._dropouts),
        }
        self.carry = ca.SX.sym("carry", sum(self._sizes.values()))
        self.chance = ca.SX.sym("chance", len(task.observations) + 1)
        self.conditions = ca.SX.sym("conditions", len(task.plant.parameters) + 1 + n_cmd)
        self.n_features = len(features.outputs["features"])
        self._now = dict(
            zip(
                self._sizes, ca.vertsplit(self.carry, [0, *np.cumsum(list(self._sizes.values())).tolist()]), strict=True
            )
        )
        self.last = self._now["sent"][:n_cmd]
        self._param, self._delay, self._half_closed = ca.vertsplit(
            self.conditions, [0, *(len(task.plant.parameters) + np.array([0, 1, 1 + n_cmd])).tolist()]
        )
        carry, seen = self._sense(self._now, self._observe(self._now["x"], 0))
        self._begin = Batched(self.formula({}, {"following": carry, "features": seen}), {"features"})

    def formula(self, inputs: dict[str, Symbol], outputs: dict[str, Symbol]) -> Formula:
        return Formula.trace(
            {"carry": self.carry, "conditions": self.conditions, "chance": self.chance, **inputs}, outputs
        )

    def period(self, wanted: Symbol) -> Period:
        task, now = self.task, self._now
        low, high = ranges(task.commands)
        cmd = ca.if_else(now["lost"], self.last, wanted) if self._dropouts else ca.SX(wanted)
        for at, command in enumerate(task.commands):
            if np.isfinite(reach := command.slew * task.period):
                cmd[at] = clip(cmd[at], self.last[at] - reach, self.last[at] + reach)
        sent = [cmd, *ca.vertsplit(now["sent"], len(task.commands))]
        acting = cmd
        for age in range(1, self._depth + 1):
            acting = ca.if_else(self._delay == age, sent[age], acting)

        x, t, actuators = now["x"], now["t"], now["actuators"]
        truth = [self._observe(x, t)]
        for _ in range(self._substeps):
            u = acting
            if self._lagging:
                u = actuators + self._half_closed * (acting - actuators)
                actuators = u + self._half_closed * (acting - u)
            x, t = self._move(x, u, self._param, self._substeps), t + task.period / self._substeps
            truth.append(self._observe(x, t))
        carry, features = self._sense(
            now | {"x": x, "t": t, "sent": ca.vertcat(*sent[:-1]), "actuators": actuators}, truth[-1]
        )
        return Period(carry, features, x, t, truth, cmd, (cmd - self.last) / np.maximum(-low, high))

    def start(self, mixture: Mixture, rng: np.random.Generator, count: int) -> Starts:
        """New runs, in the order of `mixture`."""
        task, parts = self.task, []
        shares = np.cumsum([0, *(share for _, share in mixture)])
        sizes = np.diff(np.floor(shares / shares[-1] * count + rng.random()).astype(int))  # fair even for one run
        for (scenario, _), size in zip(mixture, sizes, strict=True):
            x, param = draws.starts(task, scenario, draws.TRAINING_SEEDS + rng.integers(1 << 60, size=size))
            half_closed = 1 - np.exp(-task.period / self._substeps / 2 / np.maximum(lags(task, scenario), 1e-300))
            fixed = [
                scenario.delay,
                *half_closed,
                *(scenario.noise.get(signal.name, 0.0) for signal in task.observations),
                scenario.dropout,
            ]
            parts.append(np.vstack([x, param, np.repeat(np.array(fixed)[:, None], size, axis=1)]))
        x, conditions, sensors = np.split(np.hstack(parts), np.cumsum([self._sizes["x"], self.conditions.numel()]))
        carry = np.zeros((self.carry.numel(), count))
        commands = np.tile(task.handover, self._depth + self._lagging)
        carry[: len(x)], carry[len(x) + 1 :][: len(commands)] = x, commands[:, None]
        chance = draw_chance(rng, sensors, np.empty_like(sensors))
        chance[-1] = 0
        carry, features = self._begin(carry, conditions, chance)
        return Starts(carry, features, conditions, sensors)

    def _observe(self, x: Symbol, t: Symbol) -> Symbol:
        return self.task.observe.function(x, self._param, t)

    def _sense(self, parts: dict[str, Symbol], truth: Symbol) -> tuple[Symbol, Symbol]:
        seen = clip(truth + self.chance[:-1], *ranges(self.task.observations))
        features, memory = self.features.function(seen, parts["sent"][: self.last.numel()], parts["memory"])
        if self._dropouts:
            parts, memory = parts | {"lost": self.chance[-1]}, ca.if_else(self.chance[-1], parts["memory"], memory)
        return ca.vertcat(*(parts | {"memory": memory}).values()), features

    def _move(self, x: Symbol, u: Symbol, param: Symbol, substeps: int) -> Symbol:
        moved = self.task.plant.rk4(x, u, param, self.task.period / substeps)
        return ca.vertcat(*(moved[at] if at in self._moving else x[at] for at in range(x.numel())))

    def _fewest_substeps(self, scenario: Scenario) -> int:
        """The fewest that follow the plant's own step closely, under commands that jump between their limits."""
        task, rng = self.task, np.random.default_rng(0)
        x, u, param = task.plant.symbols()
        step = ca.SX.sym("step")
        moved = task.plant.rk4(x, u, param, step)[self._moving]
        mover = Batched(Formula.trace({"x": x, "u": u, "param": param, "step": step}, {"moved": moved}))
        first, parameters = draws.starts(task, scenario, np.arange(32))
        low, high = ranges(task.commands)
        commands = np.where(rng.random((6, len(low), 32)) < 0.6, high[:, None], low[:, None])

        def path(substeps: int) -> Array:
            state, steps, states = first.copy(), np.full((1, 32), task.period / substeps), []
            for command in np.repeat(commands, max(1, task.most_periods // 40), axis=0):
                for _ in range(substeps):
                    state[self._moving] = mover(state, command, parameters, steps)[0]
                states.append(state[self._moving])
            return np.array(states)

        exact = path(task.substeps)
        allowed = 0.01 * np.nanmax(np.abs(exact), axis=(0, 2), keepdims=True)
        tries = (count for count in (1, 2, 3, 4, 6, 8, 12, 16) if count < task.substeps)
        return next((n for n in tries if ((np.abs(path(n) - exact) <= allowed) | np.isnan(exact)).all()), task.substeps)


def draw_chance(rng: np.random.Generator, sensors: Array, out: Array) -> Array:
    """Fill `out`, which is like `sensors` or a stack of such, with sensor errors."""
    rng.standard_normal(out=out)
    out *= sensors
    if sensors[-1].any():
        out[..., -1, :] = rng.random(out[..., -1, :].shape) < sensors[-1]
    return out


def _observable_states(task: Task) -> list[int]:
    x, u, param = task.plant.symbols()
    found = task.observe.function(x, param, 0)
    for _ in task.plant.states:
        states = [at for at, needed in enumerate(ca.which_depends(found, x, 1, False)) if needed]
        found = ca.vertcat(x[states], task.plant.rates.function(x, u, param)[states])
    return states
