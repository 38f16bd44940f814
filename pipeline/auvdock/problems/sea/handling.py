"""How the vehicle handles, found by flying its model. The mission's distances follow from this."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auvdock.core.rounding import significant
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.problems.sea.autopilot import FULL_AHEAD, HARD_OVER, Autopilot
from auvdock.problems.sea.settings import Funnel
from auvdock.problems.sea.trials import Trials, without_the_start

_RUNS, _LONGEST_RUN = 12, 25.0  # and m at the speed of hand-over


@dataclass(frozen=True)
class Handling:
    """Each figure is that of the least agile of some vehicles of the hardest scenario."""

    autopilot: Autopilot
    cruise: float  # the speed at hand-over
    flat_out: dict[str, float]  # at full speed, the states that are not zero at trim
    turn_radius: float  # over the ground, in the strongest current
    braking: float  # m/s^2, on average from full speed to that of an entry
    escape_distance: float  # from trim in still water, until the nose would clear the structure

    @classmethod
    def of(cls, task: Task, dock: Funnel) -> Self:
        pilot, water = Autopilot.of(task), without_the_start(task)
        trials = Trials(task, water.but(offset={}, polar={}), _RUNS)
        trim = dict(zip(names(task.plant.states), task.start, strict=True))
        seconds = _LONGEST_RUN * max(1, dock.structure_radius) / trim["u"]

        ahead = trials.fly(lambda obs: pilot.command(obs, FULL_AHEAD, 0, obs["psi_r"]), seconds)
        flat_out = {name: round(float(np.median(ahead.states[name][-1])), 2) for name in trim if trim[name]}
        turning = trials.fly(lambda obs: pilot.command(obs, FULL_AHEAD, 0, HARD_OVER), seconds, after=ahead).truths
        speed = np.hypot(turning["x_dot"], turning["y_dot"])[-1] + sum(at.length[1] for at in water.polar.values())
        turn_radius = (speed / np.abs(turning["r"][-1])).max()

        astern = trials.fly(lambda obs: pilot.command(obs, -FULL_AHEAD, 0, obs["psi_r"]), 2 * seconds, after=ahead)
        speed = astern.truths["x_dot"]
        slow = np.minimum(dock.entry_speed[1], speed[0] / 2)
        braking = ((speed[0] ** 2 - slow**2) / (2 * astern.until(speed < slow, "slow down"))).min()

        escape = trials.fly(lambda obs: pilot.escape(obs, 1), seconds)
        clear = np.hypot(escape.truths["y_r"], escape.truths["z_r"]) > dock.structure_radius + dock.radius
        figures = turn_radius, braking, escape.until(clear, "climb or turn").max()
        return cls(pilot, trim["u"], flat_out, *(significant(figure, 2) for figure in figures))
