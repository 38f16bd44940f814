"""The controller's condition, as one entry of /diagnostics."""

from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from . import INTERFACE
from .inbox import Inbox

_ERRORS = {"SIGNAL_LOST", "FAULT", "ABORTED"} | (set() if INTERFACE["monitored"] else {"NOT_FINITE"})
_WARNINGS = {"OUT_OF_RANGE", "SUSPECT"}


def diagnosis(name: str, state: str, status: int, health: Sequence[tuple[Inbox, str]], notes: Sequence[str]):
    """`notes` are further warnings. A NaN between two readings is normal, but a required topic that is stale is not."""
    raised = [flag for flag, bit in INTERFACE["statuses"].items() if status & bit]
    troubles = [inbox.name for inbox, complaint in health if inbox.objection or (complaint and inbox.required)]
    words = [state, *(flag for flag in raised if flag in {"ARRIVED", *_ERRORS, *_WARNINGS}), *notes]
    words += [f"no usable {', '.join(troubles)}"] if troubles else []
    level = DiagnosticStatus.WARN if troubles or notes or _WARNINGS.intersection(raised) else DiagnosticStatus.OK
    values = {"status": str(status)} | {inbox.name: complaint or "recent" for inbox, complaint in health}
    return DiagnosticStatus(
        level=DiagnosticStatus.ERROR if _ERRORS.intersection(raised) else level,
        name=name,
        message="; ".join(words),
        hardware_id=f"{INTERFACE['name']} {INTERFACE['fingerprint']}",
        values=[KeyValue(key=key, value=value) for key, value in values.items()],
    )
