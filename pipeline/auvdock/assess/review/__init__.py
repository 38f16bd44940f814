"""What a sea-trial review asks of a controller, beyond its share of soft docks. Each answer flies the bundle's C."""

from auvdock.assess.review.energy import Energy, energy
from auvdock.assess.review.envelope import Envelope, envelope
from auvdock.assess.review.experiment import RUNS
from auvdock.assess.review.margins import Margins, margins
from auvdock.assess.review.sensitivity import Sensitivity, sensitivity
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.record import Record

_FEWER_A_CURRENT = 4  # since the envelope has a hundred cases, and most of them are plain


class Review(Record):
    controller: str
    scenario: str
    margins: Margins
    sensitivity: Sensitivity
    envelope: Envelope | None  # absent if the plant has no current
    energy: Energy | None  # absent if it has no thrust, or never docks


def review(bundle: Folder | Bundle, scenario: str | None = None, runs: int = RUNS) -> Review:
    """All four in `scenario`, by default the hardest, with `runs` of each case, and a quarter of that a current."""
    bundle = load(bundle)
    return Review(
        controller=bundle.controller.name,
        scenario=scenario or bundle.task.hardest,
        margins=margins(bundle, scenario, runs),
        sensitivity=sensitivity(bundle, scenario, runs),
        envelope=envelope(bundle, scenario, max(1, runs // _FEWER_A_CURRENT)),
        energy=energy(bundle, scenario, runs),
    )
