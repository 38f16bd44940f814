"""Flown runs, written as the logs that `replay` reads."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from auvdock.bundle import Bundle
from auvdock.codegen.render import identifiers
from auvdock.core.errors import BadInput
from auvdock.logs import write_log
from auvdock.simulation.flights import History

RUNS_LOGGED = 100  # besides the listed failures


def write_runs(bundle: Bundle, scenario: str, runs: Mapping[int, tuple[History, int]], folder: Path) -> tuple[str, ...]:
    """`runs` has each seed's history, and its position there. Returns the files."""
    stem = f"{bundle.controller.name}-{identifiers([scenario])[0].lower()}"
    paths = [folder / f"{stem}-{seed}.csv" for seed in runs]
    for path in paths:
        if path.exists() and not _is_log(path):
            raise BadInput(f"{path} is not the log of a run, and would be overwritten; choose another folder")
    for path, (history, run) in zip(paths, runs.values(), strict=True):
        periods = np.flatnonzero(np.isfinite(history.status[:, run]))
        obs, cmd, status = (array[periods, run] for array in (history.obs, history.cmd, history.status))
        write_log(path, bundle.controller, periods * bundle.task.period, obs, cmd, status.astype(int))
    return tuple(map(str, paths))


def _is_log(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.readline(1_000_000).endswith(b",status\n")
