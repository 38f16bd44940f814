"""The names that the C gives to the entries of its vectors."""

from collections.abc import Mapping

from auvdock.codegen.render import identifiers
from auvdock.core.stages import Layout


class Indices:
    """One enumeration for each distinct list of labels, called after the first vector that has it."""

    def __init__(self, layouts: Mapping[str, Layout]) -> None:
        self._prefixes: dict[tuple[str, ...], str] = {}
        self.enumerations: dict[str, list[str]] = {}  # by prefix
        self.declare(layouts)

    def declare(self, layouts: Mapping[str, Layout]) -> None:
        for vector, layout in layouts.items():
            for name, labels in ((vector, layout.entries), (f"{vector}_row", layout.rows)):
                if any(labels) and labels not in self._prefixes:
                    self._add(name.upper(), labels)

    def of(self, layout: Layout | None, index: int) -> str:
        """How the C writes this index."""
        if layout is None or index >= layout.size or not any(layout.entries):
            return str(index)
        row, entry = divmod(index, len(layout.entries))
        prefix = self._prefixes[layout.entries]
        start = f"{self.enumerations[self._prefixes[layout.rows]][row]} * N_{prefix} + " if layout.rows else ""
        return start + self.enumerations[prefix][entry]

    def _add(self, prefix: str, labels: tuple[str, ...]) -> None:
        taken = {word for words in self.enumerations.values() for word in words}
        words = identifiers(labels)
        while prefix in self.enumerations or not taken.isdisjoint(f"{prefix}_{word}" for word in words):
            prefix += str(len(self.enumerations))
        self._prefixes[labels], self.enumerations[prefix] = prefix, [f"{prefix}_{word}" for word in words]
