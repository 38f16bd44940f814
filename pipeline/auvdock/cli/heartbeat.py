"""A sign of life while one long call, such as a compiler's, has nothing to report."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SILENCE = 1.7  # seconds
log = logging.getLogger(__name__)


@contextmanager
def heartbeat(doing: str) -> Iterator[None]:
    started, finished, listener = time.monotonic(), threading.Event(), _Listener()

    def beat() -> None:
        while not finished.wait(listener.heard + _LONGEST_SILENCE - time.monotonic()):
            if time.monotonic() - listener.heard >= _LONGEST_SILENCE:
                listener.heard = time.monotonic()
                log.info("still %s after %.0f s", doing, listener.heard - started)

    logging.getLogger("auvdock").addHandler(listener)
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        logging.getLogger("auvdock").removeHandler(listener)


class _Listener(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.heard = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self.heard = time.monotonic()
