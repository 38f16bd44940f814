"""The names that the C gives to the entries of its vectors."""

from collections.abc import Mapping
from itertools import chain, count

from auvdock.codegen.render import identifiers, offset
from auvdock.core.stages import Layout, State


class Indices:
    """One group of numbers for each distinct list of labels, called after the first vector that has it."""

    def __init__(self, layouts: Mapping[str, Layout], sizes: Mapping[str, int]) -> None:
        """The vectors in `sizes` also get a count, for the loops of the guard."""
        self._prefixes: dict[tuple[str, ...], str] = {}
        self.numbers: dict[str, dict[str, str]] = {}  # by prefix: each index, and then how far apart rows are
        self.declare(layouts, "guard")
        for vector, size in sizes.items():
            self.numbers.setdefault(vector.upper(), {})[f"N_{vector.upper()}"] = str(size)

    def declare(self, layouts: Mapping[str, Layout], block: str) -> None:
        for vector, layout in layouts.items():
            for name, labels in ((vector, layout.entries), (f"{vector}_row", layout.rows), _choice_of(layout)):
                if any(labels) and labels != (name,) and labels not in self._prefixes:
                    self._add(name.upper(), labels, block.upper())

    def of(self, layout: Layout | None, index: int) -> str:
        """How the C writes this index."""
        if layout is None or index >= layout.size or layout.entries not in self._prefixes:
            return str(index)
        row, entry = divmod(index, len(layout.entries))
        prefix = self._prefixes[layout.entries]
        start = (
            list(self.numbers[self._prefixes[layout.rows]])[row] if layout.rows in self._prefixes else row and f"{row}u"
        )
        return offset((start, f"STRIDE_{prefix}"), list(self.numbers[prefix])[entry])

    def choices(self, layouts: Mapping[str, Layout]) -> dict[str, list[str]]:
        """By vector that holds a choice, the name of each value."""
        labels = {vector: _choice_of(layout)[1] for vector, layout in layouts.items()}
        return {
            vector: list(self.numbers[self._prefixes[at]])[: len(at)]
            for vector, at in labels.items()
            if at in self._prefixes
        }

    def _add(self, vector: str, labels: tuple[str, ...], block: str) -> None:
        taken, words = {name for group in self.numbers.values() for name in group}, identifiers(labels)
        for prefix in chain([vector, f"{block}_{vector}"], (f"{block}_{vector}{number}" for number in count(2))):
            if taken.isdisjoint(names := [*(f"{prefix}_{word}" for word in words), f"STRIDE_{prefix}"]):
                self._prefixes[labels], self.numbers[prefix] = prefix, {name: f"{at}u" for at, name in enumerate(names)}
                return


def _choice_of(layout: Layout) -> tuple[str, tuple[str, ...]]:
    """The name of its port and that port's choices, if it has any."""
    return (layout.port.name, tuple(layout.port.choices)) if isinstance(layout, State) and layout.port else ("", ())
