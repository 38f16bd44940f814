"""Margins of gain and delay, found in closed loop: how far each can go before the task's requirement is lost."""

from auvdock.assess.requirement import verdict
from auvdock.assess.review.experiment import RUNS, Experiment
from auvdock.assess.statistics import Share
from auvdock.bundle import Bundle, Folder
from auvdock.core.record import Record
from auvdock.core.signal import names
from auvdock.simulation.perturbation import Perturbation

_LOWER = (0.9, 0.8, 0.65, 0.5, 0.35, 0.25)
_HIGHER = (1.1, 1.25, 1.5, 2, 3, 4)
_LATER = (0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)  # periods


class Trial(Record):
    level: float  # a factor on the gain, or the seconds that are added to the delay
    soft: Share


class Margin(Record):
    """It lies between `holds` and `lost`. If `holds` is the last level of all, it is beyond the range tried."""

    holds: float  # the last level at which the measured share meets the requirement, or else the nominal one
    lost: float | None  # the first at which the share's interval rules the requirement out
    trials: tuple[Trial, ...]

    @property
    def beyond(self) -> bool:
        return self.holds == self.trials[-1].level


class GainMargins(Record):
    actuators: tuple[str, ...]  # whose gains change together
    lower: Margin
    upper: Margin


class Margins(Record):
    """There are none if the requirement is lost with nothing changed."""

    required: float
    nominal: Share
    gains: tuple[GainMargins, ...] = ()  # of each actuator alone, and then of all at once
    delay: Margin | None = None


def margins(bundle: Folder | Bundle, scenario: str | None = None, runs: int = RUNS) -> Margins:
    """With all else that `scenario` disturbs, and `runs` at each level."""
    experiment = Experiment.of(bundle, scenario, runs)
    task, required = experiment.task, experiment.required
    (nominal,) = experiment.shares([Perturbation()])
    if verdict(nominal, required) == "not met":
        return Margins(required=required, nominal=nominal)
    commands = tuple(names(task.commands))
    groups = list(dict.fromkeys([*((name,) for name in commands), commands]))
    ladders = [
        {gain: Perturbation(gain=dict.fromkeys(group, gain)) for gain in gains}
        for group in groups
        for gains in (_LOWER, _HIGHER)
    ]
    later = {round(periods * task.period, 9): Perturbation(delay=periods) for periods in _LATER}
    *of_gains, of_delay = _until_lost(experiment, [*ladders, later])
    gains = (
        GainMargins(actuators=group, lower=_margin(lower, 1, required), upper=_margin(upper, 1, required))
        for group, lower, upper in zip(groups, of_gains[::2], of_gains[1::2], strict=True)
    )
    return Margins(required=required, nominal=nominal, gains=tuple(gains), delay=_margin(of_delay, 0, required))


def _until_lost(experiment: Experiment, ladders: list[dict[float, Perturbation]]) -> list[list[Trial]]:
    """All go outwards together, a level at a time. Bisection could step over a band in which the loop fails."""
    left = {at: list(ladder.items()) for at, ladder in enumerate(ladders)}
    trials: list[list[Trial]] = [[] for _ in ladders]
    while left:
        levels, perturbations = zip(*(steps.pop(0) for steps in left.values()), strict=True)
        for at, level, soft in zip(list(left), levels, experiment.shares(perturbations), strict=True):
            trials[at].append(Trial(level=level, soft=soft))
            if not left[at] or verdict(soft, experiment.required) == "not met":
                del left[at]
    return trials


def _margin(trials: list[Trial], nominal: float, required: float) -> Margin:
    holds = next((trial.level for trial in reversed(trials) if trial.soft.value >= required), nominal)
    lost = trials[-1].level if verdict(trials[-1].soft, required) == "not met" else None
    return Margin(holds=holds, lost=lost, trials=tuple(trials))
