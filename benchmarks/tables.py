"""Tables at 501 x 501, against value iteration on scipy.sparse and against pyro-udes, and at ten times the cells.

Times are CPU seconds over all threads, so a second core is no advantage.
"""

import contextlib
import io
import math
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse

from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.design.cells import Settings, tabulate
from auvdock.design.cells.layout import edges_of
from auvdock.design.cells.observed import observed_grid
from auvdock.design.cells.solve import TOLERANCE, solve
from auvdock.design.cells.transitions import Transitions, map_cells
from auvdock.problems import built_in
from ratios import Ratio, show

CELLS = 501


def measure() -> list[Ratio]:
    motor = built_in("dc_motor")
    ours, theirs = _least_times([partial(tabulate, motor, Settings(cells=CELLS)), partial(_pyro, motor)], repeats=2)
    whole = Ratio(f"build and solve dc_motor, {CELLS} x {CELLS}", "pyro-udes", "s", ours, theirs)
    return [*(_solve_alone(built_in(name)) for name in ("dc_motor", "car_on_hill")), whole]


def scaling(problem: Problem) -> tuple[float, float]:
    """How many times the time and the peak memory in arrays grow from 501 x 501 to ten times the cells."""
    jobs = [partial(tabulate, problem, Settings(cells=cells)) for cells in (CELLS, round(CELLS * math.sqrt(10)))]
    times, peaks = _least_times(jobs, repeats=2), []
    for job in jobs:
        tracemalloc.start()
        job()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return times[1] / times[0], peaks[1] / peaks[0]


def _solve_alone(problem: Problem) -> Ratio:
    """Both get the same transitions, already in their own format, and stop at the same tolerance."""
    grid, settings = observed_grid(problem.task), Settings()
    transitions = map_cells(grid, edges_of(grid, [CELLS] * 2, settings), problem.task.period, settings)
    our_solver, their_solver = partial(solve, transitions, grid.failure), _value_iteration(transitions, grid.failure)
    ours, theirs = _least_times([our_solver, their_solver], repeats=3)
    if (gap := np.abs(our_solver().value.ravel() - their_solver()).mean()) > 0.01:
        raise AssertionError(f"the two solvers disagree by {gap:g} s on average")
    return Ratio(f"solve {problem.task.name}, {CELLS} x {CELLS}", "scipy.sparse value iteration", "s", ours, theirs)


def _value_iteration(transitions: Transitions, failure: float) -> Callable[[], Array]:
    """In single precision, with the rows of each action together, so that the minimum runs over contiguous memory."""
    cells = math.prod(transitions.shape)
    parts = transitions.weight, transitions.to.astype(np.int32), transitions.first.astype(np.int32)
    by_action = np.arange(len(transitions.cost)).reshape(cells, -1).T.ravel()
    matrix, cost = sparse.csr_array(parts, shape=(len(by_action), cells))[by_action], transitions.cost[by_action]

    def iterate() -> Array:
        value = np.full(cells, failure, np.float32)
        while True:
            backed_up = matrix @ value
            backed_up += cost
            better = np.minimum(backed_up.reshape(-1, cells).min(axis=0), value)
            if (value - better).max() <= TOLERANCE * failure:
                return better
            value = better

    return iterate


def _pyro(problem: Problem) -> None:
    """Its faster solver, with a step ten times ours, which cuts its iterations, and no history kept."""
    with mock.patch("matplotlib.use"):  # it asks for a window on import
        from pyro.analysis.costfunction import TimeCostFunction
        from pyro.dynamic.system import ContinuousDynamicSystem
        from pyro.planning.discretizer import GridDynamicSystem
        from pyro.planning.dynamicprogramming import DynamicProgrammingWithLookUpTable

    task, step = problem.task, 0.05
    (k, tau), (angle, speed) = task.plant.nominal, (high for _, high in task.goal.spans.values())
    motor = ContinuousDynamicSystem(2, 1, 2)
    motor.f = lambda x, u, t=0: np.array([x[1], (k * u[0] - x[1]) / tau])
    (motor.x_lb, motor.x_ub), (motor.u_lb, motor.u_ub) = ranges(task.observations), ranges(task.commands)
    cost = TimeCostFunction(np.zeros(2))
    cost.INF, cost.g = 2 * task.timeout, lambda x, u, t=0: float(abs(x[0]) > angle or abs(x[1]) > speed)
    with contextlib.redirect_stdout(io.StringIO()):
        solver = DynamicProgrammingWithLookUpTable(GridDynamicSystem(motor, [CELLS] * 2, [3], step), cost)
        solver.save_time_history = False
        solver.compute_steps(round(3 / step))  # the slowest start takes 2.5 s; its own test for convergence runs longer


def _least_times(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    times = np.empty((repeats, len(jobs)))
    for repeat in range(repeats):
        for position, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[repeat, position] = time.process_time() - start
    return list(times.min(axis=0))


if __name__ == "__main__":
    show(measure())
    for name in ("dc_motor", "car_on_hill"):
        print("{}, ten times the cells: {:.1f}x the time, {:.1f}x the memory".format(name, *scaling(built_in(name))))
