"""The two ways in which a command fails. Each message is one line that names the cause."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher

_LEAST_LIKENESS = 0.75
_LONGEST_SUBSCRIPT = 2


class BadInput(Exception):
    """What the user gave cannot be used, or a tool is missing. Exit status 2."""


class CheckFailed(Exception):
    """The input was sound, but the result is not. Exit status 1."""


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Puts `place`, such as a file, before the message of any `BadInput`."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def unknown(what: str, name: str, known: Iterable[str]) -> BadInput:
    """The error for a name that is not among `known`, with the one of which it is a misspelling, if any."""
    options = list(known)
    meant = misspelt(name, options)
    hint = f"did you mean {meant!r}?" if meant else f"choose from: {', '.join(options)}"
    return BadInput(f"unknown {what} {name!r}; {hint}")


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The known name of which this is a misspelling, if any."""
    nearest = max(known, key=lambda option: _likeness(name, option), default=None)
    return nearest if nearest is not None and _likeness(name, nearest) >= _LEAST_LIKENESS else None


def _likeness(typed: str, name: str) -> float:
    """From 0 to 1. Only a word can be misspelt: X_u and X_uu, or current_x and current_y, are different quantities."""
    ours, theirs = (re.findall(r"[^\W_]+", text.casefold()) for text in (typed, name))
    if "".join(ours) == "".join(theirs):
        return 1.0
    if len(ours) != len(theirs) or min(len(ours[0]), len(theirs[0])) == 1:  # one letter, with its subscripts
        return 0.0
    return min(map(_likeness_of_words, ours, theirs))


def _likeness_of_words(typed: str, word: str) -> float:
    if min(len(typed), len(word)) <= _LONGEST_SUBSCRIPT and not typed[-1].isdigit():
        return float(typed == word)
    return max(SequenceMatcher(None, typed, word).ratio(), _LEAST_LIKENESS * (sorted(typed) == sorted(word)))


def require_known(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    options = list(known)
    for name in names:
        if name not in options:
            raise unknown(what, name, options)
