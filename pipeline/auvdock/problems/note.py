"""What a problem tells its user."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A hint that is for people, such as which figures were assumed. It is logged, and shown in the report."""

    text: str
