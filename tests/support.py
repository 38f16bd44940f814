"""What many tests need: the checked-in bundles, and the command line as a user runs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from optional_tools import blamed_in

ROOT = Path(__file__).parents[1]
GENERATED = ROOT / "generated"
EVERY_BUNDLE = sorted(f"{path.parts[-3]}/{path.parts[-2]}" for path in GENERATED.glob("*/*/bundle.json"))
CHECKED_IN = [name for name in EVERY_BUNDLE if not name.endswith("/mpc")]  # those are slow, and have tests of their own
DOCKING = [name for name in CHECKED_IN if name.split("/")[0] in ("auv", "auv3d")]  # which read their observations
MISSIONS = [name for name in CHECKED_IN if name.startswith("auv_sea/")]
BUILT_EVERY_WAY = [name for name in CHECKED_IN if name not in MISSIONS[1:]]  # missions share a filter, slow to compile
STRICT = "-std=c99 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Wundef -Wvla -Werror".split()  # noqa: SIM905


def copy_of(bundle, folder):
    """A checked-in bundle, such as "auv/ddpg", that a test may change."""
    return Path(shutil.copytree(GENERATED / bundle, Path(folder) / bundle.replace("/", "_")))


def wrapped(bundle, after):
    """The step, followed by the statements `after`. The self-test still calls the true one, and so passes."""
    name = bundle.controller.name
    source = bundle.sources()[f"{name}.c"].replace(f"{name}_step(", "true_step(")
    step = f"int {name}_step({name}_state *state, const float *obs, float *cmd)"
    body = f"int status = true_step(state, obs, cmd); {after}; return status;"
    (bundle.folder / f"{name}.c").write_text(f"{source}\n{step} {{ {body} }}\n")
    return bundle.folder


def auvdock(*arguments, **environment):
    __tracebackhide__ = True  # so that a skip is listed under its test
    command = [sys.executable, "-m", "auvdock", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode == 2 and (lacking := blamed_in(result.stderr)):
        pytest.skip(f"missing: {', '.join(lacking)}")
    return result


def assert_refused(result, *words):
    """Exit status 2, with one line that names the cause."""
    errors = [line for line in result.stderr.splitlines() if line.startswith("error:")]
    assert (result.returncode, len(errors)) == (2, 1), result.stderr
    assert "Traceback" not in result.stderr
    for word in words:
        assert word in errors[0]
