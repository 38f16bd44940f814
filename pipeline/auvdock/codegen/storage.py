"""Which vectors can share one array, so that a filter's covariance is on the stack only once."""

from __future__ import annotations

from typing import TYPE_CHECKING

from auvdock.core.stages import Block, Downdate, Scan, Switch

if TYPE_CHECKING:
    from auvdock.codegen.stages import Function


def shared_arrays(function: Function) -> dict[str, str]:
    """The vectors of a scan or a block that are kept in the array of the one that they become."""
    stage = function.stage
    if isinstance(stage, Scan):
        return {old: new for old, new in stage.carried.items() if _overwrites(function.calls[0], old, new)}
    if not isinstance(stage, Block):
        return {}
    needed_later = {*function.writes, *(state.next for state in stage.state.values())}
    return {
        old: new
        for at, call in enumerate(function.calls)
        if isinstance(call.stage, Scan)
        for old, new in shared_arrays(call).items()
        if any(old in earlier.writes for earlier in function.calls[:at])
        and old not in needed_later
        and not any(old in later.reads for later in function.calls[at + 1 :])
    }


def _overwrites(function: Function, old: str, new: str) -> bool:
    """Whether `new` is always made of `old` entry by entry, and nothing reads `old` after that."""
    match stage := function.stage:
        case Downdate():
            return (stage.matrix, stage.target) == (old, new) and old not in (stage.left, stage.right)
        case Switch():
            return all(_overwrites(call, old, new) for call in function.calls)
        case Block():
            at = next(at for at, call in enumerate(function.calls) if new in call.writes)
            hidden = any(old in call.writes for call in function.calls) or old in stage.parameters
            read_later = any(old in call.reads for call in function.calls[at + 1 :])
            return not hidden and not read_later and _overwrites(function.calls[at], old, new)
    return False
