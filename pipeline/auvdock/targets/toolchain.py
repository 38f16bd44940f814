"""Running a C compiler, once for each distinct source."""

import logging
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cffi
from numpy._core._multiarray_umath import __cpu_features__

from auvdock.core.cache import cache_entry
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.targets.tools import ToolFailed, compile_failure, run_tool

EXACT = ("-O2", "-ffp-contract=off")  # how a controller is built wherever its numbers matter
_PRODUCT = "product.bin"  # to a name with no ending, Windows would add one
log = logging.getLogger(__name__)


def host_compiler() -> tuple[str, ...]:
    """The command in $CC, or else `cc`."""
    command = tuple(os.environ.get("CC", "").split()) or ("cc",)
    if not shutil.which(command[0]):
        raise BadInput(f"no C compiler: {command[0]!r} was not found; install gcc or clang, or set CC")
    return (os.path.abspath(command[0]), *command[1:]) if os.path.dirname(command[0]) else command


def build(sources: Mapping[str, str], flags: Sequence[str], compiler: Sequence[str] | None = None) -> Path:
    """Compile the .c and .S files among `sources`, by name and text, and return the cached product.

    Anything else that the compiler writes, such as a .su file, lies beside the product.
    """
    command = [*(compiler or host_compiler()), *(name for name in sources if name.endswith((".c", ".S"))), *flags]
    key = repr((command, sorted(sources.items()), _identity(command[0])))
    folder = cache_entry("builds", key)
    if not (folder / _PRODUCT).exists():
        if sum(map(len, sources.values())) > 100_000:
            log.info("compiling %s", next(iter(sources)))
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            for name, text in sources.items():
                Path(staging, name).write_text(text, encoding="utf-8")
            result = run_tool([*command, "-o", _PRODUCT], folder=staging)
            if result.returncode or not Path(staging, _PRODUCT).is_file():
                raise compile_failure(result)
            for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == _PRODUCT):
                if path.name not in sources:  # the product goes last, since it marks the folder as whole
                    path.replace(folder / path.name)
    return folder / _PRODUCT


def load(sources: Mapping[str, str], declarations: str, flags: Sequence[str] = EXACT) -> tuple[cffi.FFI, Any]:
    """Build a shared library for this machine, and open it through cffi."""
    return _open(build(sources, [*flags, "-shared", "-fPIC", "-lm"]), declarations)


@cache
def _open(library: Path, declarations: str) -> tuple[cffi.FFI, Any]:
    ffi = cffi.FFI()
    ffi.cdef(declarations)
    try:
        return ffi, ffi.dlopen(str(library))
    except OSError as error:
        if re.search("undefined symbol|symbol not found", str(error), re.IGNORECASE):
            raise CheckFailed(f"the C does not load: {error}") from None
        raise ToolFailed(f"what the compiler made cannot be loaded; check CC and AUVDOCK_CACHE: {error}") from None


@cache
def _identity(compiler: str) -> str:
    """Changes with the compiler's version and, for -march=native in a shared home folder, with the processor."""
    version = run_tool([compiler, "--version"])
    if version.returncode:
        raise ToolFailed(f"no working C compiler: `{compiler} --version` failed; install gcc or clang, or set CC")
    return f"{version.stdout} {platform.machine()} {[name for name, present in __cpu_features__.items() if present]}"
