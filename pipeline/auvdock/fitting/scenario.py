"""The changes that a fit makes to the scenario which controllers are designed for."""

import math
from collections.abc import Sequence
from typing import Any

from auvdock.core.rounding import significant
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.fitting.model import DELAY, Model
from auvdock.fitting.result import Estimate
from auvdock.fitting.source import Source
from auvdock.project.fit_summary import ReadingError
from auvdock.project.scenarios import parameter_extremes

_NOISIER = 1.5  # than the scenario, at which the log's noise replaces its own
_WIDEST_SCALE = 4  # times its value, beyond which a range reads better as an offset
_LATER = 0.25  # of a period, at which a delay counts as one more


def scenario_changes(
    source: Source, model: Model, estimates: Sequence[Estimate], readings: Sequence[ReadingError]
) -> dict[str, Any]:
    """A user's own range may stand for a payload, which one log cannot show, so it is never narrowed."""
    task = model.task
    own, stated = task.scenario(task.hardest), source.table.get("scenarios", {}).values()
    users = [name for entry in stated for name in entry.get("scale", {})] if source.describes_a_vehicle else own.scale
    changes: dict[str, Any] = {"scale": {}, "offset": {}, "noise": {}, "lag": {}}
    for estimate in (one for one in estimates if one.spread):
        name, value, (low, high) = estimate.name, estimate.value, estimate.spread or (0, 0)
        reads_as_a_factor = name in users or high - low <= _WIDEST_SCALE * abs(value)
        if value and low * high >= 0 and reads_as_a_factor and name not in own.offset:
            factors = sorted((low / value, high / value))
            _widen(changes["scale"], name, factors, own.scale.get(name) if name in users else None)
        else:
            _widen(changes["offset"], name, [_shrunk(low - value), _shrunk(high - value)], own.offset.get(name))
            if name in own.scale and name not in users:
                changes["scale"][name] = 1
    found = {estimate.name: estimate.value for estimate in estimates}
    for unknown in model.unknowns:
        changes["lag"] |= {name: significant(found[unknown.name], 5) for name in unknown.actuators if name in own.lag}
    for reading in readings:
        if reading.name in names(task.observations) and reading.noise > _NOISIER * own.noise.get(reading.name, 0):
            changes["noise"] |= {} if task.sensors else {reading.name: significant(reading.noise, 2)}
    if (periods := math.ceil(found.get(DELAY, 0) / task.period - _LATER)) > own.delay:
        changes["delay"] = periods
    return {key: value for key, value in changes.items() if value}


def as_drawn(estimates: Sequence[Estimate], task: Task) -> list[Estimate]:
    """With the spreads of the fitted task, which are wider than the fit's where the project's own were."""
    ends = parameter_extremes(task, task.scenario(task.hardest))
    return [one.but(spread=sorted(end[one.name] for end in ends)) if one.spread else one for one in estimates]


def _widen(ranges: dict[str, Any], name: str, fitted: Sequence[float], own: tuple[float, float] | None) -> None:
    low, high = own or (math.inf, -math.inf)
    if fitted[0] < low or fitted[1] > high:
        ranges[name] = [min(low, significant(fitted[0], 3)), max(high, significant(fitted[1], 3))]


def _shrunk(offset: float) -> float:
    """So that rounding cannot take a drag past zero."""
    return 0.99 * offset
