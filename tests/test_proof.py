"""The proof passes the generated C, and fails each fault, however rare the input that meets it."""

import json
import re
import shutil
import typing

import pytest

from auvdock import generate, import_onnx, load, prove, verify
from auvdock.core.stages import Stage
from graphs import Graph, plain_policy
from support import GENERATED, ROOT, assert_refused, auvdock, copy_of

ONE_OF_EACH = ("auv/apg", "auv/cells", "auv/mpc", "auv_sea/pid")
RARE = "(obs[0] == 1.2345678f && obs[1] == -0.7654321f)"
MARK = "/* seeded */"


def seeded(folder, first="", last=""):
    """Puts statements at the start and the end of the step, and gives the line that holds MARK."""
    source = next(folder.glob("*.c"))
    step = re.search(rf"(?ms)^(int {source.stem}_step\([^;]*?\{{\n)(.*?)(^    return .*?;\n\}})", source.read_text())
    text = step.string.replace(step[0], f"{step[1]}{first}\n{step[2]}{last}\n{step[3]}")
    source.write_text(text)
    return text.partition(MARK)[0].count("\n") + 1


def replace_in(path, old, new):
    text, count = re.subn(old, new, path.read_text(), count=1)
    assert count
    path.write_text(text)


@pytest.fixture
def motor(tmp_path):
    return copy_of("dc_motor/pid", tmp_path)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_checked_in_c_is_proved(name):
    proof = prove(GENERATED / name)
    assert (proof.failures, proof.passed) == ([], True)
    declared = re.findall(r"(?m)^\w+ (\w+)\(", next((GENERATED / name).glob("*.h")).read_text())
    assert list(proof.functions) == declared


def test_those_hold_every_kind_of_stage():
    kinds = {type(stage) for name in ONE_OF_EACH for stage in load(GENERATED / name).controller.all_stages.values()}
    assert kinds == set(typing.get_args(typing.get_args(Stage)[0]))


def test_a_network_with_memory_and_no_limits_is_proved():
    graph = Graph()
    x, h = graph.input("obs", [1, 1, 5]), graph.input("h", [1, 1, 8])
    _, following = graph.recurrent("GRU", x, 5, 8, initial_h=h)
    action = graph.Softmax(graph.layer(graph.Reshape(following, [1, 8]), 8, 3), to_name="action")
    import_onnx(graph.save(action, graph.Identity(following, to_name="h_next")), name="net", out="net")
    assert prove("net").passed


@pytest.mark.parametrize(
    ("fault", "meaning"),
    [
        (f"float table[3] = {{0}}; table[{RARE} ? 3 : 2] = 1.0f;", "out of bounds"),
        (f"volatile float beyond = obs[{RARE} ? 2 : 1];", "out of bounds"),
        (f"volatile int sum = 2147483640 + ({RARE} ? 8 : 7);", "may overflow"),
        ("static int steps; steps++;", "may overflow"),  # after 124 days
        (f"float unset; if (!{RARE}) {{ unset = 0.0f; }} volatile float twice = 2.0f * unset;", "before it is set"),
        (f"volatile uint32_t bit = 1u << ({RARE} ? 32 : 31);", "shift"),
        ("volatile int whole = obs[0] > -9.0f && obs[0] <= 2147483648.0f ? (int)obs[0] : 0;", "conversion"),
        (f"volatile signed char small = (signed char)({RARE} ? 128 : 127);", "conversion"),
        (f"volatile int share = 10 / ({RARE} ? 0 : 1);", "divided by zero"),
        (f'if {RARE} {{ __asm__ volatile(""); }}', "assembly"),
        (f"extern void elsewhere(float *); if {RARE} {{ elsewhere(cmd); }}", "no body"),
        (f"/*@ admit \\false; */ volatile int share = 10 / ({RARE} ? 0 : 1);", "divided by zero"),
        (f"extern void abort(void); if {RARE} {{ abort(); }}", "may be stopped"),
        (f"float *memory = state->law.memory; memory[{RARE} ? 2 : 1] = 0.0f;", "out of bounds"),  # into the next member
        (f"const float *memory = state->law.memory; volatile float read = memory[{RARE} ? -1 : 0];", "out of bounds"),
        ("volatile int size = (int)sizeof *state;", "as a whole"),
        ("this is not C;", "does not compile"),
        ("typedef float four __attribute__((vector_size(16))); volatile four zeros = {0, 0, 0, 0};", "cannot read"),
    ],
)
def test_a_seeded_error_is_found_on_its_line(motor, fault, meaning):
    line = seeded(motor, first=f"{fault} {MARK}")
    proof = prove(motor)
    assert not proof.passed
    assert not proof.properties
    assert [(at.line, at.function) for at in proof.alarms if meaning in at.meaning] == [(line, "dc_motor_pid_step")]


@pytest.mark.parametrize("value", ["cmd[0] * 1.0000002f", "0.0f * (obs[0] / 0.0f)"], ids=["beyond", "not a number"])
def test_a_command_beyond_its_limit_for_one_input_is_found_though_no_test_meets_it(motor, value):
    line = seeded(motor, last=f"if {RARE} {{ cmd[0] = {value}; }} {MARK}")
    [alarm] = prove(motor).alarms
    assert alarm.line == line
    assert "the command voltage may leave its limits" in alarm.meaning
    assert verify(motor).passed


def test_the_limits_are_the_saved_controllers_and_not_those_in_the_c(motor):
    replace_in(motor / "dc_motor_pid.c", r"(cmd_high\[\w+\] = \{\s*[\d.]+)f", r"\g<1>01f")
    assert "may leave its limits" in prove(motor).failures[0]


