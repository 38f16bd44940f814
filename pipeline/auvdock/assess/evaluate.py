"""How well a bundle's compiled C does its task, as a Monte Carlo campaign."""

import logging
from pathlib import Path

import numpy as np

from auvdock.assess import requirement
from auvdock.assess.campaign import Tally, campaign, fly
from auvdock.assess.conduct import straying
from auvdock.assess.evaluation import Contact, Failure
from auvdock.assess.evaluation import Evaluation as Evaluation
from auvdock.assess.isolated import Program
from auvdock.assess.statistics import Share, Spread
from auvdock.assess.sweeps import sweeps
from auvdock.assess.workers import cluster
from auvdock.bundle import Bundle, Folder, load
from auvdock.codegen.render import identifiers
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.task import Task
from auvdock.design import credit
from auvdock.design.minimum_time import minimum_time
from auvdock.logs import write_log
from auvdock.simulation.draws import VALIDATION_SEEDS
from auvdock.simulation.outcomes import outcome_names

RUNS, RUNS_A_LEVEL, RUNS_LOGGED, MOST_RUNS = 10_000, 2_000, 100, 10**10
log = logging.getLogger(__name__)


def evaluate(
    bundle: Folder | Bundle,
    scenario: str | None = None,
    runs: int | None = None,
    *,
    seed: int = 0,
    decide: bool = False,
    sweep: bool = False,
    logs: Folder | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Compile the bundle's C and fly it in `scenario`, by default the hardest, once for each seed from `seed` on.

    `decide` flies on after `runs` until the scenario's requirement is met or not, or `requirement.looks` ends.
    `sweep` adds the robustness sweeps. `logs` is a folder for the first runs and the listed failures, as CSV.
    `scheduler` is the address of a Dask cluster.
    """
    bundle = load(bundle)
    task = bundle.task
    name = task.hardest if scenario is None else scenario
    conditions = task.scenario(name)
    require_runs(runs)
    if not 0 <= seed < VALIDATION_SEEDS // 2:
        raise BadInput(f"the seed must be from 0 to 2^60 - 1, not {seed}; higher ones are kept for training")
    if logs is not None:
        Path(logs).mkdir(parents=True, exist_ok=True)

    program, required, first = Program.of(bundle), task.required.get(name), runs or RUNS
    looks = requirement.looks(first, required) if decide and required and conditions.by_chance else [first]
    tally = Tally(conditions.by_chance, len(looks))
    with cluster(scheduler):
        for count in looks:
            campaign(program, task, conditions, range(seed + tally.runs, seed + count), tally, hold=True)
            verdict = None if required is None else requirement.verdict(tally.soft, required)
            if verdict != "undecided":
                break
        swept = tuple(sweeps(bundle, conditions, range(seed, seed + (runs or RUNS_A_LEVEL)))) if sweep else ()

    causes, soft, conduct = outcome_names(task), tally.soft, tally.conduct
    failures = [
        Failure(cause=causes[at], count=tally.outcomes[at], seeds=tuple(seeds)) for at, seeds in tally.seeds.items()
    ]
    units = {signal.name: signal.unit for signal in task.observations}
    time = Spread.of(tally.time) if tally.time else None
    best = None if tally.by_chance else _minimum_time(task, name)
    logged = {*range(seed, seed + min(soft.runs, RUNS_LOGGED)), *(at for failure in failures for at in failure.seeds)}
    logged |= {*conduct.false_seeds, *conduct.missed_seeds}
    failed = conduct.failed_seeds  # flown again together, which costs less than flying on in every batch
    return Evaluation(
        controller=bundle.controller.name,
        method=credit(bundle.controller),
        fingerprint=bundle.fingerprint,
        open_loop=bool(bundle.controller.origin.get("open_loop")),
        scenario=name,
        first_seed=seed,
        runs=soft.runs,
        docked=tally.docked,
        soft=soft,
        required=required,
        verdict=verdict,
        looks=len(looks),
        time=time,
        travel=Spread.of(tally.travel) if time else None,
        contact=tuple(
            Contact(name=limit.name, unit=units[limit.observations[0]], limit=limit.most, spread=Spread.of(values))
            for limit in task.soft
            if (values := tally.contact[limit.name])
        ),
        minimum_time=best,
        above_minimum=time.median / best - 1 if time and best and soft.count else None,
        failures=tuple(sorted(failures, key=lambda failure: (-failure.count, failure.cause))),
        arrivals=conduct.arrivals(task, soft),
        suspect=conduct.suspect_steps / max(conduct.steps, 1),
        gave_up=Share.of(conduct.gave_up, soft.runs, tally.by_chance),
        straying=straying(task, fly(program, task, conditions, failed, fly_on=True)) if failed else None,
        sweeps=swept,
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
    stem = f"{bundle.controller.name}-{identifiers([scenario])[0].lower()}"
    paths = [folder / f"{stem}-{seed}.csv" for seed in seeds]
    for path in paths:
        if path.exists() and not _is_log(path):
            raise BadInput(f"{path} is not the log of a run, and would be overwritten; choose another folder")
    for run, path in enumerate(paths):
        periods = np.flatnonzero(np.isfinite(history.status[:, run]))
        obs, cmd, status = (array[periods, run] for array in (history.obs, history.cmd, history.status))
        write_log(path, bundle.controller, periods * bundle.task.period, obs, cmd, status.astype(int))
    return tuple(map(str, paths))


def _is_log(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.readline(1_000_000).endswith(b",status\n")
