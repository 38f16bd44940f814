"""Docking by tables: one for the motor and one for each fin. One table over every state is large, and docks hard."""

from functools import partial

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.design.cells.grid import TablePlan, Tables
from auvdock.problems.docking.settings import Docking
from auvdock.problems.docking.tables.estimate import Estimator
from auvdock.problems.docking.tables.fins import PLANES, fin_grid
from auvdock.problems.docking.tables.surge import Surge


def table_plan(task: Task, settings: Docking) -> TablePlan:
    return TablePlan(partial(_tables, task, settings))


def _tables(task: Task, settings: Docking) -> Tables:
    surge, planes = Surge(task, settings), [plane for plane in PLANES if plane.fin in names(task.commands)]
    grids = (surge.grid(), *(fin_grid(task, settings, plane) for plane in planes))
    estimator, chosen = Estimator(surge, planes), {grid.target: ca.SX.sym(grid.target) for grid in grids}
    together = Formula.trace(chosen, {"cmd": list(chosen.values())})
    return Tables(grids, estimator.block(), together)
