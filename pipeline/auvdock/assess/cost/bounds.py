"""How many turns each loop can take, also in a mode that no input reached and in a layer whose units all fire."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from auvdock.assess.cost.flow import EXIT, Flow, branch_of
from auvdock.assess.cost.paths import FlowLoop, Paths
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array
from auvdock.targets.emulated.image import Image
from auvdock.targets.emulated.tracer import Tracer

# The elementary functions loop a fixed number of times, but only for some arguments. Which loops of a copying routine
# run is settled by the sizes in each call.
IDLE_TURNS = {"math_fmod": 32, "math_reduce": 3, "math_sqrt": 3, "memcpy": 0, "memmove": 0, "memset": 0}


def make_every_unit_fire(tracer: Tracer) -> None:
    """A layer skips the inputs that a ReLU has made zero. With these weights in the emulator there are none."""
    for name, span in tracer.image.symbols.items():
        if re.search(r"_layer\d+_(weight|bias)", name):
            tracer.write(span.start, np.full(len(span) // 4, 1.0 if "_bias" in name else 1e-30))


def visit_every_mode(image: Image, flow: Flow, paths: Paths, step: Callable[[Mapping[int, int]], Array]) -> None:
    """Step again and again, with branches forced, until every loop and call of every stage has run.

    `step` takes where to go from the branch at each address, and returns its visits to each block.
    """
    heads = {head for loop in paths.loops for head in loop.heads}
    unseen = {number for number in range(len(flow.blocks)) if _must_be_seen(image, flow, number, heads)}
    reached, waiting = set[int](), [(0, dict[int, int]())]
    while waiting:
        first, forced = waiting.pop()
        if forced and not _leads_to(flow, first, unseen, reached):
            continue
        with suppress(CheckFailed):  # edited C may not survive a branch that its own test ruled out
            visited = set(np.flatnonzero(step(forced)).tolist())
            reached |= visited
            for block in sorted(visited):
                last = flow.blocks[block].instructions[-1]
                for address, onward in flow.successors[block].items():
                    if onward != EXIT and onward not in reached and last.address not in forced:
                        waiting.append((onward, forced | {last.address: address}))


def settle_loops(image: Image, flow: Flow, paths: Paths) -> list[str]:
    """Add what is known of the generated loops. Returns a warning for each that never ran and is not known."""

    def functions(loop: FlowLoop) -> list[str]:
        return image.functions[flow.blocks[min(loop.heads)].instructions[0].address]

    def is_dense(loop: FlowLoop) -> bool:
        return any(function.startswith("dense_") for function in functions(loop))

    # In a scan, other turns may have been in other modes, and so not all of a layer's entries were seen.
    outer = [loop for loop in paths.loops if 0 not in loop.blocks and not is_dense(loop)]
    unknown = set()
    for loop in paths.loops:
        if loop.most_turns:
            loop.seen_at_its_worst = is_dense(loop) and not any(loop.blocks < other.blocks for other in outer)
        else:
            known = [IDLE_TURNS[function] for function in functions(loop) if function in IDLE_TURNS]
            loop.most_turns = max(known, default=0) + 1  # the test that ends a loop may count as a turn
            unknown |= set() if known else {functions(loop)[-1]}
    return [f"a loop in {function} never ran, so the worst case may be too low" for function in sorted(unknown)]


def _must_be_seen(image: Image, flow: Flow, number: int, heads: set[int]) -> bool:
    """Whether a block of a stage starts a loop, or calls a function that may hold one."""
    block = flow.blocks[number]
    last = block.instructions[-1]
    functions = [function for at in (*block.callers, last) for function in image.functions[at.address]]
    if not any(function.startswith(("stage_", "run_")) for function in functions):
        return False
    if any(function.startswith(("math_", "mem")) for function in functions):
        return False
    branch = branch_of(last)
    return number in heads or bool(branch and branch.kind == "call" and "<math_" not in last.operands)


def _leads_to(flow: Flow, first: int, wanted: set[int], reached: set[int]) -> bool:
    """Whether one of `wanted` lies ahead, by way of blocks that have not been reached."""
    ahead, passed = [first], reached | {EXIT}
    while ahead:
        if (block := ahead.pop()) not in passed:
            if block in wanted:
                return True
            passed.add(block)
            ahead += flow.successors[block].values()
    return False
