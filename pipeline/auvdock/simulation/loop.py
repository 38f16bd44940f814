"""The one closed loop. It flies the reference, the compiled C and the emulated processors alike."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.batched import Batched
from auvdock.simulation.outcomes import FLYING, SOFT, is_docked, judge
from auvdock.targets.pilot import Pilot

# Given x, u and param, one column a run, returns a call that moves x on by one step of the plant, in place.
Integrator = Callable[[Array, Array, Array], Callable[[], None]]


@dataclass(frozen=True)
class History:
    """Indexed by period, run and entry. NaN once a run has ended."""

    state: Array
    obs: Array  # as the controller got it
    cmd: Array
    status: Array  # by period and run


@dataclass(frozen=True)
class Flights:
    """One row a run."""

    seeds: Array
    outcome: Array  # position in `outcome_names`
    docked: Array
    time: Array  # when it ended
    final: Array  # the true observation then
    travel: Array  # the sum of every command's changes, each over its largest size
    history: History | None

    @property
    def soft(self) -> Array:
        return np.asarray(self.outcome == SOFT)


class Simulator:
    """A task, compiled. The plant is its own CasADi model as vectorised C, unless `integrator` is another."""

    def __init__(self, task: Task, integrator: Integrator | None = None) -> None:
        self.task = task
        self._referee = Batched(_referee(task))
        if integrator is None:
            stepper = Batched(task.plant.stepper())
            self._integrator: Integrator = lambda x, u, param: stepper.bind(x, u, param, x)
        else:
            self._integrator = integrator

    def fly(self, pilot: Pilot, scenario: Scenario | str, seeds: Array | range, record: bool = False) -> Flights:
        """One run a seed. Memory grows with the number of seeds; a thousand or two at a time is fastest."""
        task, seeds = self.task, np.asarray(seeds, np.uint64)
        scenario = task.scenario(scenario) if isinstance(scenario, str) else scenario
        count, size = len(seeds), np.abs(ranges(task.commands)).max(axis=0)
        last = np.tile(task.handover, (count, 1))
        pending = deque([last.copy()] * scenario.delay)
        lagging = draws.lags(task, scenario).any()
        half_closed = draws.lag_closure(task, scenario, task.plant.step / 2)[:, None]  # the plant gets mid-step values

        # The fleet keeps one column for each of `runs`, and sheds those that have ended now and then.
        runs = np.arange(count)
        x, param = draws.starts(task, scenario, seeds)
        u, verdict = last.T.copy(), np.zeros((2 + len(task.observations), count))
        verdict[0], verdict[1] = FLYING, -task.plant.step
        integrate, referee = self._integrator(x, u, param), self._referee.bind(x, param, verdict, verdict)
        referee()
        results, travel, frames = np.empty_like(verdict), np.zeros(count), []
        pilot.reset(last)

        for period in range(task.most_periods + 1):
            flying = verdict[0] == FLYING
            if flying.sum() <= 0.8 * len(runs):
                results[:, runs] = verdict
                if not flying.any():
                    break
                x, u, param, verdict = (array[:, flying].copy() for array in (x, u, param, verdict))
                runs, flying = runs[flying], flying[flying]
                integrate, referee = self._integrator(x, u, param), self._referee.bind(x, param, verdict, verdict)

            live, obs = runs[flying], verdict[2:, flying]
            if scenario.noise or scenario.dropout:
                obs += draws.sensor_errors(task, scenario, seeds[live], period)
            obs = np.ascontiguousarray(obs.T, np.float32)
            cmd, status = pilot.step(obs, live)
            travel[live] += (np.abs(cmd - last[live]) / size).sum(axis=1)
            last[live] = cmd
            if record:
                frames.append((live, x.T[flying], obs, cmd, status))

            pending.append(last.copy())
            wanted = pending.popleft()[runs].T
            if lagging:
                for _ in range(task.substeps):
                    u += half_closed * (wanted - u)
                    integrate()
                    u += half_closed * (wanted - u)
                    referee()
            else:
                u[:] = wanted
                for _ in range(task.substeps):
                    integrate()
                    referee()

        outcome = results[0].astype(int)
        history = _history(task, frames, count) if record else None
        return Flights(seeds, outcome, is_docked(task, outcome), results[1].round(9), results[2:].T, travel, history)


def _referee(task: Task) -> Formula:
    """Moves a run's verdict (outcome, time, true observation) on by one step, and freezes it when the run ends."""
    x, _, param = task.plant.symbols()
    verdict = ca.SX.sym("verdict", 2 + len(task.observations))
    t = verdict[1] + task.plant.step
    obs = task.observe.function(x, param, t)
    following = ca.if_else(verdict[0] == FLYING, ca.vertcat(judge(task, obs, t), t, obs), verdict)
    return Formula.trace({"x": x, "param": param, "verdict": verdict}, {"following": following})


def _history(task: Task, frames: Sequence[tuple[Array, ...]], count: int) -> History:
    shapes = [(len(task.plant.states),), (len(task.observations),), (len(task.commands),), ()]
    arrays = [np.full((len(frames), count, *shape), np.nan) for shape in shapes]
    for period, (live, *values) in enumerate(frames):
        for array, value in zip(arrays, values, strict=True):
            array[period, live] = value
    return History(*arrays)
