"""The modes around a law, and the two ends of a run. Either end lasts until the next reset, and excludes the other."""

import enum
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.signal import Signal
from auvdock.core.stages import Port
from auvdock.core.symbols import every, first_of, no, some
from auvdock.core.tunable import Tunable

ON_THE_RIM = 1 + 1e-5  # allows for single precision
SURENESS = {
    "arrival_sigmas": Tunable.between(3, 1, 10, "", "standard deviations inside the goal that make an estimate sure"),
    "arrival_periods": Tunable.between(2, 1, 50, "periods", "in a row that sure, after which it has arrived"),
    "abort_sigmas": Tunable.between(3, 1, 30, "", "standard deviations beyond a bound at which it gives up"),
}


class Mode(enum.IntEnum):
    LAW = 0
    WAIT = 1  # for a first reading of some channel, or for one that was lost
    HOLD = 2  # after arrival
    STOP = 3  # after giving up


def mode_port(meanings: Mapping[Any, str]) -> Port:
    """`meanings` has each member of an enumeration."""
    return Port(name="mode", kind="choice", choices={mode.name.lower(): meanings[mode] for mode in sorted(meanings)})


def ending(n: SimpleNamespace, phase: SimpleNamespace, waiting: Symbol, arrives: Symbol) -> dict[str, Symbol]:
    """The mode and the statuses. `n` has how many bounds have been `strayed` from, and gets the terms of the C."""
    n.has_arrived = some(phase.arrived > 0, every(phase.aborted <= 0, arrives))
    n.has_aborted = some(phase.aborted > 0, every(no(n.has_arrived), n.strayed > 0))
    modes = (waiting, Mode.WAIT), (n.has_arrived, Mode.HOLD), (n.has_aborted, Mode.STOP)
    return {"mode": first_of(*modes, otherwise=Mode.LAW), "arrived": n.has_arrived, "aborted": n.has_aborted}


def beyond_bounds(signal: Signal, estimate: Symbol, variance: Symbol, sigmas: Symbol) -> Symbol:
    excess = ca.fabs(estimate - (signal.low + signal.high) / 2) - (signal.high - signal.low) / 2 * ON_THE_RIM
    return excess * ca.fabs(excess) > sigmas**2 * variance
