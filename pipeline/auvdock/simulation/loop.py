"""The one closed loop. It flies the reference, the compiled C and the emulated processors alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.simulation.fleet import Compiler, Fleet
from auvdock.simulation.fleet import Integrator as Integrator
from auvdock.simulation.outcomes import SOFT, is_docked
from auvdock.targets.pilot import Pilot

_SHED_AT = 0.8  # the share of a fleet still flying at which the rest are dropped from it


@dataclass(frozen=True)
class History:
    """Indexed by period, run and entry. NaN once a run has ended."""

    state: Array
    obs: Array  # the readings, as the controller got them
    cmd: Array
    status: Array  # by period and run


@dataclass(frozen=True)
class Flights:
    """One row a run."""

    seeds: Array
    outcome: Array  # position in `outcome_names`
    docked: Array
    time: Array  # when it ended
    final: Array  # the truth then
    travel: Array  # the sum of every command's changes, each over its largest size
    history: History | None

    @property
    def soft(self) -> Array:
        return np.asarray(self.outcome == SOFT)


class Simulator:
    """A task, compiled. The plant is its own CasADi model as vectorised C, unless `integrator` is another."""

    def __init__(self, task: Task, integrator: Integrator | None = None) -> None:
        self.task, self._compile = task, Compiler(task, integrator)

    def fly(self, pilot: Pilot, scenario: Scenario | str, seeds: Array | range, record: bool = False) -> Flights:
        """One run a seed. Memory grows with the number of seeds; a thousand or two at a time is fastest."""
        task, seeds = self.task, np.asarray(seeds, np.uint64)
        scenario = task.scenario(scenario) if isinstance(scenario, str) else scenario
        ends = Fleet.launch(self._compile(scenario), scenario, seeds)  # each run is stored here as it ends
        count, size = len(seeds), np.abs(ranges(task.commands)).max(axis=0)
        last, travel, frames = np.tile(task.handover, (count, 1)), np.zeros(count), []
        pilot.reset(last)

        fleet = ends.only(ends.flying)
        while (flying := fleet.flying).any():
            if flying.sum() <= _SHED_AT * len(flying):
                fleet, flying = fleet.only(flying), flying[flying]
            live, readings = fleet.runs[flying], fleet.read()[flying]
            cmd, status = pilot.step(readings, live)
            travel[live] += (np.abs(cmd - last[live]) / size).sum(axis=1)
            last[live] = cmd
            if record:
                frames.append((live, fleet.v["x"].T[flying], readings, cmd, status))
            fleet.v["cmd"][:] = last[fleet.runs].T
            fleet.advance()
            if (ended := np.flatnonzero(flying & ~fleet.flying)).size:
                ends.store(fleet, ended)

        verdict = ends.v["verdict"]
        outcome, history = verdict[0].astype(int), _history(task, frames, count) if record else None
        return Flights(seeds, outcome, is_docked(task, outcome), verdict[1].round(9), verdict[2:].T, travel, history)


def _history(task: Task, frames: Sequence[tuple[Array, ...]], count: int) -> History:
    shapes = [(len(task.plant.states),), (len(task.observations),), (len(task.commands),), ()]
    arrays = [np.full((len(frames), count, *shape), np.nan) for shape in shapes]
    for period, (live, *values) in enumerate(frames):
        for array, value in zip(arrays, values, strict=True):
            array[period, live] = value
    return History(*arrays)
