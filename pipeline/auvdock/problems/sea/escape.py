"""How much room an escape needs, as a linear function of the vehicle's motion, fitted to many trial escapes.

A vehicle that is already swinging the wrong way needs half as much again as one in trim.
"""

from collections.abc import Mapping

import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.task import Task
from auvdock.problems.sea.handling import Handling
from auvdock.problems.sea.settings import Funnel
from auvdock.problems.sea.trials import Trials, without_the_start

_MIRRORED = ("y_r", "y_dot", "psi_r", "r", "current_y")  # which count with the sign of the side
_UNMIRRORED = ("z_r", "z_dot", "theta_r", "q", "x_dot", "current_x")
_RUNS, _COVERED = 200, 0.99  # the share of them whose room the function covers
_CLEARANCE = 0.5  # of the mouth's radius, from the structure
_SWERVES = ((0.05, 2.0), (0.2, 0.3), (0.25, 0.2))  # before an escape: rad at most, and escape distances long


def fitted_room(task: Task, dock: Funnel, handling: Handling) -> dict[str, float]:
    """The coefficients that `room` takes."""
    pilot, trials, random = handling.autopilot, Trials(task, without_the_start(task), _RUNS), np.random.default_rng(0)
    seconds, flown = handling.escape_distance / handling.cruise, None

    def swerve(obs: Named, ahead: Symbol, pitch: Symbol, course: Symbol) -> Symbol:
        return pilot.command(obs, ahead, pitch, course + obs["psi_r"] - obs["current_y"] / handling.cruise)

    for number, (angle, length) in enumerate(_SWERVES):
        ahead = random.uniform(*((-1.2, 0.4) if number else (-0.15, 0.4)), _RUNS)
        flown = trials.fly(swerve, length * seconds, ahead, *random.uniform(-angle, angle, (2, _RUNS)), after=flown)
    escape = trials.fly(lambda obs: pilot.escape(obs, 1), 3 * seconds, after=flown)

    first = {name: values[0] for name, values in escape.truths.items()}
    offsets = dict(zip(("y_r", "z_r"), random.uniform(-dock.radius, dock.radius, (2, _RUNS)), strict=True))
    distance = np.hypot(*(escape.truths[name] - first[name] + offset for name, offset in offsets.items()))
    stays_clear = np.logical_and.accumulate(distance[::-1] > dock.structure_radius + _CLEARANCE * dock.radius)[::-1]
    needed = escape.until(stays_clear, "climb or turn")

    terms = _MIRRORED + _UNMIRRORED
    motion = np.column_stack([np.ones(_RUNS), *((first | offsets)[name] for name in terms)])
    # The ridge keeps terms that the trials hardly varied, or varied together, from large coefficients that cancel.
    ridge = np.diag([0, *[0.1] * len(terms)])
    fit = np.linalg.lstsq(np.vstack([motion, ridge]), np.pad(needed, (0, len(ridge))))[0]
    fit[0] += np.quantile(needed - motion @ fit, _COVERED)
    return {f"room_{name}": round(float(value), 2) for name, value in zip(("at_rest", *terms), fit, strict=True)}


def room(obs: Named, side: int, fitted: Mapping[str, Symbol]) -> Symbol:
    """Along the approach, for an escape to this side."""
    across, along = (sum(fitted[f"room_{name}"] * obs[name] for name in group) for group in (_MIRRORED, _UNMIRRORED))
    return fitted["room_at_rest"] + along + (across if side > 0 else -across)
