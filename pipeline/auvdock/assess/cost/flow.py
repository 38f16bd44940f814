"""Every path through a compiled function, read from its instructions, with each call expanded where it is made."""

import re
from dataclasses import dataclass
from typing import Literal

from auvdock.core.errors import BadInput
from auvdock.targets.emulated.image import Image, Instruction

_CONDITION = r"(?P<condition>\.?(?:eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le))?(?:\.[nw])?"
_LOADS_PC = r"(?:pop|ldmia|ldr)" + _CONDITION
Kind = Literal["jump", "call", "return", "trap", "indirect"]
# Matched in order against the mnemonic, a space and the operands. Thumb and AArch64 share the table.
_BRANCHES: dict[str, Kind] = {
    rf"b{_CONDITION} ": "jump",
    r"(?P<condition>[ct]bn?z) ": "jump",
    rf"bl{_CONDITION} ": "call",
    rf"ret |bx{_CONDITION} lr": "return",
    rf"{_LOADS_PC} (?:(?:sp!, )?{{.*pc}}|pc, \[sp\])": "return",
    r"(?:udf|brk|bkpt)\b": "trap",
    rf"(?:blx|bx|blr|br|tbb|tbh){_CONDITION} |\S+ pc,|.*pc}}": "indirect",
}


@dataclass(frozen=True)
class Branch:
    kind: Kind
    conditional: bool


@dataclass(frozen=True)
class Block:
    """Instructions that always run together, as reached through the call instructions `callers`."""

    callers: tuple[Instruction, ...]
    instructions: tuple[Instruction, ...]


@dataclass(frozen=True)
class Flow:
    """Block 0 is the entry. `successors` leads from each block, by the next address, to another or to `EXIT`."""

    blocks: list[Block]
    successors: list[dict[int, int]]


EXIT = -1


def branch_of(instruction: Instruction) -> Branch | None:
    for pattern, kind in _BRANCHES.items():
        if match := re.match(pattern, f"{instruction.mnemonic} {instruction.operands}"):
            return Branch(kind, bool(match.groupdict().get("condition")))
    return None


def flows_of(image: Image, functions: list[str]) -> list[Flow]:
    branches = {at: branch for at, instruction in image.instructions.items() if (branch := branch_of(instruction))}
    entries = [image.symbols[function].start for function in functions]
    starts = {*entries, *(at + image.instructions[at].size for at in branches)}
    starts |= {_destination(image.instructions[at]) for at in branches if branches[at].kind in ("jump", "call")}
    return [_explore(image, branches, starts, entry) for entry in entries]


def deepest_stack(image: Image, flow: Flow) -> int:
    """The largest sum of frames over any chain of calls."""
    frames = {at: size for addresses, size in image.frames.items() for at in addresses}
    chains = ((*block.callers, block.instructions[0]) for block in flow.blocks)
    return max(sum(frames.get(instruction.address, 0) for instruction in chain) for chain in chains)


def _explore(image: Image, branches: dict[int, Branch], starts: set[int], entry: int) -> Flow:
    places: list[tuple[tuple[Instruction, ...], int]] = [((), entry)]
    numbers, flow = {places[0]: 0}, Flow([], [])
    for callers, at in places:  # grows as it is walked
        instructions = [image.instructions[at]]
        while (at := _following(instructions[-1])) not in starts and at in image.instructions:
            instructions.append(image.instructions[at])
        last, successors = instructions[-1], {}
        branch = branches.get(last.address)
        onward = [(callers, at)] if branch is None or branch.conditional else []
        match branch and branch.kind:
            case "jump":
                onward.append((callers, _destination(last)))
            case "call" if last not in callers:
                onward.append(((*callers, last), _destination(last)))
            case "return" if callers:
                onward.append((callers[:-1], _following(callers[-1])))
            case "return":
                successors[EXIT] = EXIT
            case "call" | "indirect":
                function = image.functions[last.address][-1]
                raise BadInput(f"the cost of {function} has no bound: it recurses, or calls through a pointer")
        for place in onward:
            if place[1] in image.instructions:  # a call that never returns may be followed by data
                if place not in numbers:
                    numbers[place] = len(places)
                    places.append(place)
                successors[place[1]] = numbers[place]
        flow.blocks.append(Block(callers, tuple(instructions)))
        flow.successors.append(successors)
    return flow


def _following(instruction: Instruction) -> int:
    return instruction.address + instruction.size


def _destination(instruction: Instruction) -> int:
    return int(instruction.operands.split(" <")[0].split()[-1], 16)
