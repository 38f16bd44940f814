"""The tools and the system around the C: when they break there is no verdict, and POSIX's extras are not needed."""

import os
import shutil
import signal
import subprocess
import sys
from multiprocessing import active_children, get_context
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, load, verify
from auvdock.assess.isolated import IsolatedPilot
from auvdock.core.errors import CheckFailed
from auvdock.targets import toolchain
from auvdock.targets.emulated import EmulatedPilot, qemu
from auvdock.targets.tools import ToolFailed
from support import GENERATED, assert_refused, auvdock, copy_of

PID = GENERATED / "dc_motor/pid"
SOUND = {"sound.c": "#include <stdint.h>\nconst int32_t table[50000] = {1};\n"}


def script(name, text):
    path = Path("bin", name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def compiler_that(does):
    return script("cc", f'[ "$1" = --version ] && exec {shutil.which("gcc")} --version\n{does}')


@pytest.mark.needs("gcc")
def test_a_relative_cache_and_compiler_verify_on_the_target():
    compiler_that('exec gcc "$@"')
    result = auvdock("verify", PID, "--target=cortex-m4f", AUVDOCK_CACHE="cache", CC="bin/cc")
    assert result.returncode == 0, result.stderr
    assert list(Path("cache/builds").iterdir())


@pytest.mark.parametrize(
    ("does", "cause"),
    [
        ("kill -SEGV $$", "status -11"),
        ("exit 0", "no reason"),
        ('ulimit -f 1; exec gcc "$@"', "File size limit|File too large"),
        ('exec gcc "$@" -no-such-option', "no-such-option"),
        ('exec gcc "$@" -nostdinc', "stdint.h"),
        ("echo 'sound.c:2:1: fatal error: error writing to x.s: No space left on device' >&2; exit 1", "No space"),
        ("echo 'sound.c:2:1: internal compiler error: Segmentation fault' >&2; exit 4", "internal"),
        ("echo text > product.bin", "cannot be loaded"),
    ],
)
@pytest.mark.needs("gcc")
def test_a_compiler_that_breaks_is_not_blamed_on_the_c(does, cause, monkeypatch):
    monkeypatch.setenv("AUVDOCK_CACHE", "cache")
    monkeypatch.setenv("CC", str(compiler_that(does)))
    with pytest.raises(ToolFailed, match=cause):
        toolchain.load(SOUND, "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "text",
    [
        'const char *text = "No space left on device" oops;',
        '#include "absent.h"',
        'void f(void) { __asm__("no_such_instruction"); }',
        "extern int absent; int f(void) { return absent; }",
    ],
)
def test_wrong_c_is_a_failed_check(compiler, text, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(CheckFailed, match="the C does not"):
        toolchain.load({"wrong.c": text}, "")


@pytest.mark.parametrize(
    ("tool", "command", "target"),
    [
        ("qemu-system-arm", "verify", "cortex-m4f"),
        ("qemu-aarch64", "verify", "aarch64"),
        ("arm-none-eabi-objdump", "cost", "cortex-m4f"),
    ],
)
@pytest.mark.needs("cortex-m4f", "aarch64")
def test_a_tool_that_will_not_start_gives_no_verdict(tool, command, target):
    broken = script(tool, "echo 'libglib is missing' >&2; exit 127")
    result = auvdock(command, PID, "--target", target, PATH=f"{broken.parent}:{os.environ['PATH']}")
    assert_refused(result, tool, "libglib is missing")
    assert not result.stdout


@pytest.mark.parametrize("does", ["exec sleep 60", "kill -SEGV $$"])
@pytest.mark.needs("aarch64")
def test_an_emulator_that_hangs_or_crashes_is_not_blamed_on_the_c(does, monkeypatch):
    monkeypatch.setenv("PATH", str(script("qemu-aarch64", does).parent), prepend=":")
    monkeypatch.setattr(qemu, "TIMEOUT", 0.3)
    bundle = load(PID)
    with pytest.raises(ToolFailed, match="qemu-aarch64 does not work"):
        EmulatedPilot(bundle.controller, bundle.sources(), "aarch64")


def test_a_process_that_is_killed_is_not_blamed_on_the_c():
    bundle, before = load(PID), set(active_children())
    with IsolatedPilot(bundle.controller, bundle.sources()) as pilot:
        [child] = set(active_children()) - before
        os.kill(child.pid, signal.SIGKILL)
        with pytest.raises(BadInput, match="killed"):
            pilot.reset(np.zeros((1, 1)))


def test_c_is_isolated_within_a_daemon_too():
    with get_context("fork").Pool(1) as pool:
        assert pool.apply(verify, [PID]).passed


# Read by every Python that starts, workers included.
WITHOUT_POSIX = """
import os, signal, sys
sys.modules["resource"] = None
del os.fork, signal.pthread_sigmask, signal.setitimer, signal.SIGPROF, signal.SIGBUS, signal.SIGTRAP
"""
USE = """
import auvdock
print("started")
bundle = {bundle!r}
assert auvdock.verify(bundle, "cortex-m4f").passed
[log] = auvdock.evaluate(bundle, runs=1, logs="logs").logs
assert auvdock.replay(bundle, log).passed
assert auvdock.run("motor.toml", quick=True).controllers[0].verification.passed
print(auvdock.verify("crashes/dc_motor_pid").failures, auvdock.verify("hangs/dc_motor_pid").failures)
"""


def test_the_commands_work_without_fork_and_signals_of_posix():
    opening = "int dc_motor_pid_step(dc_motor_pid_state *state, const float *obs, float *cmd)\n{\n"
    for folder, statement in {"crashes": "*(volatile int *)0 = 1;", "hangs": "for (;;) {}"}.items():
        source = copy_of("dc_motor/pid", folder) / "dc_motor_pid.c"
        source.write_text(source.read_text().replace(opening, opening + statement))
    Path("sitecustomize.py").write_text(WITHOUT_POSIX)
    Path("motor.toml").write_text('problem = "dc_motor"\ntargets = ["host"]\n[controllers.pid]\n')
    Path("use.py").write_text(USE.format(bundle=str(PID)))
    hidden = os.environ | {"PYTHONPATH": os.pathsep.join([os.getcwd(), *sys.path])}
    result = subprocess.run([sys.executable, "use.py"], capture_output=True, text=True, env=hidden)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("started") == 1  # the script has no `__main__` guard
    assert "crashed" in result.stdout and "never returns" in result.stdout
