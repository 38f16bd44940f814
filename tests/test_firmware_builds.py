"""Every checked-in controller drops into a firmware build, and nothing that it is given breaks it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from auvdock.bundle import load
from auvdock.core.guard import Guard
from auvdock.core.signal import ranges
from auvdock.targets.emulated.processors import PROCESSORS
from auvdock.targets.toolchain import EXACT, build
from support import BUILT_EVERY_WAY, CHECKED_IN, GENERATED, ROOT, STRICT

M4F = ["arm-none-eabi-gcc", *PROCESSORS["cortex-m4f"].flags]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
every_bundle = pytest.mark.parametrize("bundle", BUILT_EVERY_WAY)


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def exports_if_it_stands_alone(sources, compiler):
    """No warning, outside symbol or writable global. On the M4F, double arithmetic would be an outside symbol."""
    with build(sources, [*STRICT, *EXACT, "-fno-stack-protector", "-c"], compiler).open("rb") as file:
        elf = ELFFile(file)
        shared = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_info"]["bind"] != "STB_LOCAL"]
        writable = [s.name for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_WRITE and s["sh_size"]]
    assert {s.name for s in shared if s["st_shndx"] == "SHN_UNDEF"} <= {"memcpy", "memmove", "memset"}
    assert writable == []
    return {s.name for s in shared if s["st_shndx"] != "SHN_UNDEF"}


@pytest.mark.parametrize("bundle", [*BUILT_EVERY_WAY, "auv/mpc"])
@pytest.mark.parametrize("compiler", [["gcc"], ["clang"], M4F], ids=["gcc", "clang", "m4f"])
def test_strict_build_stands_alone(bundle, compiler):
    bundle = load(GENERATED / bundle)
    functions = ("reset", "step", "selftest", "set_parameter", "get_parameter", "hand_over", *bundle.controller.ports)
    assert exports_if_it_stands_alone(bundle.sources(), compiler) == {
        f"{bundle.controller.name}_{function}" for function in functions
    }


@every_bundle
def test_cppcheck_finds_nothing(bundle):
    [source] = (GENERATED / bundle).glob("*.c")
    checks = "--enable=warning,style,performance,portability"
    # Left to itself, cppcheck reads a network's weights again for each of ten sets of macros.
    processors = [["-D__arm__", "-D__ARM_FP=4", "-D__ARM_FEATURE_CLZ"], ["-D__SSE2__"]]
    for macros in processors if "__SSE2__" in source.read_text() else [[]]:
        options = ["--quiet", "--std=c99", "--error-exitcode=1", "-D__GNUC__=12", *macros, checks]
        assert run("cppcheck", *options, source).stderr == ""


@every_bundle
@pytest.mark.parametrize("arithmetic", ["-ffp-contract=off", "-ffast-math"])
def test_a_million_observations_under_sanitizers(bundle, arithmetic):
    bundle = load(GENERATED / bundle)
    name, sources, guard = bundle.controller.name, bundle.sources(), Guard.of(bundle.controller)
    compiled = build(sources, ["-O2", arithmetic, *SANITIZERS, "-c"], ["gcc"])
    names = [f"-D{word.upper()}={name}_{word}" for word in ("state", "reset", "step", "selftest")]
    names += [f"-D{word}={name.upper()}_{word}" for word in ("N_OBS", "N_CMD")]
    names.append(f"-DHAS_SENSORS={int(bundle.controller.intermittent)}")
    files = {"hammer.c": (ROOT / "tests/c/hammer.c").read_text(), "controller.h": sources[f"{name}.h"]}
    hammer = build(files, ["-O1", *names, "-c"], ["gcc"])  # the judge keeps exact arithmetic
    program = build({}, [str(hammer), str(compiled), arithmetic, *SANITIZERS, "-lm"], ["gcc"])

    limits = [
        *np.float32(ranges(bundle.controller.observations)).T.flat,
        *np.c_[guard.cmd_low, guard.cmd_high, guard.safe].flat,
    ]
    ride_through = round(bundle.task.ride_through / bundle.task.period)
    assert run(program, str(ride_through), *(float(limit).hex() for limit in limits)).stderr == ""


@pytest.mark.needs("cmake", "make", "g++")
def test_all_controllers_link_into_one_cpp_program_through_cmake():
    names = [bundle.replace("/", "_") for bundle in CHECKED_IN]
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(vehicle C CXX)\nadd_executable(vehicle main.cpp)\n"
        + "".join(f'add_subdirectory("{GENERATED / b}" {n})\n' for b, n in zip(CHECKED_IN, names, strict=True))
        + f"target_link_libraries(vehicle {' '.join(names)})\n"
        + "target_compile_options(vehicle PRIVATE -Wall -Wextra -Wpedantic -Werror)\n"
    )
    Path("main.cpp").write_text(
        "".join(f'#include "{name}.h"\n#include "{name}.h"\n' for name in names)
        + f"int main() {{ return {' || '.join(f'{name}_selftest()' for name in names)}; }}\n"
    )
    run("cmake", "-S", ".", "-B", "build")
    commands = run("cmake", "--build", "build", "--verbose").stdout
    assert commands.count("-ffp-contract=off") == len(names)
    run("build/vehicle")


@pytest.mark.needs("cmake", "make", "cortex-m4f")
def test_cmake_target_cross_compiles():
    flags = " ".join(M4F[1:])
    bare_metal = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
    tools = [f"-DCMAKE_C_COMPILER={M4F[0]}", f"-DCMAKE_C_FLAGS={flags}"]
    run("cmake", "-S", GENERATED / "auv/pid", "-B", "build", *bare_metal, *tools)
    run("cmake", "--build", "build")
    assert "T auv_pid_step" in run("arm-none-eabi-nm", "build/libauv_pid.a").stdout


VEHICLE = """
#include <stdbool.h>
static int periods;
static float torque;
void read_actuators(float *cmd) { cmd[0] = cmd[1] = 0.0f; }
void read_navigation(float *obs)
{
    for (int i = 0; i < 7; i++) obs[i] = periods % 2 ? 0.001f : 0.0f;
    obs[0] = 1.25f - 0.1f * (float)periods;
    obs[3] += 0.5f;
}
void write_actuators(const float *cmd) { torque = cmd[0] < torque ? cmd[0] : torque; }
void wait_for_next_period(float seconds) { periods += seconds == 0.2f; }
int main(void) { return !(dock() && torque < 0.0f && periods >= 9 && periods < 15); }
"""


@pytest.mark.parametrize(
    "compiler", [["gcc", *STRICT], ["g++", "-xc++", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]], ids=["c", "c++"]
)
def test_the_caller_in_the_docs_runs(compiler):
    caller, _ = re.findall(r"```c\n(.*?)```", (ROOT / "docs/firmware.md").read_text(), re.DOTALL)
    shutil.copy(GENERATED / "auv/pid/auv_pid.h", ".")
    Path("caller.c").write_text(caller + VEHICLE)
    controller = build(load(GENERATED / "auv/pid").sources(), [*EXACT, "-c"], ["gcc"])
    run(*compiler, "caller.c", "-xnone", controller, "-o", "caller")
    run("./caller")


def test_the_caller_of_the_ports_in_the_docs_compiles():
    _, caller = re.findall(r"```c\n(.*?)```", (ROOT / "docs/firmware.md").read_text(), re.DOTALL)
    Path("caller.c").write_text(caller)
    run("gcc", *STRICT, f"-I{GENERATED / 'auv_sea/pid'}", "-c", "caller.c")
