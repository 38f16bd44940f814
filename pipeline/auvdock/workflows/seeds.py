"""One kind of controller trained from several seeds, to see how much of a result is luck."""

import tempfile
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path

from joblib import parallel_config

from auvdock.assess.evaluate import Evaluation, evaluate, require_runs
from auvdock.assess.workers import cluster, share_out
from auvdock.bundle import MANIFEST, Folder, claim, save
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed, require_known
from auvdock.core.record import Record
from auvdock.design import PRESETS, Method, credit, method_of
from auvdock.project import Project, ProjectLike, load_project
from auvdock.sizing import design_for, tuning_for
from auvdock.workflows.older import SUFFIX, notes
from auvdock.workflows.staging import swap_in

MOST_SEEDS = 1000


class Trained(Record):
    seed: int
    method: str | None = None  # the kind, and whatever else made it
    folder: str | None = None  # of its bundle, if that was kept
    evaluations: dict[str, Evaluation] = {}  # by scenario
    error: str | None = None  # why there is no controller


class SeedSweep(Record):
    kind: str
    problem: str
    preset: str
    trained: tuple[Trained, ...]
    older: tuple[str, ...] = ()  # the bundles of earlier sweeps that are still in the folder


def train_seeds(
    kind: str,
    seeds: Iterable[int] = range(5),
    project: ProjectLike = "auv",
    out: Folder | None = None,
    preset: str = "default",
    runs: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
) -> SeedSweep:
    """Train from each seed and evaluate the C in every scenario, on all cores or on the Dask cluster at `scheduler`.

    With `out`, each bundle is kept in `out`/seed-<N> as soon as it is there. C that was edited by hand is
    overwritten only with `replace`.
    """
    project, seeds = load_project(project), list(dict.fromkeys(islice(seeds, MOST_SEEDS + 1)))
    method = method_of(kind)
    require_known("preset", [preset], PRESETS)
    require_runs(runs)
    if not 1 <= len(seeds) <= MOST_SEEDS:
        raise BadInput(f"a sweep takes from 1 to {MOST_SEEDS:,} seeds")
    folders = {} if out is None else {seed: Path(out, f"seed-{seed}") for seed in seeds}
    for folder in folders.values():
        claim(folder, replace)
    older = {path.parent for path in Path(out).glob(f"seed-*/{MANIFEST}")} if out else set()

    results = []
    with cluster(scheduler):
        for trained, controller in share_out(partial(_train, project, method, preset, runs), seeds):
            if controller and folders:
                folder = save(controller, folders[trained.seed], tuning_for(project), replace=replace).folder
                older.discard(folder)
                swap_in(notes(older, folder.parent.glob(f"seed-*{SUFFIX}")))  # now, in case the sweep is cut short
                trained = trained.but(folder=str(folder))
            results.append(trained)
    return SeedSweep(
        kind=kind,
        problem=project.problem.task.name,
        preset=preset,
        trained=tuple(results),
        older=tuple(map(str, sorted(older))),
    )


def _train(
    project: Project, method: Method, preset: str, runs: int | None, seed: int
) -> tuple[Trained, Controller | None]:
    try:
        controller = design_for(project, method, seed, preset, project.controllers.get(method.kind, {}))
    except CheckFailed as error:
        return Trained(seed=seed, error=str(error)), None
    with tempfile.TemporaryDirectory(prefix="auvdock-") as folder, parallel_config("sequential"):
        bundle = save(controller, folder)
        evaluations = {name: evaluate(bundle, name, runs) for name in project.problem.task.scenarios}
    return Trained(seed=seed, method=credit(controller), evaluations=evaluations), controller
