"""What a problem tells the PID designer: its loops, and a first guess of their gains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.signal import Signal
from auvdock.design.allocation import Allocation


@dataclass(frozen=True)
class Loop:
    """command = trim + sign * (kp * error + ki * integral of error + kd * rate).

    Its gains are called kp_<name>, ki_<name> and kd_<name>, and one that is not listed is zero. Names are in lower
    case, without digits, so that the C can use them.
    """

    name: str
    error: Symbol  # wanted less measured
    rate: Symbol = 0.0  # of the error, from measured rates: differencing would amplify the noise
    trim: Symbol = 0.0
    sign: int = 1  # -1 where a positive command lowers what is measured
    terms: Named = field(default_factory=dict)  # steps on the way to `error` that deserve a name in the C
    unit: str = ""  # of the error


@dataclass(frozen=True)
class PidLoops:
    """A hint. `loops(obs, gains)` gets two mappings from name to CasADi symbol, and returns one loop a command."""

    loops: Callable[[Named, Named], Sequence[Loop]]
    gains: Mapping[str, float]  # first guesses, right to a factor of about five; a zero stays zero
    printed: Mapping[str, float] | None = None  # a paper's gains, for the `paper` preset
    positive: Sequence[str] = ()  # gains that the law divides by
    off_axis: float = 0  # the search's cost of a mean distance across the approach of one half-width, in time-outs
    chatter: float = 0.2  # and of each command's changing by its largest size in every period
    effort: int = 1  # multiplies its rounds and its runs; 0 for gains that are no guesses
    allocation: Allocation | None = None  # then there is one loop for each of its efforts
    described: Sequence[Signal] = ()  # gains, with a unit, a meaning, or a range to be tuned within at run time
