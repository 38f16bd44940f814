"""Running other programs, and telling their own failures from those of the C."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from auvdock.core.errors import BadInput, CheckFailed

_IN_THE_SOURCE = (
    r":\d+: (fatal )?[eE]rror:|[uU]ndefined (reference|symbol)|multiple definition|duplicate symbol|will not fit in"
)
# A compiler reports these at whatever line it has reached, though no line is to blame.
_IN_THE_TOOL = (
    r"internal compiler error|No space left|quota exceeded|File too large|Input/output error|Permission denied"
    r"|Read-only file|[oO]ut of memory|error (writing|closing)|no include path"
    r"|\b(float|limits|math|std\w+|string)\.h\b.*(No such|not found)"
)


class ToolFailed(BadInput):
    """A compiler, an emulator or another program broke, which says nothing about the C. Exit status 2."""


def run_tool(
    command: Sequence[str | Path], given: str = "", folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    in_english = os.environ | {"LC_ALL": "C"}
    try:
        return subprocess.run(command, input=given, cwd=folder, env=in_english, capture_output=True, errors="replace")
    except OSError as error:
        raise ToolFailed(f"{command[0]} cannot be started: {error.strerror}") from None


def output_of(command: Sequence[str | Path], given: str = "") -> str:
    result = run_tool(command, given)
    if result.returncode:
        raise _tool_failure(result)
    return result.stdout


def compile_failure(result: subprocess.CompletedProcess[str]) -> CheckFailed | ToolFailed:
    """The C is blamed only where the compiler or the linker points to a fault in it."""
    cause = next((line for line in _complaints(result) if re.search(_IN_THE_SOURCE, line)), None)
    if cause and not re.search(_IN_THE_TOOL, cause):
        return CheckFailed(f"the C does not compile: {cause}")
    return _tool_failure(result)


def _tool_failure(result: subprocess.CompletedProcess[str]) -> ToolFailed:
    lines = _complaints(result)
    lines = [line for line in lines if re.search(f"error|{_IN_THE_TOOL}", line)] or lines or ["it gave no reason"]
    return ToolFailed(f"{result.args[0]} failed with status {result.returncode}: {lines[0]}")


def _complaints(result: subprocess.CompletedProcess[str]) -> list[str]:
    """Without warnings, and without the indented lines that quote the source."""
    return [line for line in result.stderr.splitlines() if line[:1].strip() and "warning:" not in line]
