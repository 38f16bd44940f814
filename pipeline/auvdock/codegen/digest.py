"""Digests, by which an edit is seen. C that has no manifest beside it keeps its own in its last line."""

import hashlib
import re

_LINE = "/* Digest of the lines above, by which auvdock sees an edit: {} */\n"
_PATTERN = re.compile(re.escape(_LINE).replace(re.escape("{}"), "[0-9a-f]+"))


def digest(content: bytes) -> str:
    """A checkout with other line endings is not an edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def with_digest(text: str) -> str:
    return text + _LINE.format(digest(text.encode()))


def without_digest(text: str) -> str:
    return _PATTERN.sub("", text)


def has_digest(text: str) -> bool:
    return bool(_PATTERN.search(text))


def was_edited(text: str) -> bool:
    """As far as can be told: a text with no digest may have been edited too."""
    return has_digest(text) and with_digest(without_digest(text)) != text
