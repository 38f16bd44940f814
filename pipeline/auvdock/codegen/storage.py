"""How a large controller keeps its stack small: vectors that share an array, and frames that do not pile up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from auvdock.core.formula import Formula
from auvdock.core.stages import Block, Downdate, Network, Scan, Stage, Switch

if TYPE_CHECKING:
    from auvdock.codegen.stages import Function

_DEEP, _LARGE = 512, 80  # floats in the arrays of a chain of calls, and of one function


def frames(root: Function) -> dict[str, str]:
    """By name, whether each function that calls others, or takes a struct, has a frame of its own, or is inlined.

    Inlined, a block's large arrays stay on the stack while other stages run. Left apart, small functions pile up their
    overhead, and a struct of pointers hides from the compiler which arrays are distinct.
    """

    def frame(function: Function) -> str:
        has_network = any(isinstance(call.stage, Network) for call in function.calls)
        is_large = isinstance(function.stage, Block) and _floats(function) >= _LARGE
        return "OWN_FRAME" if has_network or is_large else "SAME_FRAME"

    chosen = [function for function in root.below() if function.calls or function.struct]
    return {function.name: frame(function) for function in chosen} if _deepest(root) > _DEEP else {}


def _deepest(function: Function) -> int:
    return _floats(function) + max(map(_deepest, function.calls), default=0)


def _floats(function: Function) -> int:
    return sum(size for name, size in own_arrays(function).items() if name not in function.writes)


def own_arrays(function: Function) -> dict[str, int]:
    """The sizes of the vectors that a scan carries or a block's stages write, but for those kept in another's array."""
    shared = shared_arrays(function)
    if isinstance(stage := function.stage, Scan):
        return {name: function.sizes[name] for name in stage.carried if name not in shared}
    return {shared.get(name, name): size for call in function.calls for name, size in call.writes.items()}


def shared_arrays(function: Function) -> dict[str, str]:
    """The vectors of a scan or a block that are kept in the array of the one that they become."""
    stage = function.stage
    if isinstance(stage, Scan):
        return {old: new for old, new in stage.carried.items() if _overwrites(function.calls[0], old, new)}
    becomes = function.renamed | {
        old: new
        for at, call in enumerate(function.calls)
        if isinstance(call.stage, Scan)
        for old, new in call.stage.carried.items()  # which it copies before its first turn
        if old in call.reads and [*call.stage.carried.values()].count(new) == 1 and _ends_at(function, at, old)
    }

    def last(name: str) -> str:
        return last(becomes[name]) if name in becomes else name

    return {old: last(old) for old in becomes}


def drop_renamings(function: Function) -> None:
    """A stage that only gives vectors new names needs no C, if their writers can write under those names at once."""
    for call in list(function.calls):
        at, pairs = function.calls.index(call), _renaming(call.stage)
        if pairs and all(_ends_at(function, at, old) for old in pairs):
            function.renamed |= pairs
            function.calls.remove(call)


def _renaming(stage: Stage) -> dict[str, str]:
    """By input, the output that is a copy of it, if the stage makes nothing else."""
    if not isinstance(stage, Formula):
        return {}
    whole = {tuple(f"input {name} {at}" for at in range(size)): name for name, size in stage.inputs.items()}
    pairs = {whole.get(tuple(stage.nodes[at] for at in root), ""): name for name, root in stage.outputs.items()}
    return pairs if "" not in pairs and len(pairs) == len(stage.outputs) else {}


def _ends_at(function: Function, at: int, vector: str) -> bool:
    """Whether a block's own stages write the vector, and nothing needs it after call number `at`."""
    if not isinstance(stage := function.stage, Block):
        return False
    needed_later = {*function.writes, *(state.next for state in stage.state.values())}
    needed_later.update(*(later.reads for later in function.calls[at + 1 :]))
    return vector not in needed_later and any(vector in earlier.writes for earlier in function.calls[:at])


def _overwrites(function: Function, old: str, new: str) -> bool:
    """Whether `new` is always made of `old` entry by entry, and nothing reads `old` after that."""
    match stage := function.stage:
        case Downdate():
            return (stage.matrix, stage.target) == (old, new) and old not in (stage.left, stage.right)
        case Switch():
            return all(_overwrites(call, old, new) for call in function.calls)
        case Block() if new not in function.renamed.values():
            at = next(at for at, call in enumerate(function.calls) if new in call.writes)
            hidden = any(old in call.writes for call in function.calls) or old in stage.parameters
            read_later = any(old in call.reads for call in function.calls[at + 1 :])
            return not hidden and not read_later and _overwrites(function.calls[at], old, new)
    return False
