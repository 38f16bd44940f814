"""The firmware under QEMU: the same bits as the host, and a clear end when it goes wrong."""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from auvdock.assess.cost.inputs import rare_runs
from auvdock.bundle import load
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.simulation.loop import Simulator
from auvdock.targets.emulated import EmulatedPilot, count_instructions, missing_tools, qemu, tracer
from auvdock.targets.emulated.firmware import NEXT_PERIOD, build_firmware, frame_type
from auvdock.targets.emulated.image import Image
from auvdock.targets.emulated.processors import PROCESSORS
from auvdock.targets.host import HostPilot
from support import BUILT_EVERY_WAY, GENERATED

every_target = pytest.mark.parametrize("target", PROCESSORS)
PID = load(GENERATED / "auv/pid")
STEP = "int auv_pid_step(auv_pid_state *state, const float *obs, float *cmd)\n{\n"


def pid_that_first(statement):
    sources = PID.sources()
    assert STEP in sources["auv_pid.c"]
    return sources | {"auv_pid.c": sources["auv_pid.c"].replace(STEP, STEP + statement)}


def bits_of(bundle, flier):
    """Every command and status of eight whole runs in closed loop, and then of faults, extremes and the arrival."""
    history = Simulator(bundle.task).fly(flier, bundle.task.hardest, range(100, 108), record=True).history
    answers = [history.cmd, history.status, *history.ports.values()]
    for run in rare_runs(bundle.controller):
        flier.reset(np.array([bundle.task.handover]))
        answers += [answer for obs in run for answer in flier.step(obs[None])]
    assert len(np.unique(history.cmd)) > 2
    return [answer.tobytes() for answer in answers]


@cache
def on_the_host(name):
    bundle = load(GENERATED / name)
    return bundle, bits_of(bundle, bundle.pilot())


@pytest.mark.parametrize("name", BUILT_EVERY_WAY)
@every_target
def test_arm_gives_the_bits_of_the_host(name, target):
    bundle, expected = on_the_host(name)
    emulated = EmulatedPilot(bundle.controller, bundle.sources(), target)
    assert emulated.selftest()
    assert bits_of(bundle, emulated) == expected


@pytest.mark.parametrize("name", BUILT_EVERY_WAY)
@pytest.mark.parametrize(
    "options", ["gcc -O0", "gcc -Os", "gcc -O3 -march=native", "clang -O1", "clang -O3 -march=native"]
)
def test_compilers_and_levels_give_the_same_bits(name, options, monkeypatch):
    bundle, expected = on_the_host(name)
    compiler, *flags = options.split()
    with monkeypatch.context() as patch:
        patch.setenv("CC", compiler)
        compiled = HostPilot(bundle.controller, bundle.sources(), [*flags, "-ffp-contract=off"])
    assert bits_of(bundle, compiled) == expected


def test_a_fleet_larger_than_a_pipe_keeps_each_memory_apart():
    rng = np.random.default_rng(0)
    pilots = PID.pilot(), EmulatedPilot(PID.controller, PID.sources(), "cortex-m4f")
    start = rng.normal(size=(3000, 2))
    for flier in pilots:
        flier.reset(start)
    for count in (3000, 700, 0, 1, 3000):
        runs, obs = rng.permutation(3000)[:count], rng.normal(size=(count, 7))
        np.testing.assert_equal(*(flier.step(obs, runs) for flier in pilots))


@every_target
def test_a_failed_self_test_is_reported(target):
    assert not EmulatedPilot(PID.controller, pid_that_first("if (obs[0] > 0.0f) return 0;"), target).selftest()


@every_target
@pytest.mark.parametrize(
    ("statement", "word"),
    [("for (;;) {}", "hangs"), ("*(volatile int *)0xF0000000u = 1;", "faults")],
    ids=["hang", "fault"],
)
def test_a_hang_or_a_fault_ends_in_a_clear_error(target, statement, word, monkeypatch):
    sources, obs = pid_that_first(f"if (obs[0] == 1234.0f) {{ {statement} }}"), np.full((1, 7), 1234.0)
    emulated = EmulatedPilot(PID.controller, sources, target)
    emulated.reset(np.zeros((1, 2)))
    if word == "hangs":
        monkeypatch.setattr(qemu, "TIMEOUT", 2.0)
        monkeypatch.setattr(tracer, "LONGEST_TRACE", 10_000)
    with pytest.raises(CheckFailed, match=f"auv_pid on the emulated {target} {word}"):
        emulated.step(obs)
    with pytest.raises(CheckFailed, match=f"auv_pid_step on the emulated {target} {word}"):
        count_instructions("auv_pid", sources, target, obs)


def test_a_stack_overflow_is_a_fault():
    sources = pid_that_first("volatile char deep[3 << 20]; deep[0] = 1;")
    with pytest.raises(CheckFailed, match="stack overflow"):
        EmulatedPilot(PID.controller, sources, "cortex-m4f")


def test_start_up_gives_variables_their_values():
    statement = "static volatile int set = 7, clear; if (set != 7 || clear != 0) return -1;"
    assert EmulatedPilot(PID.controller, pid_that_first(statement), "cortex-m4f").selftest()


def test_constants_beyond_the_flash_are_refused():
    statement = "static const char huge[17 << 20] = {1}; if (huge[(int)obs[0]]) return 0;"
    with pytest.raises(BadInput, match="does not fit the 16 MB of flash"):
        EmulatedPilot(PID.controller, pid_that_first(statement), "cortex-m7")


@every_target
def test_counts_equal_those_of_qemu_stepping_one_instruction_at_a_time(target):
    firmware = build_firmware("auv_pid", PID.sources(), target)
    image = Image(firmware)
    frames = np.zeros(4, frame_type(7, 2, len(image.symbols["frame"])))
    frames["request"][1:], frames["obs"] = NEXT_PERIOD, np.random.default_rng(0).normal(size=(4, 7))
    emulator, *options = firmware.processor.qemu
    logged = [emulator, "-singlestep", "-d", "exec,nochain", "-D", "log", *options, firmware.image]
    subprocess.run(logged, input=frames.tobytes(), capture_output=True, check=True, timeout=60)

    calls, inside = [], False
    for line in Path("log").read_text().splitlines():
        address = int(line.split("/")[1], 16)
        if address == image.symbols["auv_pid_step"].start:
            calls, inside = [*calls, 0], True
        inside &= address not in image.symbols["control_loop"]
        if inside:
            calls[-1] += 1
    blank = [tracer.Tracer(firmware) for _ in range(3)]  # each frame brought a memory of zeros
    assert [one.count(one.step(obs)) for one, obs in zip(blank, frames["obs"][1:], strict=True)] == calls[-3:]


@every_target
def test_one_line_says_what_to_install(target, monkeypatch):
    assert missing_tools(target) is None
    monkeypatch.setenv("PATH", "")
    assert "apt install gcc-" in missing_tools(target)
    assert missing_tools("host") is None
    with pytest.raises(BadInput, match="apt install"):
        EmulatedPilot(PID.controller, PID.sources(), target)
