"""Points and directions of a marine plant, whose states are x, y, z, phi, theta, psi, u, v and w among others."""

from collections.abc import Sequence

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import names

POSITION, VELOCITY = ("x", "y", "z"), ("u", "v", "w")


def rotation(x: Named) -> Symbol:
    """From the body's axes to the dock's."""
    (s_phi, s_theta, s_psi), (c_phi, c_theta, c_psi) = (
        [function(x[angle]) for angle in ("phi", "theta", "psi")] for function in (ca.sin, ca.cos)
    )
    roll = ca.blockcat([[1, 0, 0], [0, c_phi, -s_phi], [0, s_phi, c_phi]])
    pitch = ca.blockcat([[c_theta, 0, s_theta], [0, 1, 0], [-s_theta, 0, c_theta]])
    yaw = ca.blockcat([[c_psi, -s_psi, 0], [s_psi, c_psi, 0], [0, 0, 1]])
    return yaw @ pitch @ roll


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
