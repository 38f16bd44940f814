"""Every controller of the paper, made, compiled and flown from the same starts."""

import logging
import math
import tempfile
from dataclasses import dataclass
from functools import partial

import numpy as np

from auvdock import bundle
from auvdock.assess.workers import share_out
from auvdock.core.errors import CheckFailed
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.stages import Table
from auvdock.core.task import Task
from auvdock.design import design
from auvdock.design.cells import Settings, tabulate
from auvdock.design.cells.exploration import SimulatedRig
from auvdock.problems import built_in, dc_motor
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import outcome_names
from auvdock.workflows.reproduction.findings import Effort

MOTOR, HILL = "dc_motor", "car_on_hill"
PLAIN, STAR = "cacm-rl", "cacm-rl*"
PERIODS = (0.005, 0.01, 0.02, 0.03)
EXPLORED = (60.0, 300.0, 1200.0)  # seconds on the plant
ADJOINING = 2  # the paper gives none; with 1, CACM-RL is far slower on the motor and all but fails on the hill
_FINEST_CELL = {MOTOR: (math.radians(10), math.radians(10)), HILL: (0.05, 0.16)}  # the coarsest is twice that
_PATHS = 40
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    plant: str
    method: str = STAR  # or "pid"
    cells: tuple[int, ...] = ()  # the default table, if none
    period: float = PERIODS[0]
    explore: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    time: Array  # to the goal from each start; NaN where it was not reached
    table: Table | None
    paths: Array  # observation and command, by period, run and entry, for the first few starts

    @property
    def share(self) -> float:
        return float(np.isfinite(self.time).mean())


@dataclass(frozen=True)
class Trials:
    runs: int
    seeds: range  # of learning with no model
    grids: dict[str, list[list[tuple[int, ...]]]]  # for each plant, from fine to coarse along each axis
    ceilings: dict[str, float]
    results: dict[Recipe, Trial]

    def on_grids(self, plant: str, method: str) -> list[Trial]:
        """The finest comes first, and the coarsest last."""
        return [self.results[Recipe(plant, method, cells)] for row in self.grids[plant] for cells in row]

    def at_period(self, period: float) -> Trial:
        return self.results[Recipe(MOTOR, STAR, self.grids[MOTOR][0][0], period)]

    def learned(self, seconds: float) -> list[Trial]:
        return [self.results[_learning(seconds, seed)] for seed in self.seeds]


def run_trials(effort: Effort) -> Trials:
    steps, runs, seeds = {"quick": (1, 100, 1), "default": (5, 4000, 5)}[effort]
    grids = {plant: paper_grids(plant, steps) for plant in (MOTOR, HILL)}
    recipes = [
        *(Recipe(p, method, cells) for p in grids for method in (PLAIN, STAR) for row in grids[p] for cells in row),
        *(Recipe(MOTOR, STAR, grids[MOTOR][0][0], period) for period in PERIODS[1:]),
        *(_learning(seconds, seed) for seconds in EXPLORED for seed in range(seeds)),
        *(Recipe(MOTOR, "pid"), Recipe(MOTOR), Recipe(HILL)),
    ]
    results: dict[Recipe, Trial] = {}
    for recipe, trial in zip(recipes, share_out(partial(_try, runs=runs), recipes), strict=True):
        results[recipe] = trial
        if len(results) % 5 == 0:
            log.info("cell mapping: flown %d of %d controllers", len(results), len(recipes))
    ceilings = {plant: ceiling(built_in(plant).task, range(runs)) for plant in grids}
    return Trials(runs, range(seeds), grids, ceilings, results)


def paper_grids(plant: str, steps: int = 5) -> list[list[tuple[int, ...]]]:
    """The numbers of cells, for even steps of their size along each axis."""
    first, second = (
        [round((signal.high - signal.low) / size) for size in np.linspace(finest, 2 * finest, steps)]
        for signal, finest in zip(built_in(plant).task.observations, _FINEST_CELL[plant], strict=True)
    )
    return [[(positions, speeds) for positions in first] for speeds in second]


def ceiling(task: Task, seeds: range) -> float:
    """The share of starts that any controller could save: those from which braking flat out stays in the box."""
    outcomes = Simulator(task).fly(_Brake(task.commands[0].high), "wide", seeds).outcome
    return float(np.mean(["out of bounds" not in name for name in np.take(outcome_names(task), outcomes)]))


@dataclass(frozen=True)
class _Brake:
    force: float

    def reset(self, cmd: Array) -> None:
        pass

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        creep = 0.02 * obs[:, :1]  # once stopped, away from the wall: chatter alone could carry it over
        return -self.force * np.sign(obs[:, 1:] + creep), np.zeros(len(obs))


def _learning(seconds: float, seed: int) -> Recipe:
    return Recipe(MOTOR, cells=(21, 21), explore=seconds, seed=seed)


def _try(recipe: Recipe, runs: int) -> Trial:
    problem: Problem = dc_motor.problem(recipe.period) if recipe.plant == MOTOR else built_in(recipe.plant)
    task, level = problem.task, logging.getLogger("auvdock.design").level
    logging.getLogger("auvdock.design").setLevel(logging.WARNING)  # a line for each of a hundred tables is chatter
    try:
        if recipe.method == "pid":
            controller = design(problem, "pid")
        else:
            cells = dict(zip(names(task.observations), recipe.cells, strict=False))
            choices = {"method": recipe.method, "adjoining": ADJOINING, "cells": cells, "explore": recipe.explore}
            rig = SimulatedRig(task, recipe.seed) if recipe.explore else None
            controller = tabulate(problem, Settings.parse(choices), recipe.seed, rig)
    except CheckFailed:  # exploring never met the goal
        return Trial(np.full(runs, np.nan), None, np.empty((0, _PATHS, 3)))
    finally:
        logging.getLogger("auvdock.design").setLevel(level)

    with tempfile.TemporaryDirectory() as folder:
        pilot, simulator = bundle.save(controller, folder).pilot(), Simulator(task)
    flights, paths = simulator.fly(pilot, "wide", range(runs)), np.empty((0, _PATHS, 3))
    if recipe.explore == EXPLORED[-1] or not recipe.cells:
        history = simulator.fly(pilot, "wide", range(_PATHS), record=True).history
        paths = np.concatenate([history.obs, history.cmd], axis=2) if history else paths
    table = controller.all_stages.get("table")
    return Trial(np.where(flights.soft, flights.time, np.nan), table if isinstance(table, Table) else None, paths)
