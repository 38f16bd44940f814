"""What each sensor does for a filter that starts knowing nothing."""

from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.navigation.analysis import Analysis
from auvdock.navigation.model import Model

_UNKNOWN = 0.25  # the share of its prior variance above which a state has not been found


@dataclass(frozen=True)
class Roles:
    """A filter first hears the `basic` sensors, then gets a fix from a `starter`, and only then uses the rest."""

    linear: list[str]  # usable from the first guess, as a compass is
    basic: list[str]  # those of them that are never silent
    essential: list[str]  # and those of them that read more than the commands alone foretell, as a tachometer does not
    position: list[int]  # the states that then still need a fix
    fixing: list[str]  # the sensors that see any of those
    starters: list[str]  # usable before a fix: linear by then, or with a `locate`

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        model, sensors = analysis.model, analysis.model.sensors
        linear = [name for name, sensor in sensors.items() if not sensor.locate and analysis.is_linear(name)]
        basic = [name for name in linear if analysis.habits[name].steady]
        left = analysis.typical(analysis.shares_left(analysis.covariances(basic)))
        needed = {*model.depends(model.observed(model.task.goal.spans))}
        needed |= {at for name in sensors for at in located_by(model, name)}
        position = [at for at in range(model.n_states) if at in needed and left[at] > _UNKNOWN]
        fixing = [
            name for name in sensors if name not in basic and {*model.depends(model.readings[name])} & {*position}
        ]
        starters = [
            name for name, each in sensors.items() if each.locate or name in linear or analysis.is_linear(name, left)
        ]
        essential = [name for name in basic if not _is_foretold(model, name)] or basic
        return cls(linear, basic, essential, position, fixing, starters)


def _is_foretold(model: Model, name: str) -> bool:
    """Whether it reads only states that settle where the commands put them, whatever the rest of the plant does."""
    read = model.depends(model.readings[name])
    at_start = model.slopes(model.rates, model.mean[None], np.array(model.task.handover))[0]
    alone = all(at < model.n_states and model.depends(model.rates[at]) == [at] for at in read)
    return alone and all(at_start[at, at] < 0 for at in read)


def located_by(model: Model, name: str) -> list[int]:
    """The states that a sensor's `locate` gives."""
    if not (locate := model.sensors[name].locate):
        return []
    given = {key: ca.SX.sym(key, size) for key, size in locate.inputs.items()}
    located = locate.function(*given.values())
    return [at for at, state in enumerate(model.states) if not ca.is_equal(located[state], given["x"][state])]
