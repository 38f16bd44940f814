"""Times written as a clock shows them."""

import re
from datetime import UTC, datetime

import numpy as np

from auvdock.core.record import Array

_HOUR, _DAY = 3600, 86400
# A date that is not ISO's is passed over, since 01/02/2030 is two days and only the steps between rows matter.
_CLOCK = re.compile(
    r"(?:\d+[./]\d+[./]\d+,? +|(?P<days>\d+) days?,? )?"
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?)(?: ?(?P<half>[AP])M)?",
    re.IGNORECASE,
)


def clock_seconds(text: str) -> float:
    """Of mm:ss.s, of hh:mm:ss.s, or of an ISO 8601 time with or without its date; NaN if it is none of them."""
    text = re.sub(r",(?=\d)", ".", text.strip()) if "," in text else text.strip()
    if match := _CLOCK.fullmatch(text):
        hours = int(match["hours"] or 0)
        if match["half"]:
            hours = hours % 12 + 12 * (match["half"] in "Pp")
        return int(match["days"] or 0) * _DAY + hours * _HOUR + int(match["minutes"]) * 60 + float(match["seconds"])
    try:
        moment = datetime.fromisoformat(f"1970-01-01T{text}" if text[2:3] == ":" else text.removesuffix(" UTC"))
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def unwrapped(seconds: Array) -> Array:
    """A clock with no hours starts again every hour, and one with no date every day."""
    if seconds.max() >= _DAY:
        return seconds
    turn = _HOUR if seconds.max() < _HOUR else _DAY
    return seconds + turn * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -turn / 2)
