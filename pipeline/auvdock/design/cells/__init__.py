"""Tables by cell mapping: CACM-RL and CACM-RL* of Arribas, Sánchez and Gómez (2015)."""

import logging
import math

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.problem import Problem
from auvdock.core.stages import Stage, Table
from auvdock.design import Changes
from auvdock.design.cells.exploration import Rig, SimulatedRig, explore
from auvdock.design.cells.grid import TablePlan, Tables
from auvdock.design.cells.layout import Edges, cell_counts, edges_of, smaller_layouts
from auvdock.design.cells.observed import observed_grid
from auvdock.design.cells.settings import PRESETS, Settings
from auvdock.design.cells.solve import filled_from_nearest, solve
from auvdock.design.cells.transitions import map_cells, require_room
from auvdock.simulation.draws import VALIDATION_SEEDS
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot

__all__ = ["PRESETS", "Rig", "Settings", "check", "design", "sizes", "sketch", "tabulate"]

_TRIAL_RUNS = 400
log = logging.getLogger(__name__)


def check(problem: Problem, settings: Settings) -> tuple[Tables, list[Edges]]:
    """Refuse what cannot be made, before any work. Returns the tables to make, and the edges of each."""
    task, plans = problem.task, problem.hints_of(TablePlan)
    if plans and (settings.explore or settings.levels != Settings.model_fields["levels"].default):
        raise BadInput(
            f"explore and levels are for one table over the observations, and {task.name} has its own tables"
        )
    if 0 < settings.explore < task.period:
        raise BadInput(f"explore is {settings.explore:g} s, less than one period")
    tables = plans[0].tables() if plans else Tables((observed_grid(task, settings.levels),))
    sized = list(zip(tables.grids, cell_counts(tables.grids, settings), strict=True))
    for grid, shape in sized:
        require_room(shape, len(grid.actions), settings.samples_for(shape))
    return tables, [edges_of(grid, shape, settings) for grid, shape in sized]


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    """Make the tables, and fly them: their own values can be far too hopeful."""
    task = problem.task
    controller = tabulate(problem, settings, seed, SimulatedRig(task, seed) if settings.explore else None)
    scenario, required = next(iter(task.required.items()), (task.hardest, 0.0))
    log.info("flying the tables from %d starts of %s", _TRIAL_RUNS, scenario)
    seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + _TRIAL_RUNS)
    flights = Simulator(task).fly(ReferencePilot(controller), task.scenario(scenario).as_monitored(), seeds)
    if not (flights.docked & (flights.time > 0)).any():
        raise CheckFailed(
            f"the goal was not reached from any of {_TRIAL_RUNS} starts of {scenario}: "
            "it is out of the plant's reach, or the grid is too coarse"
        )
    if (soft := flights.soft.mean()) < required - 2 * math.sqrt(required * (1 - required) / _TRIAL_RUNS):
        log.warning("the tables met the task in %.0f%% of %s; it requires %g%%", 100 * soft, scenario, 100 * required)
    return controller


def sizes(problem: Problem, settings: Settings, stated: set[str]) -> dict[str, Changes]:
    """Less `memory` coarsens only the axes whose cells were not stated."""
    if "memory" in stated:
        return {}
    grids = check(problem, settings)[0].grids
    layouts = smaller_layouts(grids, settings) | {settings.memory: cell_counts(grids, settings)}
    named = {" and ".join(" x ".join(map(str, shape)) for shape in shapes): at for at, shapes in layouts.items()}
    return {f"{name} cells": {"memory": memory} for name, memory in named.items()} if len(named) > 1 else {}


def sketch(problem: Problem, settings: Settings) -> Controller:
    """Blocks of cells that repeat are stored once, so only the tables themselves tell what they take."""
    return tabulate(problem, settings)


def tabulate(problem: Problem, settings: Settings, seed: int = 0, rig: Rig | None = None) -> Controller:
    """The tables, not yet flown. Given a `rig`, they are learned on it, and the plant's equations are not used."""
    if rig and not settings.explore:
        raise BadInput("set explore to the seconds that the plant may be driven for")
    task, (tables, layouts) = problem.task, check(problem, settings)
    stages: dict[str, Stage | None] = {"estimate": tables.before}
    for grid, edges in zip(tables.grids, layouts, strict=True):
        log.info("%s: %s cells", grid.name, " x ".join(str(len(axis) - 1) for axis in edges))
        if rig:
            transitions = explore(rig, task, grid, edges, settings.explore, seed)
        else:
            transitions = map_cells(grid, edges, task.period, settings)
        stages[grid.name] = Table(
            source=grid.source,
            target=grid.target,
            edges=tuple(tuple(float(str(edge)) for edge in axis[1:-1].astype(np.float32)) for axis in edges),
            rows=grid.actions,
            data=filled_from_nearest(solve(transitions, grid.failure), grid.failure).tobytes(),
        )
    present = {name: stage for name, stage in (stages | {"command": tables.after}).items() if stage}
    return Controller.for_task(task, "cells", present, memory=tables.memory)
