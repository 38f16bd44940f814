"""How a large controller keeps its stack small: vectors that share an array, and frames that do not pile up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from auvdock.core.stages import Block, Downdate, Network, Scan, Switch

if TYPE_CHECKING:
    from auvdock.codegen.stages import Function

_DEEP, _LARGE = 512, 80  # floats in the arrays of a chain of calls, and of one function


def frames(root: Function) -> dict[str, str]:
    """By name, whether each function that calls others has a frame of its own, or is inlined.

    Inlined, large arrays stay on the stack while other stages run. Left apart, small functions pile up their overhead.
    """

    def within(function: Function) -> dict[str, str]:
        has_network = any(isinstance(call.stage, Network) for call in function.calls)
        own = "OWN_FRAME" if has_network or _floats(function) >= _LARGE else "SAME_FRAME"
        inner = (within(call) for call in function.calls if call.calls)
        return {function.name: own} | {name: frame for found in inner for name, frame in found.items()}

    return within(root) if _deepest(root) > _DEEP else {}


def _deepest(function: Function) -> int:
    return _floats(function) + max(map(_deepest, function.calls), default=0)


def _floats(function: Function) -> int:
    """In the arrays that it declares."""
    stage = function.stage
    own = stage.carried if isinstance(stage, Scan) else {name for call in function.calls for name in call.writes}
    return sum(function.sizes[name] for name in {*own} - function.writes.keys() - shared_arrays(function).keys())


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
