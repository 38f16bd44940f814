"""A fin's table: onto the dock's axis, and along it. Dive and steering differ only in their names."""

import math
from typing import NamedTuple

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.task import Task
from auvdock.design.cells.grid import Axis, Grid, Move
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock
from auvdock.problems.docking.tables.model import advance, rates

SLOWEST = 0.1  # of the top speed; below it the fins do next to nothing
_HORIZON = 6.0  # s
_ANGLE, _EFFORT = 0.3, 0.3  # metres of offset that cost as much as a radian, and as a fin at its limit


class Plane(NamedTuple):
    name: str
    offset: str
    angle: str
    slip: str
    rate: str
    fin: str
    lead: float  # seconds of drift to aim off by: the fins cannot fight it once the vehicle has slowed


PLANES = (
    Plane("dive", "z", "theta", "w", "q", "delta_s", 3.0),
    Plane("steering", "y", "psi", "v", "r", "delta_r", 6.5),
)


def fin_grid(task: Task, vehicle: Dockable, dock: Dock, plane: Plane) -> Grid:
    """Over speed, offset, angle and curvature. A path's shape depends little on speed, so that needs few cells."""
    propulsion, limit, radius = vehicle.propulsion, vehicle.fins[0].high, dock.radius
    top, moving = propulsion.speed(propulsion.motor.high), (plane.offset, plane.angle, plane.slip, plane.rate)
    step = task.period / math.ceil(task.period * top / 0.15)  # cross-flow drag is stiff beyond 0.15 m a step

    def enter(point: Symbol) -> list[Symbol]:
        """The slip is not observed, so it starts where it would settle."""
        u, offset, angle, curvature = ca.vertsplit(point)
        slip, settled = ca.SX.sym("slip"), ca.SX(0)
        state = {"u": u, **dict(zip(moving, (-offset, -angle, slip, curvature * u), strict=True))}
        change = rates(task.plant, state, [plane.slip])
        for _ in range(5):  # backward Euler steps of two seconds
            settled = ca.substitute(slip + change / (0.5 + ca.fabs(ca.jacobian(change, slip))), slip, settled)
        return list((state | {plane.slip: settled}).values())

    def move(state: Symbol, fin: Symbol) -> Move:
        now = dict(zip(("u", *moving), ca.vertsplit(state), strict=True))
        offset, angle, slip, rate = advance(task.plant, now | {plane.fin: fin}, moving, step)
        cost = step * (ca.fabs(offset) + _ANGLE * ca.fabs(angle) + _EFFORT * (fin / limit) ** 2)
        return Move([now["u"], offset, angle, slip, rate], [now["u"], -offset, -angle, rate / now["u"]], cost, 0)

    def about_zero(state: str, cells: int, finest: float) -> Axis:
        signal = next(signal for signal in task.observations if signal.name == f"{state}_r")
        return Axis(signal.name, signal.low, signal.high, cells, (-1.5 * finest, 1.5 * finest), finest)

    turning, tightest = [top, 0, 0, 0, 0], 1e-3
    for _ in range(40):  # at full speed with the fin hard over
        turning = move(column(turning), limit).state
        tightest = max(tightest, 1.4 * abs(float(turning[-1])) / top)
    axes = (
        Axis(f"{plane.name}_speed", SLOWEST * top, top, 5),
        about_zero(plane.offset, 25, 0.12 * radius),
        about_zero(plane.angle, 19, 0.06 * radius),
        Axis(f"{plane.name}_curvature", -tightest, tightest, 7),
    )
    actions = tuple((share * limit,) for share in (0, -0.3, 0.3, -1, 1))
    return Grid(plane.name, f"{plane.name}_point", plane.fin, axes, actions, enter, move, step, 10 * _HORIZON, _HORIZON)
