"""Soft limits, as residuals that are zero well inside them."""

import math
from collections.abc import Mapping

import casadi as ca

from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import Signal
from auvdock.core.symbols import within
from auvdock.core.task import Task
from auvdock.design.mpc.settings import SoftLimit
from auvdock.simulation.reduced import observable_states

_ONSET = 0.1  # of a limit's size: how far inside it the penalty starts
_ROOMY = 0.85  # of the way from the middle of a range to a bound of the task
_WIDER = 1.15  # than `within`, since a plan keeps a limit only at its nodes
_RELEASE = 4  # sizes by which such a limit gives way, for each further `within`
_ONE_SIDED = 0.25  # of a signal's scale: the size of a limit that has no width


def check_limits(task: Task, limits: Mapping[str, SoftLimit]) -> None:
    states = [task.plant.states[at] for at in observable_states(task)]
    signals = {signal.name: signal for signal in (*states, *task.observations)}
    for name, limit in limits.items():
        require_known(f"observation or state in the limit {name}:", limit.of, signals)
        reach = math.hypot(*(max(-signals[key].low, signals[key].high) for key in limit.of))
        signal = signals[limit.of[0]]
        if limit.most and limit.most > reach:
            raise _beyond_range(name, limit.most, signal)
        for end in filter(math.isfinite, (limit.low, limit.high)):
            if not signal.low <= end <= signal.high:
                raise _beyond_range(name, end, signal)


def _beyond_range(name: str, value: float, signal: Signal) -> BadInput:
    span = f"{signal.low:.3g} to {signal.high:.3g} {signal.unit}".strip()
    hint = f"; for {value:g} degrees write {math.radians(value):.3g}" if "rad" in signal.unit else ""
    return BadInput(f"the limit {name} is {value:g}, outside the range of {signal.name}, which is {span}{hint}")


def beyond_bounds(task: Task, obs: Named) -> list[Symbol]:
    """A bound that is close to the goal is left out, since it would keep the plan from getting there."""
    residuals = []
    for signal in (signal for signal in task.observations if signal.name in task.bounds):
        size, centre = (signal.high - signal.low) / 2, (signal.high + signal.low) / 2
        if all(abs(end - centre) / size < _ROOMY - _ONSET for end in task.goal.spans.get(signal.name, ())):
            residuals.append(penalty(ca.fabs(obs[signal.name] - centre) * (1 / size) - _ROOMY))
    return residuals


def beyond_limit(task: Task, limit: SoftLimit, obs: Named, scales: Mapping[str, float]) -> Symbol:
    """The size of a limit is its `most`, or half its width."""
    values = column([obs[name] for name in limit.of])
    if limit.most:
        excess = _length(values * (1 / limit.most)) - 1
    elif math.isfinite(limit.high - limit.low):
        excess = ca.fabs(2 * values - limit.low - limit.high) * (1 / (limit.high - limit.low)) - 1
    else:
        excess = values - limit.high if math.isfinite(limit.high) else limit.low - values
        excess *= 1 / (_ONE_SIDED * scales[limit.of[0]])
    if limit.within:
        apart = column([obs[name] - (low + high) / 2 for name, (low, high) in task.goal.spans.items()])
        excess -= _RELEASE * ca.fmax(_length(apart * (1 / limit.within)) - _WIDER, 0)
    return penalty(excess)


def penalty(excess: Symbol) -> Symbol:
    """Its slope rises steadily from 0 to 1 at the limit, so that the solver's steps do not jump."""
    near = within(excess + _ONSET, 0, _ONSET)
    return near * (excess + _ONSET - near / 2) * (1 / _ONSET)


def _length(vector: Symbol) -> Symbol:
    return ca.fabs(vector) if vector.numel() == 1 else ca.sqrt(ca.sumsqr(vector) + 1e-6)
