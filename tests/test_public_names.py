"""The manual needs only the top level, and what the manual of 0.1.0 imported is still there."""

import pkgutil
import re

import pytest

import auvdock
from support import ROOT

RELEASED_AT_THE_TOP = """
    Actuator BadInput Budget Bundle CheckFailed Goal Limit Loop Parameter PidLoops Plant Problem Project Scenario Signal
    Task cost evaluate generate import_onnx import_sb3 import_torch init load load_project minimum_time replay reproduce
    run train train_seeds verify Schedule
"""
RELEASED_INSIDE = {
    "bundle:save": "save",
    "core.grid:Axis": "Axis",
    "core.grid:Grid": "Grid",
    "core.grid:Move": "Move",
    "core.grid:TablePlan": "TablePlan",
    "core.grid:Tables": "Tables",
    "design.cells:Settings": "CellSettings",
    "design.cells:tabulate": "tabulate",
    "environments:discrete_commands": "discrete_commands",
    "networks.export:perceptron_model": "perceptron_model",
    "targets.emulated:EmulatedPilot": "EmulatedPilot",
}


def test_the_released_names_are_still_public():
    assert set(RELEASED_AT_THE_TOP.split()) <= set(auvdock.__all__)


@pytest.mark.parametrize(("path", "name"), RELEASED_INSIDE.items())
def test_a_released_import_path_leads_to_the_public_name(path, name):
    assert pkgutil.resolve_name(f"auvdock.{path}") is getattr(auvdock, name)


@pytest.mark.parametrize("module", ["problems.docking.schedule", "problems.docking.tables"])
def test_the_released_worked_examples_are_where_they_were(module):
    assert pkgutil.resolve_name(f"auvdock.{module}").__doc__


def test_the_manual_imports_only_public_names():
    """`import auvdock.environments` is the exception: importing a module is how Gymnasium learns of environments."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").glob("*.py")]
    text = "\n".join(page.read_text() for page in pages)
    assert re.findall(r"^(?:from auvdock\.|import auvdock\.(?!environments$)).*", text, re.MULTILINE) == []
    imported = re.findall(r"\w+", " ".join(re.findall(r"^from auvdock import (.*)", text, re.MULTILINE)))
    called = re.findall(r"\bauvdock\.(\w+)\(", text)
    assert imported and called and {*imported, *called} - set(auvdock.__all__) == set()
