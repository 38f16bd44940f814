"""What each gain is, and how far firmware may move it."""

import math
from collections.abc import Mapping, Sequence

from auvdock.core.signal import Signal
from auvdock.core.tunable import Tunable
from auvdock.design.pid.loops import Loop, PidLoops

_REACH = 10  # times its designed value


def loop_gains(loop: Loop, actuator: Signal) -> list[Signal]:
    out, error = actuator.unit or "1", loop.unit or "error"
    per = f"({error})" if "/" in error else error
    return [
        Signal(name=f"kp_{loop.name}", unit=f"{out}/{per}", meaning=f"proportional gain of the {loop.name} loop"),
        Signal(name=f"ki_{loop.name}", unit=f"{out}/({error} s)", meaning=f"integral gain of the {loop.name} loop"),
        Signal(name=f"kd_{loop.name}", unit=f"{out} s/{per}", meaning=f"derivative gain of the {loop.name} loop"),
    ]


def tunable_gains(hint: PidLoops, gains: Mapping[str, float], of_loops: Sequence[Signal]) -> dict[str, Tunable]:
    """Where the hint gives no end, a gain keeps its sign, and may be turned to zero unless the law divides by it."""
    described = {gain.name: gain for gain in (*of_loops, *hint.described)}
    tunables = {}
    for name, value in gains.items():
        about = described.get(name, Signal(name=name))
        proportional = gains.get(f"kp_{name[3:]}") if name.startswith(("ki_", "kd_")) else None
        far = _REACH * (value or hint.gains[name]) or proportional or 1
        low, high = sorted([value / _REACH if name in hint.positive else 0, far])
        low, high = (given if math.isfinite(given) else end for given, end in ((about.low, low), (about.high, high)))
        tunables[name] = Tunable.between(value, low, high, about.unit, about.meaning)
    return tunables
