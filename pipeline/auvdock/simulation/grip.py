"""How the dock holds a run that has entered it."""

from functools import cached_property

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.compiled import COMPILING
from auvdock.simulation.fleet import Fleet

_SECONDS, _SECONDS_WITH_SENSORS, _FEWEST_PERIODS = 1.0, 3.0, 5


def periods_held(task: Task) -> int:
    return max(int(task.periods_in(_SECONDS_WITH_SENSORS if task.sensors else _SECONDS)), _FEWEST_PERIODS)


class Latch:
    """Where the controller reads the observations: the pose stays as at contact, and its rates become zero."""

    def __init__(self, task: Task) -> None:
        self._fixed, self._zeroed = held_by_the_dock(task)

    def hold(self, fleet: Fleet) -> None:
        truth = fleet.v["truth"]
        truth[self._fixed], truth[self._zeroed] = fleet.v["verdict"][2:][self._fixed], 0

    def advance(self, fleet: Fleet, cmd: Array) -> None:
        fleet.advance(cmd)


class Funnel:
    """Where sensors measure the plant: it runs on along the approach, and is stopped before it would leave the goal."""

    def __init__(self, task: Task) -> None:
        ends = [task.goal.approach] if task.goal.approach else list(task.goal.spans)
        self._task, self._ends = task, [names(task.observations).index(name) for name in ends]
        self._low, self._high = np.array([task.goal.spans[name] for name in ends]).T[:, :, None]

    def hold(self, fleet: Fleet) -> None:
        """The sensors do not read the truth."""

    def advance(self, fleet: Fleet, cmd: Array) -> None:
        v, before = fleet.v, fleet.v["x"].copy()
        fleet.advance(cmd)
        along = v["truth"][self._ends]
        v["stopped"] = ((along < self._low) | (along > self._high)).any(axis=0, keepdims=True) | v.get("stopped", False)
        if (stopped := v["stopped"][0]).any():
            with COMPILING:
                pose, free, motion = self._motion
                given = {"x": before, "u": v["u"], "param": v["param"]}
                found = motion.evaluate({name: array.T[stopped] for name, array in given.items()})
            slopes = np.nan_to_num(found["slopes"]).reshape(len(found["rates"]), len(free), len(pose)).mT
            before[np.ix_(free, stopped)] -= (np.linalg.pinv(slopes) @ found["rates"][..., None])[..., 0].T
            v["x"][:, stopped] = before[:, stopped]

    @cached_property
    def _motion(self) -> tuple[list[int], list[int], Formula]:
        """The states that place it in the goal, and the others, which a Newton step sets to keep those still."""
        task, (x, u, param) = self._task, self._task.plant.symbols()
        pose = task.goal_states
        free = [at for at in range(x.numel()) if at not in pose]
        rates = task.plant.rates.function(x, u, param)[pose]
        outputs = {"rates": rates, "slopes": ca.jacobian(rates, x)[:, free]}
        return pose, free, Formula.trace({"x": x, "u": u, "param": param}, outputs)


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
