"""Which parameters and lags matter most: the soft docks that are lost when one of them alone is wrong."""

import numpy as np

from auvdock.assess.review.experiment import RUNS, Experiment
from auvdock.assess.statistics import CONFIDENCE, Share
from auvdock.bundle import Bundle, Folder
from auvdock.core.record import Array, Record
from auvdock.simulation.actuators import lags
from auvdock.simulation.perturbation import Perturbation, position

FACTOR = 2.0  # a parameter is from 1 / this to this times what the scenario draws
_LAG_PERIODS = 2  # a lag is longer by up to this, or by its own length if that is more


class Effect(Record):
    name: str
    meaning: str
    added_lag: float | None  # the most seconds, if it is a lag
    loss: float  # the fall in the share of soft docks
    interval: tuple[float, float]  # of that, at 95%
    too_low: float  # the part of the loss that is in runs where the parameter was too small
    rank: int | None = None  # shared where intervals overlap; absent if the loss may be chance


class Sensitivity(Record):
    factor: float
    nominal: Share
    effects: tuple[Effect, ...]  # the greatest loss first

    @property
    def ranked(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.rank]

    @property
    def unranked(self) -> list[Effect]:
        return [effect for effect in self.effects if not effect.rank]


def sensitivity(bundle: Folder | Bundle, scenario: str | None = None, runs: int = RUNS) -> Sensitivity:
    """Of each parameter that is not zero, and each actuator's lag. Every run is set against its own seed's."""
    experiment = Experiment.of(bundle, scenario, runs)
    task, seeds = experiment.task, experiment.seeds
    cases = [(at.name, at.meaning, Perturbation(factor={at.name: FACTOR})) for at in task.plant.parameters if at.value]
    for command, own in zip(task.commands, lags(task, experiment.scenario), strict=True):
        slower = Perturbation(lag={command.name: round(max(own, _LAG_PERIODS * task.period), 9)})
        cases.append((f"lag of {command.name}", f"time constant, {own:g} s in the model", slower))
    nominal, *outcomes = experiment.soft([Perturbation(), *(case for _, _, case in cases)], seeds)
    smaller, effects, real = position(np.array(seeds)) < 0.5, [], []
    for (name, meaning, case), soft in zip(cases, outcomes, strict=True):
        change = nominal.astype(int) - soft
        effect = Effect(
            name=name,
            meaning=meaning,
            added_lag=max(case.lag.values(), default=None),
            loss=change.mean(),
            interval=_interval(change),
            too_low=0 if case.lag else (change * smaller).mean(),
        )
        effects.append(effect)
        if effect.interval[0] > 0 and _chance_of(change) < (1 - CONFIDENCE) / len(cases):
            real.append(effect)
    ranks = {effect.name: 1 + sum(other.interval[0] > effect.interval[1] for other in real) for effect in real}
    ordered = (effect.but(rank=ranks.get(effect.name)) for effect in sorted(effects, key=lambda at: -at.loss))
    return Sensitivity(factor=FACTOR, nominal=Share.of(int(nominal.sum()), len(seeds)), effects=tuple(ordered))


def _interval(change: Array) -> tuple[float, float]:
    """From the exact ones of the runs that were lost and of those that were gained, which hold together."""
    lost, gained = (Share.of(int((change == way).sum()), len(change), looks=2).interval for way in (1, -1))
    assert lost and gained
    return lost[0] - gained[1], lost[1] - gained[0]


def _chance_of(change: Array) -> float:
    """That as many of the changed runs would be losses, if a loss were as likely as a gain: the sign test."""
    from scipy.special import bdtr  # slow to import

    return float(bdtr((change == -1).sum(), np.count_nonzero(change), 0.5))
