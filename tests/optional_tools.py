"""The tools that tests need beyond Python and a C compiler. A test is skipped if one is missing, but never in CI.

A test that fails with a missing tool's own symptom is skipped by that tool's name. One that would fail in some other
way says what it needs, with `@pytest.mark.needs`.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from auvdock.assess.proof import missing_analyser
from auvdock.targets.emulated import missing_tools
from auvdock.targets.emulated.processors import PROCESSORS

ROS = Path(sys.prefix, "ros")  # an environment of its own
_PROGRAMS = ["gcc", "gcov", "g++", "clang", "cmake", "make", "cppcheck"]
_PROGRAMS += [name for at in PROCESSORS.values() for name in (at.qemu[0], f"{at.prefix}gcc", f"{at.prefix}nm")]


@cache
def missing():
    """Each tool that is missing, and a pattern for what is said when it is used."""
    if os.environ.get("CI"):
        return {}
    symptoms = {
        name: r"directory: '{0}'|(?<![\w-]){0}( cannot be started|' was not found|:( command)? not found)".format(
            re.escape(name)
        )
        for name in _PROGRAMS
        if not shutil.which(name)
    }
    messages = {target: missing_tools(target) for target in PROCESSORS} | {"frama-c": missing_analyser()}
    symptoms |= {name: re.escape(message) for name, message in messages.items() if message}
    others = {
        "chromium": (shutil.which("chromium"), "BrowserType.launch"),
        "sanitizers": (_links_sanitizers(), "cannot find .*(asan|ubsan)"),
        "ROS 2": ((ROS / "installed").exists(), re.escape(str(ROS))),
    }
    return symptoms | {name: symptom for name, (present, symptom) in others.items() if not present}


def blamed_in(text):
    """The missing tools whose symptoms this text shows."""
    return [name for name, symptom in missing().items() if re.search(symptom, text)]


def _links_sanitizers():
    with tempfile.TemporaryDirectory() as scratch:
        command = ["gcc", "-fsanitize=address,undefined", "-xc", "-", "-o", Path(scratch, "program")]
        source = b"int main(void) { return 0; }"
        return shutil.which("gcc") and not subprocess.run(command, input=source, capture_output=True).returncode
