"""Independent jobs on local cores or on a Dask cluster, through joblib."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from auvdock.core.errors import BadInput, CheckFailed

Job = TypeVar("Job")
Result = TypeVar("Result")
_DIED = "a worker process died: memory ran out, or compiled C crashed"
JOBS_A_ROUND = 32  # for each core
_TIMEOUT = 10  # seconds to wait for a scheduler, and for its first worker


def share_out(
    work: Callable[[Job], Result], jobs: Iterable[Job], prefer: Literal["threads", "processes"] = "processes"
) -> Iterator[Result]:
    """`work` of each job, in order, on all cores. Only so many wait at any time, so memory stays flat."""
    parallel = Parallel(-1, prefer=prefer, return_as="generator", batch_size=1, max_nbytes=None)
    calls = (delayed(_speaking(partial(work, job)))() for job in jobs)
    try:  # in rounds, since joblib would run on however far the caller is behind
        while round_ := list(islice(calls, JOBS_A_ROUND * effective_n_jobs(-1))):
            with _deaf_to_ctrl_c() if prefer == "processes" else nullcontext():
                results = parallel(round_)
            yield from results
    except BrokenExecutor:
        raise CheckFailed(_DIED) from None


def in_own_processes(
    queue: deque[tuple[Job, Callable[[], Any]]], at_once: int, may_share: Callable[[Job], bool] = lambda _: False
) -> Iterator[tuple[Job, Any]]:
    """Each label of `queue` with the result of its call, or its exception, as they finish. The caller may add more.

    Calls that `may_share` follow each other in a process, with all that it has imported. Each other one has its own,
    so that the memory which it took is free again.
    """
    running: dict[Future[Any], tuple[Job, bool, ProcessPoolExecutor]] = {}
    idle: list[ProcessPoolExecutor] = []  # the one that has just finished, if it may be shared
    try:
        while queue or running:
            while queue and len(running) < at_once:
                label, call = queue.popleft()
                shares = may_share(label)
                process = idle.pop() if shares and idle else ProcessPoolExecutor(1)
                with _deaf_to_ctrl_c():
                    running[process.submit(_speaking(call))] = label, shares, process
            while idle:
                idle.pop().shutdown(kill_workers=True)
            finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
            (label, shares, process), error = running.pop(finished), finished.exception()
            if shares and not error:  # after one it may have died, or be short of memory
                idle.append(process)
            else:
                process.shutdown(kill_workers=not error)
            if isinstance(error, KeyboardInterrupt):
                raise error
            yield label, CheckFailed(_DIED) if isinstance(error, BrokenExecutor) else error or finished.result()
    finally:
        for process in (*(process for *_, process in running.values()), *idle):
            process.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process started within this never gets Ctrl-C, so it prints no traceback. Its parent ends it."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows, where the workers get it too
        yield
        return
    for tracker in (resource_tracker, loky_tracker):  # each would unblock the signal when the first worker starts it
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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
        client = Client(scheduler, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _TIMEOUT)
        except TimeoutError:
            raise BadInput(f"the scheduler at {scheduler} has no workers; start some with `dask worker`") from None
        with parallel_config("dask", client=client):
            yield


def _speaking(call: Callable[[], Result]) -> Callable[[], Result]:
    """`call`, showing its progress if the caller's is shown. Another process knows nothing of the caller's log."""
    shown, caller = logging.getLogger("auvdock").isEnabledFor(logging.INFO), os.getpid()

    def speaking() -> Result:
        progress = logging.getLogger("auvdock")
        if shown and os.getpid() != caller and not progress.handlers:
            progress.addHandler(logging.StreamHandler())
            progress.setLevel(logging.INFO)
        return call()

    return speaking