def test_a_reset_that_forgets_a_member_is_found(motor):
    replace_in(motor / "dc_motor_pid.h", r"\} dc_motor_pid_state;", r"float trim;\n\g<0>")
    line = seeded(motor, first=f"if {RARE} {{ state->trim += 1.0f; }} {MARK}")
    assert [(at.line, "before it is set" in at.meaning) for at in prove(motor).alarms] == [(line, True)]


@pytest.mark.parametrize(("length", "passes"), [(10, True), (11, False)])
def test_an_index_that_is_kept_between_steps_is_followed(motor, length, passes):
    replace_in(motor / "dc_motor_pid.h", r"\} dc_motor_pid_state;", r"int newest; float ring[10];\n\g<0>")
    replace_in(motor / "dc_motor_pid.c", r"void dc_motor_pid_reset\([^;]*?\{", r"\g<0> state->newest = 0;")
    seeded(motor, first=f"state->newest = (state->newest + 1) % {length}; state->ring[state->newest] = obs[0];")
    assert prove(motor).passed == passes


def test_a_function_that_is_added_to_the_header_is_called(motor):
    setter = "static inline void set_gain(dc_motor_pid_state *own, const int which) { own->parameters[which] = 1.0f; }"
    replace_in(motor / "dc_motor_pid.h", r"int dc_motor_pid_selftest\(void\);", rf"\g<0>\n{setter}")
    assert {(at.function, "out of bounds" in at.meaning) for at in prove(motor).alarms} == {("set_gain", True)}


def test_harmless_edits_are_proved_and_verified(motor):
    header, source = motor / "dc_motor_pid.h", motor / "dc_motor_pid.c"
    replace_in(header, r"\} dc_motor_pid_state;", r"unsigned steps;\n\g<0>")
    replace_in(header, r"const float \*obs, float \*cmd", "const float readings[], float commands[]")
    replace_in(source, r"void dc_motor_pid_reset\([^;]*?\{", r"\g<0> state->steps = 0u;")
    seeded(motor, first="#if 1 /* a comment of\n two lines */\nstate->steps++;\n#endif")
    source.write_text(source.read_text(), encoding="utf-8-sig", newline="\r\n")
    proof = prove(motor)
    assert (proof.failures, "dc_motor_pid_step" in proof.functions) == ([], True)
    assert verify(motor).passed


def test_a_step_that_never_returns_proves_nothing(motor):
    seeded(motor, first="for (;;) {}")
    assert "never returns" in prove(motor).failures[0]


def test_the_self_test_is_analysed_too(motor):
    replace_in(motor / "dc_motor_pid.c", "probe < N_PROBES", "probe <= N_PROBES")
    assert any("out of bounds" in failure for failure in prove(motor).failures)


def test_tuned_lines_are_named_and_compared_and_a_portable_file_has_none():
    source = import_onnx(plain_policy(), name="net", out="net").folder / "net.c"
    tuned, lines = prove("net").tuned, source.read_text().splitlines()
    inside = {at for first, last in tuned.lines for at in range(first, last + 1)}
    assert {at for at, line in enumerate(lines, 1) if re.search("__attribute__|__asm__|__builtin", line)} <= inside
    assert len(inside) < len(lines) / 2
    assert (tuned.steps > 1000, tuned.different) == (True, 0)

    generate("net", "portable")
    proof = prove("net")
    assert (proof.passed, proof.tuned) == (True, None)


def test_a_proved_branch_that_differs_from_the_tuned_one_fails():
    source = import_onnx(plain_policy(), name="net", out="net").folder / "net.c"
    replace_in(source, r"(?s)(#ifdef DENSE_TUNED\n.*?#else\n.*?\] \+= )", r"\g<1>1.0001f * ")
    proof = prove("net")
    assert (proof.passed, proof.alarms) == (False, ())
    assert proof.tuned.different


@pytest.mark.parametrize("directives", ["#ifdef __arm__", "#ifndef __arm__\n(void)0;\n#else"])
def test_an_edit_where_the_analyser_does_not_look_fails(motor, directives):
    line = seeded(motor, last=f"{directives} {MARK}\nif {RARE} {{ cmd[0] = 99.0f; }}\n#endif")
    assert [(at.line, "was edited" in at.meaning) for at in prove(motor).alarms] == [(line, True)]


def test_the_command_gives_the_verdict_and_the_line(motor):
    result = auvdock("prove", motor, "--json")
    assert (result.returncode, json.loads(result.stdout)["passed"]) == (0, True)
    line = seeded(motor, first=f"volatile float beyond = obs[{RARE} ? 2 : 1]; {MARK}")
    result = auvdock("prove", motor)
    assert result.returncode == 1
    assert f"dc_motor_pid.c:{line}, in dc_motor_pid_step: an access may be out of bounds" in result.stderr


def test_released_c_is_sent_to_generate(tmp_path):
    folder = shutil.copytree(ROOT / "tests/format1/dc_motor_pid", tmp_path / "old")
    assert "`auvdock generate`" in auvdock("prove", folder).stderr
    assert prove(generate(folder)).passed


def test_a_missing_or_broken_analyser_is_no_verdict(motor, tmp_path):
    assert_refused(auvdock("prove", motor, PATH=str(tmp_path)), "apt-get install", "frama-c-base")
    silent = tmp_path / "frama-c"
    silent.write_text("#!/bin/sh\n")
    silent.chmod(0o755)
    assert_refused(auvdock("prove", motor, PATH=f"{tmp_path}:/usr/bin:/bin"), "frama-c did not finish")
