"""What `evaluate` finds."""

from auvdock.assess.conduct import Arrivals, Straying
from auvdock.assess.requirement import Verdict
from auvdock.assess.statistics import Share, Spread
from auvdock.assess.sweeps import Sweep
from auvdock.core.record import Record


class Failure(Record):
    cause: str
    count: int
    seeds: tuple[int, ...]  # the first few


class Contact(Record):
    """One of the task's soft limits, and the quantity that it bounds at first contact."""

    name: str
    unit: str
    limit: float
    spread: Spread


class Evaluation(Record):
    """`time`, `travel` and `contact` are those of the runs that docked, softly or not."""

    controller: str
    method: str  # its kind, and whatever else made it
    fingerprint: str
    open_loop: bool
    scenario: str
    first_seed: int
    runs: int
    docked: Share
    soft: Share
    required: float | None  # the share of soft docks that the task asks for in this scenario
    verdict: Verdict | None  # on that, by the interval of `soft`
    looks: int  # for a verdict that the interval of `soft` allows for; more than 1 if it flew on to decide
    time: Spread | None  # s
    travel: Spread | None
    contact: tuple[Contact, ...]
    minimum_time: float | None  # of a soft dock, where the scenario leaves nothing to chance
    above_minimum: float | None  # as a share of it, if the dock was soft
    failures: tuple[Failure, ...]  # commonest first
    arrivals: Arrivals
    suspect: float  # the share of the controller's steps with SUSPECT
    gave_up: Share  # runs with ABORTED before they ended
    straying: Straying | None  # absent if every run docked
    sweeps: tuple[Sweep, ...]
    logs: tuple[str, ...]  # the files written

    @property
    def meets_requirement(self) -> bool:
        return self.verdict in ("met", None)
