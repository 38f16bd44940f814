"""A formula in short pieces, since a compiler's time grows much faster than the length of a function."""

from dataclasses import dataclass, field

from auvdock.core.formula import ARITY, Formula

_OPERATIONS_A_PIECE = 300


@dataclass
class Piece:
    """Values are known by their positions among the nodes."""

    operations: list[int]
    results: list[tuple[str, int, int]] = field(default_factory=list)  # vector, index, value


class Pieces:
    """What `batched.c.j2` prints. A value that a later piece needs has a slot, which is free after its last use."""

    def __init__(self, formula: Formula) -> None:
        self.nodes = [node.split() for node in formula.nodes]
        self.operands = [list(map(int, args)) if op in ARITY else [] for op, *args in self.nodes]
        needed = {at for root in formula.outputs.values() for at in root}
        for at in reversed(range(len(self.nodes))):
            needed.update(self.operands[at] if at in needed else ())
        operations = [at for at in sorted(needed) if self.operands[at]]
        self.arities = {self.nodes[at][0]: len(self.operands[at]) for at in operations}
        self.reads = {self.nodes[at][1] for at in needed if self.nodes[at][0] == "input"}
        self.writes = list(formula.outputs)

        firsts = range(0, len(operations) or 1, _OPERATIONS_A_PIECE)
        self.pieces = [Piece(operations[first : first + _OPERATIONS_A_PIECE]) for first in firsts]
        self.home = {at: number for number, piece in enumerate(self.pieces) for at in piece.operations}
        for vector, root in formula.outputs.items():
            for index, at in enumerate(root):
                self.pieces[self.home.get(at, 0)].results.append((vector, index, at))
        self.slots = self._assign_slots()

    def _assign_slots(self) -> dict[int, int]:
        last_user = {operand: number for at, number in self.home.items() for operand in self.operands[at]}
        slots, free = dict[int, int](), list(reversed(range(len(self.home))))
        freed: list[list[int]] = [[] for _ in self.pieces]
        for number, piece in enumerate(self.pieces):
            for at in piece.operations:
                if last_user.get(at, number) > number:
                    slots[at] = free.pop()
                    freed[last_user[at]].append(slots[at])
            free += freed[number]
        return slots
