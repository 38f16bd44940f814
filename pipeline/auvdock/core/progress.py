"""Progress of long work, without chatter."""

import logging
import time

log = logging.getLogger(__name__)


class Progress:
    """Logs a line only after a silence."""

    def __init__(self) -> None:
        self._spoke = time.monotonic()

    def say(self, line: str) -> None:
        if time.monotonic() - self._spoke > 1.5:
            log.info("%s", line)
            self._spoke = time.monotonic()
