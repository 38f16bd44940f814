"""After a run has ended: the dock holds a soft one, and a failed one flies on. The pilot keeps its memory."""

import casadi as ca
import numpy as np

from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.fleet import Fleet
from auvdock.targets.pilot import Pilot

_HELD_SECONDS, _FEWEST_PERIODS_HELD = 1.0, 5
_FLOWN_ON_SECONDS, _MOST_PERIODS_FLOWN_ON = 60.0, 1000


def periods_held(task: Task) -> int:
    return max(int(task.periods_in(_HELD_SECONDS)), _FEWEST_PERIODS_HELD)


def periods_flown_on(task: Task) -> int:
    return min(int(task.periods_in(_FLOWN_ON_SECONDS)), _MOST_PERIODS_FLOWN_ON)


def held_by_the_dock(task: Task) -> tuple[list[int], list[int]]:
    """The observations that stay as at contact, and those that become zero. The rest follow the plant.

    The pose is the goal's observations and any whose rate is observed too. A rate becomes zero, if the goal allows it.
    """
    (x, u, param), t, observed = task.plant.symbols(), ca.SX.sym("t"), names(task.observations)
    truth = task.observe.function(x, param, t)
    change = ca.jtimes(truth, x, task.plant.rates.function(x, u, param))
    slopes = ca.Function("slopes", [x, u, param, t], [ca.jacobian(of, ca.vertcat(x, u)) for of in (change, truth)])
    at_start = slopes(task.start, task.handover, task.plant.nominal, 0)
    of_change, of_truth = (np.nan_to_num(each.full(), posinf=0, neginf=0) for each in at_start)  # as of a root at zero
    # One observation is the rate of another if it and the other's change vary alike with the state and the commands.
    lengths = np.outer(np.linalg.norm(of_change, axis=1), np.linalg.norm(of_truth, axis=1))
    alike = np.abs(of_change @ of_truth.T) > (1 - 1e-9) * lengths
    poses, rates = np.nonzero(alike & ~np.eye(len(observed), dtype=bool))
    spans = [task.goal.spans.get(name, (0, 0)) for name in observed]
    zeroed = {at for at in rates.tolist() if spans[at][0] <= 0 <= spans[at][1]}
    return sorted({*poses.tolist(), *map(observed.index, task.goal.spans)} - zeroed), sorted(zeroed)


def hold(task: Task, pilot: Pilot, fleet: Fleet, fixed: list[int], zeroed: list[int]) -> Array:
    """The runs that do not raise ARRIVED while the dock holds them."""
    for _ in range(periods_held(task)):
        if not len(fleet.runs):
            break
        fleet.v["truth"][fixed], fleet.v["truth"][zeroed] = fleet.v["verdict"][2:][fixed], 0
        cmd, status = pilot.step(fleet.read(), fleet.runs)
        waiting = status.astype(int) & Status.ARRIVED == 0
        fleet = fleet if waiting.all() else fleet.only(waiting)
        fleet.advance(cmd[waiting])
    return fleet.runs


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
