"""What all commands share: errors, interruption and the version."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from auvdock import BadInput, load, train
from support import GENERATED, assert_refused, auvdock


def test_the_version():
    assert auvdock("--version").stdout == f"auvdock {version('auvdock')}\n"


@pytest.mark.parametrize(
    ("path", "cause"),
    [("auv", "such as .*auv/apg"), ("auv/pid/bundle.json", "the folder that holds"), ("uav", "no such folder")],
)
def test_a_path_near_a_bundle_is_told_what_a_bundle_is(path, cause):
    with pytest.raises(BadInput, match=cause):
        load(GENERATED / path)


@pytest.mark.parametrize(("arguments", "status", "words"), [("cost --help", 0, "BUNDLE"), ("cost", 2, "Missing")])
def test_help_and_a_missing_argument_are_no_crash(arguments, status, words):
    result = auvdock(*arguments.split())
    assert result.returncode == status and words in result.stdout + result.stderr


def test_a_folder_that_cannot_be_written_is_refused_before_training(monkeypatch):
    Path("gone").symlink_to("unmounted")
    monkeypatch.setattr("auvdock.workflows.training.design_for", lambda *_: pytest.fail("it trained"))
    with pytest.raises(BadInput, match="gone is not a folder"):
        train("pid", "gone/bundle", "dc_motor")


def test_an_error_of_the_system_names_the_path():
    Path("logs").write_text("")
    assert_refused(auvdock("evaluate", GENERATED / "auv/pid", "--logs", "logs"), "error: logs: File exists")


@pytest.mark.parametrize(
    "masks", ["share_out(mask, range(2))", "(at[1] for at in in_own_processes(deque([(0, mask)]), 1))"]
)
def test_workers_leave_ctrl_c_to_their_parent(masks):
    """From a script with no `__main__` guard, which a worker must not run again."""
    Path("script.py").write_text(
        "import signal\n"
        "from collections import deque\n"
        "from auvdock.assess.workers import in_own_processes, share_out\n"
        "mask = lambda *_: signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, ())\n"
        f"print(set({masks}), mask())"
    )
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stdout == "{True} False\n"
