"""Running Frama-C's Eva, which follows the intervals of all values through all runs of a program."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from auvdock.assess.proof.driver import MAIN
from auvdock.codegen.portable import PORTABLE_FLAG
from auvdock.targets.toolchain import host_compiler
from auvdock.targets.tools import output_of, run_tool

_PROGRAM = "frama-c"
_CHECKS = (
    "-warn-signed-downcast",
    "-warn-right-shift-negative",
    "-warn-invalid-pointer",
    "-warn-special-float=none",  # infinities and NaNs are values like any other, up to the guard
    "-no-asm-contracts",  # so that assembly gives a warning, and not a guess
    "-kernel-warn-key=parser:decimal-float=inactive,CERT:EXP:46=inactive",  # style
)
# An array is known to be set only if the loop that sets it is followed turn by turn.
_PRECISION = ("-eva-auto-loop-unroll=100000", "-eva-min-loop-unroll=32")
_QUIET = ("-eva-no-results", "-eva-no-print", "-eva-no-show-progress", "-eva-msg-key=-initial-state")


def missing_analyser() -> str | None:
    if shutil.which(_PROGRAM):
        return None
    return "a proof takes Frama-C; on Debian or Ubuntu: sudo apt-get install --no-install-recommends frama-c-base"


def version() -> str:
    return output_of([_PROGRAM, "-version"])


def analyse(files: Mapping[str, str], target: str) -> str:
    """All that it prints, or else why the C does not compile, which a compiler explains better."""
    compiler = host_compiler()[0]
    sizes = "x86_64" if target in ("host", "aarch64") else "x86_32"  # of long and of pointers; both are little-endian
    reading = (
        f"-cpp-command={compiler} -C -E -I. {PORTABLE_FLAG}",
        "-cpp-frama-c-compliant",
        f"-machdep={sizes}",
        "-c11",
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text, encoding="utf-8")
        result = run_tool([compiler, "-fsyntax-only", "-w", PORTABLE_FLAG, MAIN], folder=scratch)
        if not result.returncode:
            program = ("env", f"PWD={scratch}", _PROGRAM)  # it looks for files in $PWD, and not where it runs
            result = run_tool([*program, *reading, MAIN, "-eva", *_CHECKS, *_PRECISION, *_QUIET], folder=scratch)
    return result.stderr + result.stdout
