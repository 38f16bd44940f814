"""The two ways in which a command fails. Each message is one line that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class BadInput(Exception):
    """What the user gave cannot be used, or a tool is missing. Exit status 2."""


class CheckFailed(Exception):
    """The input was sound, but the result is not. Exit status 1."""


def unknown(what: str, name: str, known: Iterable[str]) -> BadInput:
    """The error for a name that is not among `known`, with the nearest one that is."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    hint = f"did you mean {by_folded[nearest[0]]!r}?" if nearest else f"choose from: {', '.join(by_folded.values())}"
    return BadInput(f"unknown {what} {name!r}; {hint}")


def require_known(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    options = list(known)
    for name in names:
        if name not in options:
            raise unknown(what, name, options)
