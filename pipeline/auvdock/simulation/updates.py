"""Small changes to named vectors. A list of them is composed into one expression, or compiled into one kernel."""

from collections.abc import Callable, Iterable, Mapping

import casadi as ca

from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.simulation.batched import Batched

Vectors = dict[str, Symbol]
Arrays = dict[str, Array]  # the vectors of many runs, one column a run
Update = Callable[[Vectors], Vectors]  # returns only the vectors that it changes


def compose(updates: Iterable[Update], vectors: Vectors) -> Vectors:
    """The vectors after all the updates, in order."""
    for update in updates:
        vectors = vectors | update(vectors)
    return vectors


def choose(position: Symbol, options: list[Symbol]) -> Symbol:
    """`options[position]`, for a position that is a symbol."""
    chosen = options[0]
    for at, option in enumerate(options[1:], start=1):
        chosen = ca.if_else(position == at, option, chosen)
    return chosen


class Kernel:
    """Updates, compiled. It names only the vectors that they read or change, so equal updates share their C."""

    def __init__(self, updates: Iterable[Update], symbols: Vectors) -> None:
        changed = {name: value for name, value in compose(updates, symbols).items() if value is not symbols[name]}
        results = ca.vertcat(*changed.values())
        read = {name: symbol for name, symbol in symbols.items() if ca.depends_on(results, symbol)}
        self._names = [*read, *changed]
        self._batched = Batched(Formula.trace(read, {f"next_{name}": value for name, value in changed.items()}))

    def bind(self, arrays: Mapping[str, Array]) -> Callable[[], None]:
        """A call that updates these arrays in place."""
        return self._batched.bind(*(arrays[name] for name in self._names))
