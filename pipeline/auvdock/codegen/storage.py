"""Which vectors share an array: a scan's with those that it makes of them, and any that a stage only renames."""

from auvdock.codegen.function import Function
from auvdock.core.formula import Formula
from auvdock.core.stages import Block, Downdate, Scan, Stage, Switch


def place_vectors(function: Function) -> None:
    """Sets `shared` and `arrays`. A stage that only renames vectors needs no call if they can share."""
    match stage := function.stage:
        case Scan():
            body = function.calls[0]
            function.shared = {old: new for old, new in stage.carried.items() if _overwrites(body, old, new)}
            function.arrays = {name: function.sizes[name] for name in stage.carried if name not in function.shared}
        case Block():
            becomes = _successors(function, {*function.writes, *(state.next for state in stage.state.values())})
            function.shared = {old: _last(becomes, old) for old in becomes}
            written = (vector for call in function.calls for vector in call.writes.items())
            function.arrays = {_last(becomes, name): size for name, size in written}


def _successors(block: Function, needed_at_the_end: set[str]) -> dict[str, str]:
    """By vector, the one that can take over its array."""
    becomes: dict[str, str] = {}
    for call in list(block.calls):
        at = block.calls.index(call)
        spent = {vector for earlier in block.calls[:at] for vector in earlier.writes} & {*call.reads}
        spent = spent.difference(needed_at_the_end, *(later.reads for later in block.calls[at + 1 :]))
        if isinstance(call.stage, Scan):  # which copies what it carries before it writes anything
            made = list(call.stage.carried.values())
            becomes |= {old: new for old, new in call.stage.carried.items() if old in spent and made.count(new) == 1}
        elif (renamed := _renamed(call.stage)) and renamed.keys() <= spent:
            becomes |= renamed
            block.calls.remove(call)
    return becomes


def _last(becomes: dict[str, str], vector: str) -> str:
    return _last(becomes, becomes[vector]) if vector in becomes else vector


def _renamed(stage: Stage) -> dict[str, str]:
    """By input, the output that is a copy of it, if the stage makes nothing else."""
    if not isinstance(stage, Formula):
        return {}
    whole = {tuple(f"input {name} {at}" for at in range(size)): name for name, size in stage.inputs.items()}
    pairs = {whole.get(tuple(stage.nodes[at] for at in root), ""): name for name, root in stage.outputs.items()}
    return pairs if "" not in pairs and len(pairs) == len(stage.outputs) else {}


def _overwrites(function: Function, old: str, new: str) -> bool:
    """Whether `new` is always made of `old` entry by entry, and nothing reads `old` after that."""
    match stage := function.stage:
        case Downdate():
            return (stage.matrix, stage.target) == (old, new) and old not in (stage.left, stage.right)
        case Switch():
            return all(_overwrites(call, old, new) for call in function.calls)
        case Block() if any(new in call.writes for call in function.calls):
            at = next(at for at, call in enumerate(function.calls) if new in call.writes)
            hidden = any(old in call.writes for call in function.calls) or old in stage.parameters
            read_later = any(old in call.reads for call in function.calls[at + 1 :])
            return not hidden and not read_later and _overwrites(function.calls[at], old, new)
    return False
