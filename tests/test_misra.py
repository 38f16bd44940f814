"""The deviations in the manual are exactly what cppcheck's MISRA addon finds in the portable C."""

import runpy

import pytest

from every_stage import SMALL, small_bundle
from support import ROOT

pytestmark = pytest.mark.needs("cppcheck")
CHECKER = runpy.run_path(ROOT / "benchmarks/misra.py")


def test_every_finding_is_listed_and_every_deviation_is_found():
    sources = [next(small_bundle(make, "portable").folder.glob("*.c")) for make in SMALL]
    found = {source.name: set(CHECKER["findings"](source)) for source in sources}
    assert set().union(*found.values()) == CHECKER["DEVIATIONS"], found
