import os
import re
import shutil

import pytest

from auvdock.codegen.controller import TARGETS
from auvdock.targets.emulated import missing_tools
from support import ROS

# Beyond Python and gcc, some tests need the Arm tools, other compilers, checkers or a browser. CI skips nothing.
TOOLS = ("clang", "g++", "cmake", "cppcheck", "chromium")
NEED_TOOLS = re.compile(
    r"test_(cost|cost_flash|elementary|emulated|firmware_builds|perceptron|poses|running|tools)\.py"
    r"|on_the_target"
    r"|test_the_examples_run\[(cost|firmware|verification)\.md"
)


def pytest_collection_modifyitems(items):
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    missing += [f"the tools for {target}" for target in TARGETS if target != "host" and missing_tools(target)]
    for item in items if not os.environ.get("CI") else ():
        if missing and NEED_TOOLS.search(item.nodeid):
            item.add_marker(pytest.mark.skip(reason=f"missing: {', '.join(missing)}"))
        if "test_ros.py" in item.nodeid and not (shutil.which("cmake") and (ROS / "installed").exists()):
            item.add_marker(pytest.mark.skip(reason="missing: cmake or ROS 2, which `.ci/install --all` installs"))


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
