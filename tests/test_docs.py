"""Every sh and python block of the manual runs, page by page, and every link leads somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# One process takes a page's blocks in order, since a Python block may use the names of earlier ones.
READER = """
import json as _json, subprocess as _subprocess, sys as _sys
for _language, _code in _json.loads(_sys.argv.pop()):
    print(_code)
    exec(_code) if _language == "python" else _subprocess.run(["bash", "-e", "-c", _code], check=True)
"""


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page):
    for folder in ("generated", "examples"):
        shutil.copytree(ROOT / folder, folder)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-u", "-c", READER, json.dumps(blocks(page))]
    result = subprocess.run(command, stdout=PIPE, stderr=STDOUT, text=True, env=environment)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
