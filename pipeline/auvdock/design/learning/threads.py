"""Cores are shared out by whole jobs, each with its own result, so that no number depends on how many there are."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import torch

Result = TypeVar("Result")


class Threads:
    """As many as torch would use, which `OMP_NUM_THREADS` limits. They gain only on jobs that are mostly C."""

    def __init__(self) -> None:
        helpers = torch.get_num_threads() - 1
        self._pool = ThreadPoolExecutor(helpers) if helpers else None

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """The caller takes every job that no helper has begun, so a busy machine is not waited for."""
        if not self._pool:
            return [job() for job in jobs]
        futures = {at: self._pool.submit(jobs[at]) for at in reversed(range(1, len(jobs)))}
        try:
            own = {at: job() for at, job in enumerate(jobs) if at == 0 or futures[at].cancel()}
            return [own[at] if at in own else futures[at].result() for at in range(len(jobs))]
        finally:  # after Ctrl-C too, since a helper's C works on the caller's arrays
            wait([future for future in futures.values() if not future.cancel()])


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """Its operations this small are slower on several threads, and their rounding would depend on how many."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
