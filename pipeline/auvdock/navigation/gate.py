"""How far a sensor's readings are from what the filter expects, and whether that is too far."""

import casadi as ca

from auvdock.core.formula import Symbol, column, wrapped
from auvdock.core.symbols import every, first_of
from auvdock.navigation.health import Offer
from auvdock.navigation.thresholds import GATE_A_READING, thresholds_of
from auvdock.navigation.vectors import Vectors

_FINITE = 1e18


def innovations(v: Vectors, name: str, expected: Symbol) -> Symbol:
    differences = ca.vertsplit(v.reading[v.plan.habits[name].places] - expected)
    signals = v.plan.model.sensors[name].readings
    return column([wrapped(each) if signal.angle else each for signal, each in zip(signals, differences, strict=True)])


def passes(v: Vectors, offer: Symbol, count: int, distance: Symbol, surprise: Symbol) -> Symbol:
    """`surprise` is the same distance if the filter had no doubts, so that time cannot excuse a reading that stays."""
    judged = first_of((offer == Offer.FIRST, 0), (offer == Offer.DOUBTED, surprise), otherwise=distance)
    return every(offer != Offer.NONE, judged < thresholds_of(v).gate + GATE_A_READING * count, distance < _FINITE)
