"""The share of soft docks over the current's speed and direction, out past the range of the scenario."""

import math

import numpy as np

from auvdock.assess.review.experiment import RUNS, Experiment
from auvdock.assess.statistics import Share, rounded
from auvdock.bundle import Bundle, Folder
from auvdock.core.record import Array, Record
from auvdock.core.scenario import Scenario
from auvdock.core.signal import Parameter, names
from auvdock.core.task import Task
from auvdock.problems.marine.motion import CURRENTS
from auvdock.simulation.perturbation import Perturbation

_SPEEDS, _DIRECTIONS = 8, tuple(range(0, 360, 30))
_NEARLY_ALONG = (10, 170, 190, 350)  # more directions, for a scenario whose currents are so
_REACH = 2.0  # the fastest current is at least this many times the scenario's
_USUAL_CURRENT = 0.25  # stands for that in a scenario with none
_ROUND = np.array([1, 1.25, 1.5, 2, 2.5, 4, 5, 7.5, 10])


class Ray(Record):
    direction: float  # degrees in which the water flows, from the first of the axes towards the second
    soft: tuple[Share, ...]  # at each of the speeds
    holds: float | None  # the speed up to which every measured share meets the requirement; None if not even 0 does


class Envelope(Record):
    axes: tuple[Parameter, ...]  # the current's two components, or its only one
    required: float
    speeds: tuple[float, ...]  # from 0
    rays: tuple[Ray, ...]
    design: tuple[tuple[float, float], ...]  # the outline of the currents that the scenario draws


def envelope(bundle: Folder | Bundle, scenario: str | None = None, runs: int = RUNS) -> Envelope | None:
    """With `runs` in each current, and all else as `scenario` has it. None if the plant has no current."""
    experiment = Experiment.of(bundle, scenario, runs)
    axes = current_axes(experiment.task)[:2]
    if not axes:
        return None
    design = _outline(axes, experiment.scenario)
    step = _rounded_up(_REACH * (np.abs(design).max() or _USUAL_CURRENT) / _SPEEDS)
    speeds = tuple(rounded(step * ring) for ring in range(_SPEEDS + 1))
    narrow = bool(np.ptp(design.imag) < np.ptp(design.real) / 2)
    directions = sorted(_DIRECTIONS + _NEARLY_ALONG * narrow) if axes[1:] else [0, 180]
    currents = [0, *(speed * np.exp(1j * math.radians(angle)) for angle in directions for speed in speeds[1:])]
    cases = [Perturbation(values=dict(zip(names(axes), (at.real, at.imag), strict=False))) for at in currents]
    still, *moving = experiment.shares(cases)
    rays = []
    for at, direction in enumerate(directions):
        shares = [still, *moving[at * _SPEEDS : (at + 1) * _SPEEDS]]
        held = int(np.cumprod([share.value >= experiment.required for share in shares]).sum())
        rays.append(Ray(direction=direction, soft=tuple(shares), holds=speeds[held - 1] if held else None))
    outline = tuple((round(point.real, 9), round(point.imag, 9)) for point in design)
    return Envelope(axes=tuple(axes), required=experiment.required, speeds=speeds, rays=tuple(rays), design=outline)


def current_axes(task: Task) -> list[Parameter]:
    """The parameters that have the vehicles' names for it, or else those of a stress called "current"."""
    parameters = {parameter.name: parameter for parameter in task.plant.parameters}
    usual = [name for name in names(CURRENTS.values()) if name in parameters]
    axes = [parameters[name] for name in usual or task.stresses.get("current", ())]
    return axes if len({axis.unit for axis in axes}) == 1 else []  # a speed and a heading are not components


def _outline(axes: list[Parameter], scenario: Scenario) -> Array:
    """As complex numbers: the box of the scenario's ranges, or a sector about its centre."""
    spans = [drawn_range(axis, scenario) for axis in axes] + [(0, 0)]
    (left, right), (bottom, top) = spans[:2]
    box = np.array([left, right, right, left]) + 1j * np.array([bottom, bottom, top, top])
    for polar in scenario.polar.values():
        if set(polar.of) == set(names(axes)):
            arc = np.exp(1j * np.linspace(*polar.direction, 49))
            arc = arc if polar.of[0] == axes[0].name else 1j * arc.conj()
            whole = not polar.length[0] and np.ptp(polar.direction) >= math.tau
            inner = [] if whole else polar.length[0] * arc[::-1]
            return np.asarray(box.mean() + np.append(polar.length[1] * arc, inner))
    return box


def drawn_range(parameter: Parameter, scenario: Scenario) -> tuple[float, float]:
    """The least and the most that its scale and its offset make of it."""
    scaled = [parameter.value * factor for factor in scenario.scale.get(parameter.name, (1,))]
    low, high = scenario.offset.get(parameter.name, (0, 0))
    return min(scaled) + low, max(scaled) + high


def _rounded_up(step: float) -> float:
    decade = 10.0 ** math.floor(math.log10(step))
    return float(decade * _ROUND[_ROUND * decade >= 0.99 * step][0])
