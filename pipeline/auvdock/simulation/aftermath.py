"""After a run has ended: the dock holds a soft one, and a failed one flies on. The pilot keeps its memory."""

import numpy as np

from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.station import Station
from auvdock.core.task import Task
from auvdock.simulation.fleet import Fleet
from auvdock.simulation.grip import Funnel, Latch, periods_held
from auvdock.targets.pilot import Pilot

_FLOWN_ON_SECONDS, _MOST_PERIODS_FLOWN_ON = 60.0, 1000


def periods_flown_on(task: Task) -> int:
    return min(int(task.periods_in(_FLOWN_ON_SECONDS)), _MOST_PERIODS_FLOWN_ON)


def hold(task: Task, pilot: Pilot, fleet: Fleet, grip: Latch | Funnel) -> Array:
    """The runs that do not raise ARRIVED while the dock holds them."""
    for _ in range(periods_held(task)):
        if not len(fleet.runs):
            break
        grip.hold(fleet)
        cmd, status = pilot.step(fleet.read(), fleet.runs)
        waiting = status.astype(int) & Status.ARRIVED == 0
        fleet = fleet if waiting.all() else fleet.only(waiting)
        grip.advance(fleet, cmd[waiting])
    return fleet.runs


def keep_station(task: Task, station: Station, pilot: Pilot, fleet: Fleet) -> tuple[Array, Array]:
    """By run: the most that it then uses of the station's limit, and whether the pilot ever says that it arrived."""
    worst, arrived = np.zeros(len(fleet.runs)), np.zeros(len(fleet.runs), bool)
    for _ in range(int(task.periods_in(station.seconds)) if len(fleet.runs) else 0):
        cmd, status = pilot.step(fleet.read(), fleet.runs)
        arrived |= status.astype(int) & Status.ARRIVED != 0
        fleet.advance(cmd)
        truth = dict(zip(names(task.observations), fleet.v["truth"], strict=True))
        worst = np.maximum(worst, station.limit.squared_share(truth))
    return np.sqrt(worst), arrived


def fly_on(task: Task, pilot: Pilot, fleet: Fleet) -> tuple[Array, Array]:
    """By run: the least and the most that each truth is while it is finite, and whether the pilot gave up."""
    least, most = (fleet.v["verdict"][2:].copy() for _ in range(2))
    gave_up = np.zeros(len(fleet.runs), bool)
    for _ in range(periods_flown_on(task) if len(fleet.runs) else 0):
        cmd, status = pilot.step(fleet.read(), fleet.runs)
        gave_up |= status.astype(int) & Status.ABORTED != 0
        fleet.advance(cmd)
        truth = np.where(np.isinf(fleet.v["truth"]), np.nan, fleet.v["truth"])
        least, most = np.fmin(least, truth), np.fmax(most, truth)
    return np.stack([least.T, most.T], axis=1), gave_up
