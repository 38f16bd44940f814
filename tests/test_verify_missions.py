"""Verification of a controller with sensors and ports, on C that is right and on C that is broken."""

import shutil

import pytest

from auvdock import load, save, verify
from shuttle import pilot_of
from support import copy_of, wrapped
from test_verify import edit, failed, wrong_inputs


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(pilot_of(), tmp_path_factory.mktemp("shuttle"))


@pytest.fixture
def bundle(saved):
    return load(shutil.copytree(saved.folder, "bundle"))


def test_right_c_passes_on_the_target_too_and_every_branch_is_reached(bundle):
    result = verify(bundle, "cortex-m4f")
    assert result.failures == [] and "same bits on cortex-m4f" in {check.name for check in result.checks}
    assert [(at.part, at.total - at.reached) for at in result.branches[:2]] == [("guard and monitor", 0), ("track", 0)]


@pytest.mark.parametrize(
    ("pattern", "replacement", "words"),
    [
        (r"GATE\] = 0.5f", "GATE] = 0.45f", "with status 64"),
        (r"state->monitor.ordered\[0\] = 1.0f;", "(void)state;", "after wave_off"),
        (r"return choice;", "return choice == 2 ? 1 : choice;", "the mode becomes 1 against 2"),
        (r"\+ 0.001f", "+ 0.00101f", "monitor.spread[position] becomes"),
        (r"values, state->monitor.spread,", "values, state->monitor.belief,", "the uncertainty of position"),
        (r"== 0x7f800000u\) \?", ">= 0x7f800000u) ?", "with status 1 and"),
    ],
)
def test_a_broken_filter_supervisor_or_port_is_found_and_named(bundle, pattern, replacement, words):
    result = verify(edit(bundle, pattern, replacement))
    assert "identical inputs" in failed(result)
    assert any(words in comparison.first_wrong for comparison in result.comparisons if comparison.wrong)


def test_a_fault_that_needs_a_long_silence_is_found(bundle):
    result = verify(wrapped(bundle, "if (state->monitor.spread[0] > 60.0f) cmd[0] = 2.0f"))
    assert wrong_inputs(result) == {"long outages"}


def test_memory_that_a_reset_leaves_as_it_was_is_found(bundle):
    result = verify(edit(bundle, r"clear_floats\(state->monitor.spread, \d\);", ""))
    assert "reset: monitor.spread[position] is 3.396151e+38, not 0" in result.failures


def test_a_wrong_index_of_a_port_is_found(bundle):
    result = verify(edit(bundle, r"MODE_ARRIVED  3", "MODE_ARRIVED 2", ".h"))
    assert result.failures == ["header: SHUTTLE_MODE_ARRIVED is 2, not 3"]


def test_a_state_of_another_size_cannot_be_verified(bundle):
    result = verify(edit(bundle, r"\} shuttle_state;", "float more; } shuttle_state;", ".h"))
    assert result.failures == ["builds and runs: its state has 7 words, and the saved controller's has 6"]


def test_the_self_test_sees_a_wrong_estimate(bundle):
    assert not load(edit(bundle, r"\+ 0.001f", "+ 0.0011f")).pilot().selftest()


def test_one_try_too_many_is_found_in_a_whole_mission():
    bundle = load(copy_of("auv_sea/pid", "."))
    result = verify(edit(bundle, r"\[TUNED_THRESHOLDS_TRIES\] <=", "[TUNED_THRESHOLDS_TRIES] <"))
    assert "counts of every size" in wrong_inputs(result)
