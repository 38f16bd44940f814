"""How stages connect: which are inside which, and what each reads and writes."""

import re
from collections.abc import Callable, Iterator, Mapping

from auvdock.core.formula import Formula
from auvdock.core.stages.composite import Block, Scan, Stage, Switch
from auvdock.core.stages.leaves import Network, Product, Solve, Table
from auvdock.core.stages.symmetric import Downdate, SymmetricProduct, triangle_size

Sizes = dict[str, int]
_KEYWORDS = """alignas alignof asm auto bool break case char const constexpr continue default do double else enum
    extern false float for goto if inline int linux long nullptr register restrict return short signed sizeof static
    static_assert struct switch thread_local true typedef typeof union unix unsigned void volatile while"""
C_KEYWORDS = frozenset(_KEYWORDS.split())
_TAKEN = C_KEYWORDS | {"state", "status", "turn", "keep", "copy_floats"}  # by the C around every stage
_CHILDREN = {"block": "stages", "switch": "cases", "scan": "body"}


def children(stage: Stage) -> dict[str, Stage]:
    return getattr(stage, _CHILDREN[stage.type]) if stage.type in _CHILDREN else {}


def walk(stages: Mapping[str, Stage], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Stage]]:
    """Every stage at any depth, each after those inside it, with the names that lead to it."""
    for name, stage in stages.items():
        yield from walk(children(stage), (*path, name))
        yield (*path, name), stage


def mapped(stages: Mapping[str, Stage], change: Callable[[Stage], Stage]) -> dict[str, Stage]:
    """The same stages, with `change` applied to each at any depth. It must keep what they read and write."""

    def rebuilt(stage: Stage) -> Stage:
        inner = {_CHILDREN[stage.type]: mapped(children(stage), change)} if children(stage) else {}
        return change(stage.model_copy(update=inner) if inner else stage)

    return {name: rebuilt(stage) for name, stage in stages.items()}


def operations(stage: Stage) -> int:
    """The most that the formulas in it do in a step, which is what makes the reference slow."""
    inner = [operations(child) for child in children(stage).values()]
    match stage:
        case Formula():
            return len(stage.nodes)
        case Switch():
            return max(inner)
        case Scan():
            return stage.turns * inner[0]
    return sum(inner)


def reads(stage: Stage) -> Sizes:
    """The vectors that a stage which computes reads, with their sizes. A network's is known only to its model."""
    match stage:
        case Formula():
            return stage.inputs
        case Table():
            return {stage.source: len(stage.edges)}
        case Product():
            added = {stage.plus: stage.rows * stage.columns} if stage.plus else {}
            return {stage.left: stage.rows * stage.inner, stage.right: stage.inner * stage.columns, **added}
        case Solve():
            return {stage.left: stage.rows * stage.size, stage.matrix: stage.size**2}
        case SymmetricProduct():
            return {stage.left: stage.rows * stage.size, stage.matrix: triangle_size(stage.size)}
        case Downdate():
            factors = dict.fromkeys((stage.left, stage.right) if stage.rank else (), stage.rank * stage.size)
            return {stage.matrix: triangle_size(stage.size), **factors}
    return {}


def writes(stage: Stage, given: Sizes) -> Sizes:
    """The vectors that a stage writes, when these are there to read. Raises ValueError if they do not fit it."""
    for name, size in reads(stage).items():
        if given.get(name, 0) != size:
            raise ValueError(f"it reads {size} values of {name}, but {given.get(name, 0)} are written before it")
    match stage:
        case Formula():
            return {name: len(root) for name, root in stage.outputs.items()}
        case Network() if given.keys() >= set(stage.sources):
            return {stage.target: stage.size} | ({stage.next: given[stage.memory]} if stage.memory else {})
        case Table():
            return {stage.target: len(stage.rows[0])}
        case Product():
            return {stage.target: stage.rows * stage.columns}
        case Solve() | SymmetricProduct():
            return {stage.target: stage.rows * stage.size}
        case Downdate():
            return {stage.target: triangle_size(stage.size)}
        case Block():
            return _block_writes(stage, given)
        case Switch() if given.get(stage.mode) == 1:
            first, *others = (writes(case, given) for case in stage.cases.values())
            if any(other != first for other in others):
                raise ValueError("its cases do not all write the same vectors")
            return first
        case Scan():
            return _scan_writes(stage, given)
    raise ValueError("it reads a vector that is not written before it")


def scope(block: Block, given: Sizes) -> Sizes:
    """The block's own vectors: its state, its parameters, and all that its stages write. They hide any of `given`."""
    own = {name: layout.size for name, layout in (*block.state.items(), *block.parameters.items())}
    for name, stage in block.stages.items():
        try:
            written = writes(stage, given | own)
        except ValueError as error:
            raise ValueError(f"stage {name}: {error}") from None
        if twice := [vector for vector in written if vector in own or vector in reads(stage)]:
            raise ValueError(f"stage {name}: {twice[0]} is already written")
        own |= written
    if not all(re.fullmatch("[a-z][a-z0-9_]*", name) for name in (*block.stages, *own)):
        raise ValueError("stages and vectors must have lower-case identifiers for names")
    if taken := own.keys() & _TAKEN:
        raise ValueError(f"a vector cannot be called {min(taken)}, which means something else in the C")
    return own


def turn_sizes(scan: Scan, given: Sizes) -> Sizes:
    """The vectors as one turn of a scan sees them."""
    if any(given.get(name, 1) % scan.turns for name in scan.sliced) or not given.keys() >= set(scan.sliced):
        raise ValueError(f"a vector that it slices does not have {scan.turns} equal parts")
    return given | {name: given[name] // scan.turns for name in scan.sliced}


def _block_writes(block: Block, given: Sizes) -> Sizes:
    own = scope(block, given)
    needed = {state.next: state.size for state in block.state.values()}
    needed |= {name: layout.size for name, layout in block.layouts.items()}
    for name, size in needed.items():
        if own.get(name) != size:
            raise ValueError(f"its stages must write {size} values of {name}")
    if missing := set(block.results) - (own.keys() - block.state.keys() - block.parameters.keys()):
        raise ValueError(f"its stages do not write {min(missing)}")
    initial = writes(block.reset, {"last": given["last"]}) if block.reset else {}
    if any(name not in block.state or size != own[name] for name, size in initial.items()):
        raise ValueError("its reset writes something other than its state")
    return {name: own[name] for name in block.results}


def _scan_writes(scan: Scan, given: Sizes) -> Sizes:
    [body] = scan.body.values()
    if any(isinstance(stage, Block) and stage.uses_state for _, stage in walk(scan.body)):
        raise ValueError("the body of a scan cannot have state or tunable parameters of its own")
    written = writes(body, turn_sizes(scan, given))
    if any(given.get(name) != written.get(following, 0) for name, following in scan.carried.items()):
        raise ValueError("a turn must write a value of the same size for each vector that is carried")
    return {name: size if name in scan.carried.values() else size * scan.turns for name, size in written.items()}
