"""What a run found, and the verdicts that follow from it. This is report.json."""

from typing import Any, Self

from auvdock.assess.cost import Cost
from auvdock.assess.evaluation import Evaluation
from auvdock.assess.proof import Proof
from auvdock.assess.review import Energy, Review
from auvdock.assess.verify import Verification
from auvdock.bundle import Bundle
from auvdock.core.budget import Budget
from auvdock.core.record import Record
from auvdock.design import credit
from auvdock.project.fit_summary import FitSummary
from auvdock.report.assumptions import Assumptions
from auvdock.report.verdicts import evidence, next_step, objections_from
from auvdock.sizing import Sizing, sizing_of


class Assessment(Record):
    """One controller. What could not be done is absent, and `objections` say why."""

    kind: str
    method: str  # the kind, and whatever else made it
    ready: bool  # verified, free of alarms, within budget, shown to be as soft as required, and never falsely arrived
    objections: tuple[str, ...]
    folder: str | None  # of its bundle, from the report's
    fingerprint: str | None
    origin: dict[str, Any]  # seed, settings and learning curve
    verification: Verification | None
    evaluations: dict[str, Evaluation]  # by scenario, from mildest to hardest
    costs: dict[str, Cost]  # by target
    outside: Evaluation | None = None  # in the user's own simulator
    proof: Proof | None = None  # absent if the analyser is missing
    energy: Energy | None = None  # in the scenario of the review
    sizing: Sizing | None = None  # if the project has a budget

    @classmethod
    def of(
        cls,
        kind: str,
        bundle: Bundle | None,
        *,
        verification: Verification | None = None,
        proof: Proof | None = None,
        evaluations: dict[str, Evaluation] | None = None,
        costs: dict[str, Cost] | None = None,
        error: str | None = None,
    ) -> Self:
        evaluations, costs = evaluations or {}, costs or {}
        objections = [
            *([error] if error else []),
            *(f"fails verification; {failure}" for failure in (verification.failures[:1] if verification else [])),
            *(f"fails the proof; {failure}" for failure in (proof.failures[:1] if proof else [])),
            *(line for cost in costs.values() for line in cost.broken),
            *(line for evaluation in evaluations.values() for line in objections_from(evaluation)),
        ]
        return cls(
            kind=kind,
            method=credit(bundle.controller) if bundle else kind,
            ready=not objections,
            objections=tuple(objections),
            folder=f"{bundle.task.name}/{kind}" if bundle else None,
            fingerprint=bundle.fingerprint if bundle else None,
            origin=bundle.controller.origin if bundle else {},
            sizing=sizing_of(bundle.controller) if bundle else None,
            verification=verification,
            proof=proof,
            evaluations=evaluations,
            costs=costs,
        )

    def with_outside(self, evaluation: Evaluation) -> Self:
        objections = (*objections_from(evaluation), *self.objections)
        return self.but(outside=evaluation, objections=objections, ready=not objections)

    @property
    def verified(self) -> bool:
        return bool(self.verification and self.verification.passed)

    @property
    def broken(self) -> list[str]:
        return [line for cost in self.costs.values() for line in cost.broken]

    @property
    def swept(self) -> Evaluation:
        return next(evaluation for evaluation in self.evaluations.values() if evaluation.sweeps)

    @property
    def hardest(self) -> Evaluation:
        return list(self.evaluations.values())[-1]

    @property
    def decisive(self) -> Evaluation:
        """By which controllers are compared."""
        return self.outside or self.hardest

    @property
    def evidence(self) -> list[str]:
        """How it did where the task has a requirement, and in the scenario that it was designed for in any case."""
        inside = [at for at in self.evaluations.values() if at.required or at is self.hardest]
        return [evidence(at) for at in (self.outside, *inside) if at]


class Report(Record):
    auvdock_report: int = 2  # the format
    title: str
    problem: str
    goal: tuple[str, ...]  # the observations that it bounds
    hazards: tuple[str, ...] = ()  # as causes of failure
    passed: bool
    failures: tuple[str, ...]  # why it has not passed
    recommended: str | None  # the kind to fly
    target: str  # the one that the summary shows
    notes: tuple[str, ...]
    older: tuple[str, ...]  # the folders beside this report that earlier runs made
    controllers: tuple[Assessment, ...]
    command: str | None  # that repeats the run; absent if the project was made in Python
    preset: str
    seed: int
    budget: Budget
    versions: dict[str, str]
    assumptions: Assumptions | None = None
    fit: FitSummary | None = None  # if `fit` wrote the project
    review: Review | None = None  # of the controller that is `reviewed`

    @property
    def flown(self) -> list[Assessment]:
        return [controller for controller in self.controllers if controller.evaluations]

    @property
    def reviewed(self) -> Assessment | None:
        """The recommended controller, or else the one that came nearest."""
        return self.best or max(self.flown, key=lambda at: at.swept.soft.value, default=None)

    @property
    def advice(self) -> str | None:
        """What to try, if none is ready because even the nearest docks too seldom."""
        if self.best or not (nearest := self.reviewed):
            return None
        short = [at for at in nearest.evaluations.values() if not at.meets_requirement]
        return next_step(nearest.method, short[-1], self.preset == "quick") if short else None

    @property
    def best(self) -> Assessment | None:
        return next((at for at in self.controllers if at.kind == self.recommended), None)


def recommendation(controllers: list[Assessment]) -> str | None:
    """The ready controller that docks softly most often, in the user's simulator or else the hardest scenario. Where
    the runs cannot tell some apart, because their intervals overlap that of the best, the quickest of those.
    """
    ready = [controller for controller in controllers if controller.ready]
    if not ready:
        return None
    intervals = {at.kind: at.decisive.soft.interval or (at.decisive.soft.value,) for at in ready}
    proven = max(min(interval) for interval in intervals.values())
    level = [at for at in ready if max(intervals[at.kind]) >= proven]
    return min(level, key=lambda at: at.decisive.time.median if at.decisive.time else float("inf")).kind


def failures(controllers: list[Assessment]) -> list[str]:
    """Why `run` exits with status 1. A controller that misses the task, or cannot be designed, is no such reason."""
    return [
        *(f"{at.kind} {at.objections[0]}" for at in controllers if at.folder and not at.verified),
        *(f"{at.kind} fails the proof; {line}" for at in controllers if at.proof for line in at.proof.failures[:1]),
        *(line for at in controllers for line in at.broken),
        *([] if any(at.ready for at in controllers) else ["no controller is ready to fly"]),
    ]
