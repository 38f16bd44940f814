"""Docking by tables: one for the motor and one for each fin. One table over every state is large, and docks hard."""

from functools import partial

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.design.cells.grid import TablePlan, Tables
from auvdock.problems.docking.dockable import Dockable
from auvdock.problems.docking.settings import Dock
from auvdock.problems.docking.tables.estimate import Estimator
from auvdock.problems.docking.tables.fins import PLANES, fin_grid
from auvdock.problems.docking.tables.surge import Surge
from auvdock.problems.marine.motion import IN_SPACE


def suits_tables(vehicle: Dockable) -> bool:
    """Their small models need a motor and fins alone, that act with no state between but the propeller's speed."""
    beyond = set(names(vehicle.plant.states)) - {*IN_SPACE, "u_p"}
    usual = len(vehicle.plant.inputs) == 1 + len(vehicle.fins)
    return usual and beyond == {"n"} and {"T_nn", "X_uu"} <= vehicle.coefficients.keys()


def table_plan(task: Task, vehicle: Dockable, dock: Dock) -> TablePlan:
    return TablePlan(partial(_tables, task, vehicle, dock))


def _tables(task: Task, vehicle: Dockable, dock: Dock) -> Tables:
    surge, planes = Surge(task, vehicle, dock), [plane for plane in PLANES if plane.fin in names(task.commands)]
    grids = (surge.grid(), *(fin_grid(task, vehicle, dock, plane) for plane in planes))
    estimator, chosen = Estimator(surge, planes), {grid.target: ca.SX.sym(grid.target) for grid in grids}
    together = Formula.trace(chosen, {"cmd": list(chosen.values())})
    return Tables(grids, estimator.block(), together)
