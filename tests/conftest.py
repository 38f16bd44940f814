from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path: Path, monkeypatch):
    monkeypatch.chdir(tmp_path)
