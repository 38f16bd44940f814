"""A cheaper period for training: states that nothing observes stand still, and substeps are as long as is accurate."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol
from auvdock.core.plant import Plant
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names, ranges
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.batched import Batched
from auvdock.simulation.period import Period

_TOLERANCE = 0.01  # of the largest value that a state takes
_SUBSTEPS_TRIED = (1, 2, 3, 4, 6, 8, 12, 16)
_TRIAL_RUNS = 32


def reduced_period(task: Task, scenarios: Sequence[Scenario]) -> Period:
    """Its accuracy is tried from the starts of the first scenario."""
    moving = observable_states(task)
    return Period(task, scenarios, _fewest_substeps(task, scenarios[0], moving), moving)


def observable_states(task: Task) -> list[int]:
    """The states that the truth depends on, at once or through the rates of others."""
    x, _, param = task.plant.symbols()
    return states_behind(task.plant, x, task.observe.function(x, param, ca.SX.sym("t")))


def states_behind(plant: Plant, x: Symbol, values: Symbol) -> list[int]:
    """The same for any `values`, which are expressions of the states `x`."""
    rates = plant.rates.function(x, *plant.symbols()[1:])

    def feeding(value: ca.SX) -> set[int]:
        return set(ca.jacobian_sparsity(value, x).get_col())

    found = sorted(feeding(values))
    while more := feeding(rates[found]) - set(found):
        found = sorted({*found, *more})
    return found


def _fewest_substeps(task: Task, scenario: Scenario, moving: list[int]) -> int:
    """The fewest that follow the plant's own step closely, under commands that jump between their limits."""
    (x, u, param), step = task.plant.symbols(), ca.SX.sym("step")
    moved = task.plant.rk4(x, u, param, step)[moving]
    mover = Batched(Formula.trace({"x": x, "u": u, "param": param, "step": step}, {"moved": moved}))
    first, parameters = draws.starts(task, scenario, np.arange(_TRIAL_RUNS))
    low, high = ranges(task.commands)
    commands = np.where(np.random.default_rng(0).random((6, len(low), _TRIAL_RUNS)) < 0.6, high[:, None], low[:, None])

    def path(substeps: int) -> Array:
        state, steps, states = first.copy(), np.full((1, _TRIAL_RUNS), task.period / substeps), []
        for command in np.repeat(commands, max(1, task.most_periods // 40), axis=0):
            for _ in range(substeps):
                state[moving] = mover(state, command, parameters, steps)[0]
            states.append(state[moving])
        return np.array(states)

    exact = path(task.substeps)
    allowed = _TOLERANCE * np.nanmax(np.abs(exact), axis=(0, 2), keepdims=True)
    excused = np.isnan(exact) | _out_of_bounds(task, exact, moving, parameters)[:, None]
    tries = (count for count in _SUBSTEPS_TRIED if count < task.substeps)
    return next((n for n in tries if ((np.abs(path(n) - exact) <= allowed) | excused).all()), task.substeps)


def _out_of_bounds(task: Task, path: Array, moving: list[int], parameters: Array) -> Array:
    """By period and run, whether it has ended out of bounds by then. A vehicle that tumbles on astern is chaotic."""
    (periods, _, runs), (low, high) = path.shape, ranges(task.observations)
    x = np.zeros((periods, runs, len(task.plant.states)))
    x[..., moving] = path.transpose(0, 2, 1)
    cases = {"x": x.reshape(periods * runs, -1), "param": np.tile(parameters.T, (periods, 1))}
    obs = task.observe.evaluate(cases | {"t": np.zeros((periods * runs, 1))})["obs"]
    outside = ((obs < low) | (obs > high))[:, np.isin(names(task.observations), task.bounds)].any(axis=1)
    ended = np.logical_or.accumulate(outside.reshape(periods, runs))
    return np.vstack([np.zeros((1, runs), bool), ended[:-1]])
