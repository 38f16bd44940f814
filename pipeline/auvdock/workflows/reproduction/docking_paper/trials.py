"""Designs every controller, and flies its C from the paper's start."""

import logging
import tempfile
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auvdock.assess.campaign import simulator
from auvdock.assess.cost import cost
from auvdock.assess.cost.figures import Times
from auvdock.assess.workers import share_out
from auvdock.bundle import save
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.design import design
from auvdock.problems import built_in
from auvdock.workflows.reproduction.findings import Effort

LEARNERS = ("dqn", "ddpg")  # the paper's
OUR_LEARNERS = (*LEARNERS, "apg")
PRINTED, PAPER, OURS = "as printed", "the paper's settings", "our settings"
# A `paper` preset takes half an hour a seed. Cut short, it learns from 16 vehicles at once, so that each update
# sees 16 times the experience, and its exploration fades over as many updates as before.
_SHORT = {"runs": 16, "steps": 640_000}
_PAPER_CHANGES: dict[Effort, dict[str, dict[str, Any]]] = {
    "quick": {"dqn": {"runs": 16, "steps": 8_000}, "ddpg": {"runs": 16, "steps": 8_000}},
    "default": {"dqn": _SHORT | {"exploration_steps": 160_000}, "ddpg": _SHORT | {"noise_steps": 320_000}},
}
_OUR_QUICK_CHANGES = {"dqn": {"steps": 10_000}, "ddpg": {"steps": 10_000}, "apg": {"steps": 10_000, "refinements": 5}}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    group: str
    kind: str
    preset: str
    changes: dict[str, Any] = field(default_factory=dict)
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    origin: dict[str, Any]
    design_time: float  # processor seconds
    step: Times | None  # measured for the first seed only
    docked: bool
    soft: bool
    travel: float
    track: dict[str, Array]  # "time", the observations and the commands: each period, and at the run's end

    @property
    def time(self) -> float:
        return float(self.track["time"][-1])

    @property
    def speed(self) -> float:
        return float(np.hypot(self.track["x_dot"][-1], self.track["z_dot"][-1]))


@dataclass(frozen=True)
class Trials:
    all: list[Trial]

    def seeds(self, group: str, kind: str) -> list[Trial]:
        return [trial for trial in self.all if (trial.recipe.group, trial.recipe.kind) == (group, kind)]

    def typical(self, group: str) -> dict[str, Trial]:
        """For each kind, the median by time of the seeds that dock, or else the first seed."""
        chosen = {}
        for kind in ("pid", "parametric", *OUR_LEARNERS, "cells"):
            if seeds := self.seeds(group, kind):
                docked = sorted((trial for trial in seeds if trial.docked), key=lambda trial: trial.time)
                chosen[kind] = docked[len(docked) // 2] if docked else seeds[0]
        return chosen


def run_trials(effort: Effort) -> Trials:
    """The longest go first, so that the cores finish together."""
    quick = effort == "quick"
    seeds, classical = range(1 if quick else 5), "quick" if quick else "default"
    learners = [(kind, seed) for kind in OUR_LEARNERS for seed in seeds]
    recipes = [
        *(
            Recipe(PAPER, kind, "paper", _PAPER_CHANGES[effort][kind], seed)
            for kind, seed in learners
            if kind in LEARNERS
        ),
        *(Recipe(OURS, kind, "quick", _OUR_QUICK_CHANGES[kind] if quick else {}, seed) for kind, seed in learners),
        Recipe(PAPER, "parametric", classical),
        Recipe(OURS, "pid", classical),
        Recipe(OURS, "cells", classical),
        Recipe(PAPER, "pid", "paper", {"gains": {"x_d": 4}}),
        Recipe(PRINTED, "pid", "paper"),
    ]
    trials = []
    for trial in share_out(_try, recipes):
        trials.append(trial)
        log.info("docking: %d of %d controllers flown", len(trials), len(recipes))
    return Trials(trials)


def _try(recipe: Recipe) -> Trial:
    problem, began = built_in("auv"), time.process_time()
    controller = design(problem, recipe.kind, recipe.seed, recipe.preset, recipe.changes)
    task, design_time = problem.task, time.process_time() - began
    with tempfile.TemporaryDirectory(prefix="auvdock-") as folder:
        bundle = save(controller, folder)
        flight = simulator(task).fly(bundle.pilot(), "paper", range(1), record=True)
        step = cost(bundle).times if recipe.group == PAPER and recipe.seed == 0 else None
    assert flight.history is not None
    obs, cmd = flight.history.obs[:, 0], flight.history.cmd[:, 0]
    columns = [np.append(task.period * np.arange(len(obs)), flight.time), *np.vstack([obs, flight.final]).T]
    columns += list(np.vstack([cmd, cmd[-1]]).T)
    track = dict(zip(["time", *names(task.observations), *names(task.commands)], columns, strict=True))
    docked, soft = bool(flight.docked[0]), bool(flight.soft[0])
    return Trial(recipe, controller.origin, design_time, step, docked, soft, float(flight.travel[0]), track)
