"""The cache stays within its limit, and loses neither what is in use nor what is not ours."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from auvdock import BadInput
from auvdock.core.cache import cache_entry

# Makes sure of an entry of 0.1 MB for each argument, waits for its input to end, and then needs them all still.
COMMAND = """
import sys
from auvdock.core.cache import cache_entry
paths = [cache_entry("builds", name) / name for name in sys.argv[1:]]
for path in paths:
    path.exists() or path.write_bytes(bytes(100_000))
print(flush=True)
sys.stdin.read()
assert all(path.exists() for path in paths)
"""


@pytest.fixture(autouse=True)
def _room_for_four(monkeypatch):
    monkeypatch.setenv("AUVDOCK_CACHE", "cache")
    monkeypatch.setenv("AUVDOCK_CACHE_MB", "0.45")


def start(names):
    return subprocess.Popen([sys.executable, "-c", COMMAND, *names], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def running(names):
    process = start(names)
    process.stdout.readline()
    return process


def finish(process):
    process.communicate(timeout=60)
    assert process.returncode == 0


def kept():
    return "".join(sorted(path.name for path in Path("cache").glob("builds/*/?")))


def test_the_least_recently_used_go_first():
    for names in ("a", "b", "cd", "a"):
        finish(start(names))
        if names == "cd":
            assert kept() == "abcd"
    finish(start("ef"))
    assert kept() == "aef"


def test_what_a_running_command_uses_stays_until_it_is_killed():
    first = running("ab")
    finish(start("cdefg"))
    assert kept().startswith("ab") and len(kept()) == 3
    first.kill()
    first.communicate()
    finish(start("hij"))
    assert kept() == "hij"
    assert sorted(os.listdir("cache/auvdock-usage")) == ["lock", "total"]


def test_many_commands_share_a_cache_with_no_room(monkeypatch):
    monkeypatch.setenv("AUVDOCK_CACHE_MB", "0")
    processes = [start("abcdefgh"[at : at + 3]) for at in range(6)]
    for process in processes:
        finish(process)
    assert kept() == ""


def test_what_earlier_versions_left_goes_and_a_users_own_files_stay():
    old = Path("cache/checkpoints", "0" * 32 + ".npz"), Path("cache/templates", f"__jinja2_{'0' * 40}.cache")
    own = Path("cache/builds/firmware.bin"), Path("cache/logs", "0" * 32)
    for path in (*old, *own):
        path.parent.mkdir(parents=True)
        path.write_bytes(bytes(500_000))
    finish(start("a"))
    assert (kept(), [path.exists() for path in (*old, *own)]) == ("a", [False, False, True, True])


@pytest.mark.parametrize("limit", ["1GB", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(limit, monkeypatch):
    monkeypatch.setenv("AUVDOCK_CACHE_MB", limit)
    with pytest.raises(BadInput, match="AUVDOCK_CACHE_MB must be a number of megabytes"):
        cache_entry("builds", "a")
