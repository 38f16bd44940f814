"""Ranges and lists, as the report puts them."""

from collections.abc import Mapping, Sequence

from auvdock.core.scenario import Span

_MOST_NAMED = 4


def span(ends: Span | float) -> str:
    low, high = ends if isinstance(ends, tuple) else (ends, ends)
    return f"{low:.4g}" if low == high else f"±{high:.3g}" if low == -high else f"{low:.4g} to {high:.4g}"


def grouped(values: Mapping[str, str]) -> dict[str, list[str]]:
    """The names that have each value."""
    groups: dict[str, list[str]] = {}
    for name, value in values.items():
        groups.setdefault(value, []).append(name)
    return groups


def some(listed: Sequence[str]) -> str:
    """The names in brackets, if they are few."""
    return f" ({', '.join(listed)})" if len(listed) <= _MOST_NAMED else ""
