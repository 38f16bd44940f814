"""A few of the vehicle's states on their own: its equations, with every other state at zero."""

from collections.abc import Sequence

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import by_name, names


def rates(plant: Plant, values: Named, wanted: Sequence[str]) -> Symbol:
    """`values` are states, commands and parameters by name. Parameters that it lacks are nominal."""
    x, u = (column([values.get(name, 0) for name in names(items)]) for items in (plant.states, plant.inputs))
    param = column([values.get(parameter.name, parameter.value) for parameter in plant.parameters])
    dx = by_name(plant.states, plant.rates.function(x, u, param))
    return column([dx[name] for name in wanted])


def advance(plant: Plant, values: Named, moving: Sequence[str], seconds: Symbol) -> list[Symbol]:
    """The states `moving` after one step of the midpoint rule."""
    start = column([values[name] for name in moving])
    middle = ca.vertsplit(start + seconds / 2 * rates(plant, values, moving))
    halfway = {**values, **dict(zip(moving, middle, strict=True))}
    return list(ca.vertsplit(start + seconds * rates(plant, halfway, moving)))
