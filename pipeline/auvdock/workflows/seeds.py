"""One kind of controller trained from several seeds, to see how much of a result is luck."""

import tempfile
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path

from joblib import parallel_config

from auvdock.assess.evaluate import Evaluation, evaluate, require_runs
from auvdock.assess.workers import cluster, share_out
from auvdock.bundle import Folder, claim, save
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed, require_known
from auvdock.core.record import Record
from auvdock.design import PRESETS, Method, method_of
from auvdock.project import Project, ProjectLike, load_project

MOST_SEEDS = 1000


class Trained(Record):
    seed: int
    folder: str | None = None  # of its bundle, if that was kept
    evaluations: dict[str, Evaluation] = {}  # by scenario
    error: str | None = None  # why there is no controller


class SeedSweep(Record):
    kind: str
    problem: str
    preset: str
    trained: tuple[Trained, ...]


def train_seeds(
    kind: str,
    seeds: Iterable[int] = range(5),
    project: ProjectLike = "auv",
    out: Folder | None = None,
    preset: str = "default",
    runs: int | None = None,
    scheduler: str | None = None,
) -> SeedSweep:
    """Train from each seed and evaluate the C in every scenario, on all cores or on the Dask cluster at `scheduler`.

    With `out`, each bundle is kept in `out`/seed-<N> as soon as it is there.
    """
    project, seeds = load_project(project), list(dict.fromkeys(islice(seeds, MOST_SEEDS + 1)))
    method = method_of(kind)
    require_known("preset", [preset], PRESETS)
    require_runs(runs)
    if not 1 <= len(seeds) <= MOST_SEEDS:
        raise BadInput(f"a sweep takes from 1 to {MOST_SEEDS:,} seeds")
    folders = {} if out is None else {seed: Path(out, f"seed-{seed}") for seed in seeds}
    for folder in folders.values():
        claim(folder)

    results = []
    with cluster(scheduler):
        for trained, controller in share_out(partial(_train, project, method, preset, runs), seeds):
            if controller and folders:
                trained = trained.but(folder=str(save(controller, folders[trained.seed]).folder))
            results.append(trained)
    return SeedSweep(kind=kind, problem=project.problem.task.name, preset=preset, trained=tuple(results))


def _train(
    project: Project, method: Method, preset: str, runs: int | None, seed: int
) -> tuple[Trained, Controller | None]:
    try:
        controller = method.design(project.problem, seed, preset, project.controllers.get(method.kind))
    except CheckFailed as error:
        return Trained(seed=seed, error=str(error)), None
    with tempfile.TemporaryDirectory(prefix="auvdock-") as folder, parallel_config("sequential"):
        bundle = save(controller, folder)
        evaluations = {name: evaluate(bundle, name, runs) for name in project.problem.task.scenarios}
    return Trained(seed=seed, evaluations=evaluations), controller
