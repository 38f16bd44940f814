"""Points and directions of a marine plant, whose states are x, y, z, phi, theta, psi, u, v and w among others."""

from collections.abc import Sequence

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import names
from auvdock.problems.marine.motion import rotation

POSITION, VELOCITY = ("x", "y", "z"), ("u", "v", "w")


def point(x: Named, on_the_body: Sequence[float]) -> Symbol:
    """Where a point of the body is, in the dock's axes."""
    return column([x[name] for name in POSITION]) + rotation(x) @ column(list(on_the_body))


def ground_velocity(plant: Plant, x: Named, p: Named) -> Symbol:
    """Of the origin, in the dock's axes."""
    state, param = (
        column([given[name] for name in names(of)]) for given, of in ((x, plant.states), (p, plant.parameters))
    )
    rates = plant.rates.function(state, 0, param)
    return rates[[names(plant.states).index(name) for name in POSITION]]


def current(plant: Plant, x: Named, p: Named) -> Symbol:
    """How it drifts when it has no velocity of its own."""
    return ground_velocity(plant, {**x, **dict.fromkeys(VELOCITY, 0)}, p)


def body_velocity(plant: Plant, x: Named, p: Named) -> Symbol:
    """Of the origin over the ground, in the body's axes."""
    return column([x[name] for name in VELOCITY]) + rotation(x).T @ current(plant, x, p)
