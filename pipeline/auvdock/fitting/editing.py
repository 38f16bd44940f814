"""Setting values in a user's TOML, in whichever style it is written, and keeping its comments."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Table


class Editor:
    def __init__(self, text: str) -> None:
        self._document: Any = tomlkit.parse(text.rstrip() + "\n")
        self._regular: set[str] = set()

    @property
    def text(self) -> str:
        return tomlkit.dumps(self._document)

    def lay_over(self, changes: Mapping[str, Any], comment: str = "", place: tuple[str, ...] = ()) -> None:
        for key, value in changes.items():
            if isinstance(value, Mapping):
                self.lay_over(value, comment, (*place, key))
            else:
                self.put([*place, key], value, comment)

    def put(self, place: list[str], value: Any, comment: str = "") -> None:
        if place[1:] and place[0] in self._document and place[0] not in self._regular:
            self._make_regular(place[0])
        self._regular.add(place[0])
        table = self._document
        for key in place[:-1]:
            if key not in table:
                table[key] = {}
            table = table[key]
        if comment or table.get(place[-1]) != value:
            table[place[-1]] = tomlkit.item(value).comment(comment) if comment else value

    def _make_regular(self, key: str) -> None:
        """tomlkit misplaces what is added among dotted keys and split tables, so those are written out afresh."""
        table = self._document[key]
        nested = any(isinstance(entry, dict) for entry in table.values())
        if nested or not isinstance(table, Table) or table.is_super_table():
            copy = _copied(table)
            del self._document[key]
            self._document = tomlkit.parse(self.text.rstrip() + "\n\n" + tomlkit.dumps({key: copy}))


def _copied(entry: Any) -> Any:
    """As plain tables. Each value keeps the comment on its line."""
    if isinstance(entry, dict):
        return {key: _copied(inner) for key, inner in entry.items()}
    if isinstance(entry, bool):
        return entry
    copy, comment = tomlkit.item(entry.unwrap()), entry.trivia.comment
    return copy.comment(comment) if comment else copy
