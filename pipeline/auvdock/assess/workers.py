"""Independent jobs on all local cores, or on a Dask cluster. Both go through joblib, and keep the jobs' order."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed, parallel_config

from auvdock.core.errors import BadInput, CheckFailed

Job = TypeVar("Job")
Result = TypeVar("Result")
_PATIENCE = 10  # seconds to wait for a scheduler, and for its first worker


def share_out(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    prefer: Literal["threads", "processes"] = "processes",
    most_at_once: int = -1,
) -> Iterator[Result]:
    """`work` of each job. Only a few jobs and results wait at any time, so memory does not grow with their number."""
    chatty = logging.getLogger("auvdock").isEnabledFor(logging.INFO)
    parallel = Parallel(most_at_once, prefer=prefer, return_as="generator", batch_size=1, max_nbytes=None)
    try:
        yield from parallel(delayed(_do)(work, job, chatty, os.getpid()) for job in jobs)
    except BrokenExecutor:
        raise CheckFailed("a worker process died: memory ran out, or compiled C crashed") from None


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this, `share_out` uses the workers of the Dask scheduler at that address, if one is given."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("a scheduler needs the Dask extra: pip install 'auvdock[dask]'") from None
    try:
        client = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise BadInput(f"the scheduler at {scheduler} has no workers; start some with `dask worker`") from None
        with parallel_config("dask", client=client):
            yield


def _do(work: Callable[[Any], Result], job: Any, chatty: bool, caller: int) -> Result:
    progress = logging.getLogger("auvdock")
    if chatty and os.getpid() != caller and not progress.handlers:  # a new process knows nothing of the caller's log
        progress.addHandler(logging.StreamHandler())
        progress.setLevel(logging.INFO)
    return work(job)
