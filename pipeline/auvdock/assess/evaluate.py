"""How well a bundle's compiled C does its task, as a Monte Carlo campaign."""

import logging
from collections.abc import Mapping
from pathlib import Path

from auvdock.assess import requirement
from auvdock.assess.campaign import Tally, campaign, fly
from auvdock.assess.conduct import straying
from auvdock.assess.evaluation import Evaluation as Evaluation
from auvdock.assess.isolated import Program
from auvdock.assess.outside import evaluate_outside, outside_of
from auvdock.assess.review import review as reviewed
from auvdock.assess.run_logs import RUNS_LOGGED, write_runs
from auvdock.assess.sweeps import sweeps
from auvdock.assess.workers import cluster
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.task import Task
from auvdock.design.minimum_time import minimum_time
from auvdock.simulation.draws import VALIDATION_SEEDS

RUNS, RUNS_A_LEVEL, MOST_RUNS = 10_000, 2_000, 10**10
log = logging.getLogger(__name__)


def evaluate(
    bundle: Folder | Bundle,
    scenario: str | None = None,
    runs: int | None = None,
    *,
    seed: int = 0,
    decide: bool = False,
    most_runs: int = requirement.MOST_RUNS_TO_DECIDE,
    sweep: bool = False,
    review: bool = False,
    logs: Folder | None = None,
    scheduler: str | None = None,
    simulator: object = None,
    parameters: Mapping[str, float] | None = None,
) -> Evaluation:
    """Compile the bundle's C and fly it in `scenario`, by default the hardest, once for each seed from `seed` on.

    `decide` flies on after `runs` until the scenario's requirement is met or not, or `most_runs`, which a
    strict requirement raises.
    `sweep` adds the robustness sweeps, and `review` the margins, sensitivity, envelope and energy.
    `logs` is a folder for the first runs and the listed failures, as CSV.
    `scheduler` is the address of a Dask cluster. `simulator` takes the plant's place: an object with `reset` and
    `step`, its name as FILE.py:NAME, an `Outside` with what is required there, or a project that has one.
    `parameters` are given to the C's setter after each reset.
    """
    bundle = load(bundle).tuned(parameters)
    task = bundle.task
    name = task.hardest if scenario is None else scenario
    conditions = task.scenario(name)
    require_runs(runs)
    if not 0 <= seed < VALIDATION_SEEDS // 2:
        raise BadInput(f"the seed must be from 0 to 2^60 - 1, not {seed}; higher ones are kept for training")
    if logs is not None:
        Path(logs).mkdir(parents=True, exist_ok=True)
    if simulator is not None:
        if sweep or review or scheduler:
            raise BadInput(
                "reviews, sweeps and clusters are for the built-in plant; a simulator flies one run at a time"
            )
        outside = outside_of(simulator)
        outside = outside.but(scenario=scenario or outside.scenario, runs=runs or outside.runs)
        return evaluate_outside(bundle, outside, seed, decide, logs)

    program, required, first = Program.of(bundle), task.required.get(name), runs or RUNS
    by_chance = task.by_chance(conditions)
    looks = requirement.looks(first, required, most_runs) if decide and required and by_chance else [first]
    tally = Tally(by_chance, len(looks))
    with cluster(scheduler):
        answers = reviewed(bundle, name, runs or RUNS_A_LEVEL) if review else None
        for count in looks:
            campaign(program, task, conditions, range(seed + tally.runs, seed + count), tally, thorough=True)
            if required is None or requirement.verdict(tally.soft, required) != "undecided":
                break
        swept = tuple(sweeps(bundle, conditions, range(seed, seed + (runs or RUNS_A_LEVEL)))) if sweep else ()

    found, conduct = Evaluation.of(bundle, name, seed, tally, required), tally.conduct
    best = None if tally.by_chance else _minimum_time(task, name)
    logged = {*range(seed, seed + min(found.runs, RUNS_LOGGED)), *(at for one in found.failures for at in one.seeds)}
    logged |= {*conduct.false_seeds, *conduct.early_seeds, *conduct.missed_seeds}
    failed = conduct.failed_seeds  # flown again together, which costs less than flying on in every batch
    return found.but(
        minimum_time=best,
        above_minimum=found.time.median / best - 1 if found.time and best and found.soft.count else None,
        straying=straying(task, fly(program, task, conditions, failed, fly_on=True)) if failed else None,
        sweeps=swept,
        review=answers,
        logs=() if logs is None else _write_logs(bundle, name, sorted(logged), Path(logs)),
    )


def require_runs(runs: int | None) -> None:
    if runs is not None and not 1 <= runs <= MOST_RUNS:
        raise BadInput(f"the number of runs must be from 1 to {MOST_RUNS:,}, not {runs}")


def _minimum_time(task: Task, scenario: str) -> float | None:
    try:
        return float(minimum_time(task, scenario).time)
    except CheckFailed as error:  # the flight's own figures stand without it
        log.info("no minimum time to compare with: %s", error)
        return None


def _write_logs(bundle: Bundle, scenario: str, seeds: list[int], folder: Path) -> tuple[str, ...]:
    history = fly(Program.of(bundle), bundle.task, bundle.task.scenario(scenario), seeds, record=True).history
    assert history is not None
    return write_runs(bundle, scenario, {seed: (history, run) for run, seed in enumerate(seeds)}, folder)
