"""A bundle's tunable parameters, and values for them as a user writes them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from auvdock.bundle import Bundle, Folder, load
from auvdock.core.errors import BadInput, blaming
from auvdock.core.files import read_toml
from auvdock.core.tunable import Tunable


def tunables(bundle: Folder | Bundle) -> dict[str, Tunable]:
    """The parameters that firmware may change, by name, in the order of their indices in the C."""
    return load(bundle).controller.tunables


def read_values(texts: Iterable[str]) -> dict[str, Any]:
    """From NAME=VALUE and from TOML files. A later value replaces an earlier. `Bundle.tuned` checks them."""
    values: dict[str, Any] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if Path(text).is_file():
            values |= _read(Path(text))
        elif not equals:
            raise BadInput(f"a parameter is set as NAME=VALUE or by a TOML file, and there is no file at {text}")
        else:
            try:
                values[name] = float(value)
            except ValueError:
                raise BadInput(f"the parameter {name} must be a number, not {value!r}") from None
    return values


def _read(path: Path) -> dict[str, Any]:
    with blaming(path):
        return dict(_dotted(read_toml(path)))


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
