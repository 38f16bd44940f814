"""What the manual of 0.1.0 imported is still there."""

import pkgutil

import pytest

import auvdock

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


def test_the_released_settings_of_a_table_are_where_they_were():
    assert pkgutil.resolve_name("auvdock.design.cells:Settings")(cells=21, explore=1200).cells == 21


@pytest.mark.parametrize("module", ["problems.docking.schedule", "problems.docking.tables"])
def test_the_released_worked_examples_are_where_they_were(module):
    assert pkgutil.resolve_name(f"auvdock.{module}").__doc__
