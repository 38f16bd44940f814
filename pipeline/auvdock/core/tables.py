"""Nested tables of settings, as TOML gives them."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from auvdock.core.errors import BadInput


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes`. Where both hold a table, such as a PID's gains, the tables are merged too."""
    both = {key for key, value in changes.items() if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)}
    return {**base, **changes, **{key: merged(base[key], changes[key]) for key in both}}


def difference(table: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that `merged` needs to give `base` every entry of `table`."""
    changes = {key: value for key, value in table.items() if key not in base or value != base[key]}
    both = {key for key, value in changes.items() if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)}
    return changes | {key: difference(table[key], base[key]) for key in both}


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Settings from the command line, such as `steps=20000` or `gains.x_d=4`. A value that is not TOML is a word."""
    table: dict[str, Any] = {}
    for text in texts:
        path, equals, written = (part.strip() for part in text.partition("="))
        if not (path and equals and written):
            raise BadInput(f"a setting is given as KEY=VALUE, not as {text!r}")
        try:
            value = tomllib.loads(f"value = {written}")["value"]
        except (ValueError, RecursionError):
            value = written
        for key in reversed(path.split(".")):
            value = {key: value}
        table = merged(table, value)
    return table
