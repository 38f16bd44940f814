"""The longest path through a function's flow, with each loop run as often as it was ever seen to run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from auvdock.assess.cost.flow import EXIT, Flow
from auvdock.core.record import Array


@dataclass(eq=False)
class FlowLoop:
    """Blocks that can all reach each other. A turn starts at one of `heads`, which are entered from outside."""

    blocks: set[int]
    heads: set[int]
    body: list[int | FlowLoop] = field(default_factory=list)  # in an order that every turn keeps
    most_turns: int = 0  # seen between one entry and the next exit
    most_repeats: int = 0  # turns after the first, seen in all the entries of one call
    seen_at_its_worst: bool = False  # then `most_repeats` is a bound too, and closer if the entries differ


class Paths:
    def __init__(self, flow: Flow) -> None:
        self._successors = flow.successors
        self._starts = {block.instructions[0].address for block in flow.blocks}
        self.loops: list[FlowLoop] = []
        self._whole = self._nest(set(range(len(flow.blocks))), {0})
        self._headed = {head: loop for loop in self.loops for head in loop.heads}

    def follow(self, addresses: Iterable[int]) -> Array:
        """Learn the loops' turns from the addresses that one call went through. Returns the visits to each block."""
        visits, turns, block = [0] * len(self._successors), Counter[FlowLoop](), EXIT
        repeats = Counter[FlowLoop]()
        for address in filter(self._starts.__contains__, addresses):
            previous, block = block, 0 if block == EXIT else self._successors[block][address]
            visits[block] += 1
            if loop := self._headed.get(block):
                again = previous in loop.blocks
                turns[loop] = turns[loop] + 1 if again else 1
                repeats[loop] += again
                loop.most_turns = max(loop.most_turns, turns[loop])
        for loop, count in repeats.items():
            loop.most_repeats = max(loop.most_repeats, count)
        return np.array(visits)

    def longest(self, costs: Array) -> Array:
        """`costs` has one row a block. Returns the sum of the rows along the path on which that sum totals most."""
        repeats = np.zeros_like(costs[0])
        path = self._ways_out(self._whole, costs, repeats)[EXIT]
        return np.asarray(path + repeats)

    def _ways_out(self, loop: FlowLoop, costs: Array, repeats: Array) -> dict[int, Array]:
        """The greatest cost from entering `loop` to reaching each block outside it.

        A loop that was seen at its worst counts one turn here, and adds all its others to `repeats`.
        """
        nothing = np.zeros_like(costs[0])
        inside, ends = dict.fromkeys(loop.heads, nothing), dict[int, Array]()
        for part in loop.body:
            if isinstance(part, FlowLoop):
                before = max((inside[head] for head in part.heads if head in inside), key=np.sum)
                onward = self._ways_out(part, costs, repeats)
            else:
                before, onward = inside[part], dict.fromkeys(self._successors[part].values(), costs[part])
            for block, cost in onward.items():
                best = inside if block in loop.blocks and block not in loop.heads else ends
                best[block] = max(best.get(block, nothing), before + cost, key=np.sum)
        turn = max((ends.pop(head, nothing) for head in loop.heads), key=np.sum)
        if loop.seen_at_its_worst:
            repeats += loop.most_repeats * turn
            return ends
        return {block: max(loop.most_turns - 1, 0) * turn + last_turn for block, last_turn in ends.items()}

    def _nest(self, blocks: set[int], heads: set[int]) -> FlowLoop:
        """Without the edges that start another turn, whatever still forms a cycle is an inner loop."""
        within = blocks - heads
        edges = [(one, other) for one in blocks for other in self._successors[one].values() if other in within]
        ends = np.array(edges, np.int32).reshape(-1, 2).T
        graph = coo_array((np.ones(len(edges)), tuple(ends)), shape=(len(self._successors),) * 2)
        group = connected_components(graph, connection="strong")[1].tolist()

        members: dict[int, set[int]] = {}
        for block in blocks:
            members.setdefault(group[block], set()).add(block)
        order = TopologicalSorter[int](dict.fromkeys(members, ()))
        entered, cyclic = set(), set()
        for one, other in edges:
            if group[one] == group[other]:
                cyclic.add(group[one])
            else:
                order.add(group[other], group[one])
                entered.add(other)

        loop = FlowLoop(blocks, heads)
        for number in order.static_order():
            inner = members[number]
            loop.body.append(self._nest(inner, inner & entered) if number in cyclic else min(inner))
        self.loops.append(loop)
        return loop
