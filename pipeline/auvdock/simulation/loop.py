"""The one closed loop. It flies the reference, the compiled C and the emulated processors alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.simulation import aftermath
from auvdock.simulation.compiled import Compiler, Integrator
from auvdock.simulation.fleet import Fleet
from auvdock.simulation.flights import Flights as Flights
from auvdock.simulation.flights import Frame, Statuses, joined
from auvdock.simulation.flights import History as History
from auvdock.simulation.grip import Funnel, Latch
from auvdock.simulation.outcomes import FLYING, OFF_STATION, is_docked, outcome_names
from auvdock.simulation.perturbation import Perturbation, Perturbed
from auvdock.simulation.updates import Arrays
from auvdock.simulation.watch import Watch
from auvdock.targets.pilot import Pilot
from auvdock.targets.ports import Ported

_SHED_AT = 0.8  # the share of a fleet still flying at which the rest are dropped from it
Meter = Callable[[Arrays, Array, Array], None]  # gets a fleet's vectors, the runs in flight, and their columns


class Simulator:
    """A task, compiled. The plant is its own CasADi model as vectorised C, unless `integrator` is another."""

    def __init__(self, task: Task, integrator: Integrator | None = None) -> None:
        self.task, self._compile = task, Compiler(task, integrator)
        self._grip = Funnel(task) if task.sensors else Latch(task)

    def fly(
        self,
        pilot: Pilot,
        scenario: Scenario | str,
        seeds: Array | range,
        record: bool = False,
        *,
        hold: bool = False,
        fly_on: bool = False,
        watch: bool = False,
        periods: int | None = None,
        perturbations: Sequence[Perturbation] = (),
        meter: Meter | None = None,
    ) -> Flights:
        """One run a seed. Memory grows with the number of seeds; a thousand or two at a time is fastest.

        `hold` has the soft runs held by the dock, or keep station, and `fly_on` flies on those that did not dock.
        A run that lasts more than `periods` counts as timed out. `watch` sets the ports against the truth.
        Each of `perturbations` acts on an equal part of the seeds, in order. `meter` is called after every period.
        """
        task, seeds = self.task, np.asarray(seeds, np.uint64)
        scenario = task.scenario(scenario) if isinstance(scenario, str) else scenario
        perturbed = Perturbed(task, scenario, perturbations) if perturbations else None
        ends = Fleet.launch(self._compile(perturbed.structure if perturbed else scenario), scenario, seeds, perturbed)
        pilot.reset(np.tile(task.handover, (len(seeds), 1)))
        watcher = Watch(task, pilot, len(seeds)) if watch and isinstance(pilot, Ported) and pilot.ports else None
        flights = self._fly_to_the_end(pilot, ends, record, watcher, periods, meter)
        if hold and task.station:
            used, arrived = np.full(len(seeds), np.nan), np.ones(len(seeds), bool)
            soft = flights.soft
            used[soft], arrived[soft] = aftermath.keep_station(task, task.station, pilot, ends.only(soft))
            drifted = soft & ~(used <= 1)
            outcome = np.where(drifted, outcome_names(task).index(OFF_STATION), flights.outcome)
            flights = replace(flights, outcome=outcome, off_station=used, missed_arrival=~arrived & ~drifted)
        elif hold:
            waiting = ends.only(flights.soft & ~flights.statuses.raised(Status.ARRIVED))
            missed = aftermath.hold(task, pilot, waiting, self._grip)
            flights = replace(flights, missed_arrival=np.isin(ends.runs, missed))
        if fly_on:
            strayed, stopped = np.full((len(seeds), 2, len(task.observations)), np.nan), np.zeros(len(seeds), bool)
            failed = ~flights.docked
            strayed[failed], stopped[failed] = aftermath.fly_on(task, pilot, ends.only(failed))
            flights = replace(flights, strayed=strayed, stopped=stopped)
        return flights

    def _fly_to_the_end(
        self, pilot: Pilot, ends: Fleet, record: bool, watch: Watch | None, periods: int | None, meter: Meter | None
    ) -> Flights:
        """Leaves each run of `ends` as it is after its last period."""
        count, frames = len(ends.runs), list[Frame]()
        statuses, fleet = Statuses(count), ends.only(ends.flying)
        columns = np.arange(len(fleet.runs))  # of the runs in flight
        while len(columns):
            if len(columns) <= _SHED_AT * len(fleet.runs):
                fleet, columns = fleet.only(fleet.flying), np.arange(len(columns))
            runs, readings = fleet.runs[columns], fleet.read().take(columns, axis=0)
            cmd, status = pilot.step(readings, runs)
            period = int(fleet.periods[0]) - 1
            statuses.note(runs, status, fleet.v["distance"][0][columns], period)
            if watch and isinstance(pilot, Ported):
                watch.note(pilot, runs, fleet.v["truth"], columns)
            if record:
                ports = {port: pilot.read(port, runs) for port in pilot.readable} if isinstance(pilot, Ported) else {}
                x, truth = (fleet.v[name].T[columns] for name in ("x", "truth"))
                frames.append((runs, History(x, readings, cmd, status, truth, ports)))
            fleet.advance(cmd, columns)
            if meter:
                meter(fleet.v, runs, columns)
            if period + 1 == periods:
                _time_out(self.task, fleet)
            if not (flying := fleet.flying[columns]).all():
                ends.store(fleet, columns[~flying])
                columns = columns[flying]

        verdict, travel = ends.v["verdict"], ends.v["travel"][0]
        outcome, time, final = verdict[0].astype(int), verdict[1].round(9), verdict[2:].T
        docked, history = is_docked(self.task, outcome), joined(self.task, frames, count) if record else None
        return Flights(ends.seeds, outcome, docked, time, final, travel, history, ends.periods, statuses, watch)


def _time_out(task: Task, fleet: Fleet) -> None:
    outcome = fleet.v["verdict"][0]
    outcome[outcome == FLYING] = outcome_names(task).index("timed out")
