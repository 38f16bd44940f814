"""What `evaluate` finds."""

from typing import Self

from auvdock.assess import requirement
from auvdock.assess.campaign import Tally, causes
from auvdock.assess.conduct import Arrivals, Straying
from auvdock.assess.mission import Navigation, Tries
from auvdock.assess.requirement import Verdict
from auvdock.assess.review import Review
from auvdock.assess.statistics import Share, Spread
from auvdock.assess.sweeps import Sweep
from auvdock.bundle import Bundle
from auvdock.core.record import Record
from auvdock.design import credit


class Failure(Record):
    cause: str
    count: int
    seeds: tuple[int, ...]  # the first few


class Contact(Record):
    """One of the task's soft limits, and the quantity that it bounds at first contact."""

    name: str
    unit: str
    limit: float
    least: float | None = None  # if the limit is a window
    spread: Spread

    @property
    def allowed(self) -> str:
        return f"{self.limit:g}" if self.least is None else f"{self.least:g} to {self.limit:g}"


class Evaluation(Record):
    """`time`, `travel` and `contact` are those of the runs that docked, softly or not."""

    controller: str
    method: str  # its kind, and whatever else made it
    fingerprint: str
    parameters: dict[str, float] = {}  # that were flown in place of the design's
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
    minimum_time: float | None = None  # of a soft dock, where the scenario leaves nothing to chance
    above_minimum: float | None = None  # as a share of it, if the dock was soft
    failures: tuple[Failure, ...]  # commonest first
    arrivals: Arrivals
    suspect: float  # the share of the controller's steps with SUSPECT
    gave_up: Share  # runs with ABORTED before they ended
    navigation: Navigation | None = None  # if the controller gives its estimate and uncertainty
    tries: Tries | None = None  # if it has a mode in which it goes round
    modes: dict[str, float] = {}  # the mean seconds that a run spends in each
    straying: Straying | None = None  # absent if every run docked
    sweeps: tuple[Sweep, ...] = ()
    review: Review | None = None
    logs: tuple[str, ...] = ()  # the files written
    simulator: str | None = None  # the user's own, if it took the plant's place
    notes: tuple[str, ...] = ()  # on that simulator

    @classmethod
    def of(cls, bundle: Bundle, scenario: str, seed: int, tally: Tally, required: float | None) -> Self:
        task, soft, conduct = bundle.task, tally.soft, tally.conduct
        named, units = causes(task), {signal.name: signal.unit for signal in task.observations}
        failures = [
            Failure(cause=named[at], count=tally.outcomes[at], seeds=tuple(seeds)) for at, seeds in tally.seeds.items()
        ]
        return cls(
            controller=bundle.controller.name,
            method=credit(bundle.controller),
            fingerprint=bundle.fingerprint,
            parameters=bundle.parameters,
            open_loop=bool(bundle.controller.origin.get("open_loop")),
            scenario=scenario,
            first_seed=seed,
            runs=soft.runs,
            docked=tally.docked,
            soft=soft,
            required=required,
            verdict=None if required is None else requirement.verdict(soft, required),
            looks=tally.looks,
            time=Spread.of(tally.time) if tally.time else None,
            travel=Spread.of(tally.travel) if tally.time else None,
            contact=tuple(
                Contact(
                    name=limit.name,
                    unit=units[limit.observations[0]],
                    limit=limit.most,
                    least=limit.least,
                    spread=Spread.of(values),
                )
                for limit in task.soft
                if (values := tally.contact[limit.name])
            ),
            failures=tuple(sorted(failures, key=lambda failure: (-failure.count, failure.cause))),
            arrivals=conduct.arrivals(task, soft),
            suspect=conduct.suspect_steps / max(conduct.steps, 1),
            gave_up=Share.of(conduct.gave_up, soft.runs, tally.by_chance),
            navigation=tally.missions.navigation(task),
            tries=tally.missions.tries(soft.runs, tally.by_chance),
            modes=tally.missions.seconds_by_mode(task, soft.runs),
        )

    @property
    def where(self) -> str:
        """The scenario, and the simulator if it was the user's own."""
        return f"{self.scenario} in {self.simulator}" if self.simulator else self.scenario

    @property
    def hard(self) -> Share:
        """The runs that docked, but broke a limit at contact."""
        return Share.of(self.docked.count - self.soft.count, self.runs, self.soft.interval is not None)

    def met(self, cause: str) -> int:
        """How many runs failed of that."""
        return sum(failure.count for failure in self.failures if failure.cause == cause)

    @property
    def meets_requirement(self) -> bool:
        return self.verdict in ("met", None)
