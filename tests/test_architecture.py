"""Imports run one way, and a command loads only what it needs."""

import ast
import subprocess
import sys

import pytest

import auvdock
from support import ROOT, copy_of

PACKAGE = ROOT / "pipeline/auvdock"
LAYERS = [
    {"core"},
    {"networks"},
    {"codegen"},
    {"targets", "logs"},
    {"simulation"},
    {"navigation"},
    {"supervision"},
    {"design"},
    {"problems"},
    {"bundle"},
    {"project"},
    {"assess", "environments"},
    {"sizing"},
    {"report"},
    {"workflows", "fitting"},
    {"export"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if prefix == "auvdock." and all(alias.name in auvdock.__all__ for alias in node.names):
                continue  # public names are imported on demand
            modules = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (module[1] for module in modules if module[0] == "auvdock" and len(module) > 1)


def test_imports_run_one_way():
    edges = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), other)
        for path in PACKAGE.rglob("*.py")
        for other in imported_parts(path)
    }
    assert ("design", "simulation") in edges
    assert [(part, other) for part, other in edges if part != other and HEIGHT[other] >= HEIGHT[part]] == []


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "numpy casadi"), ("generate", "torch scipy matplotlib onnxruntime"), ("verify", "torch matplotlib")],
)
def test_a_command_loads_only_what_it_needs(command, unwanted, tmp_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "auvdock", command, copy_of("auv/ddpg", tmp_path)]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint(unwanted.split())


def test_every_public_name_exists():
    assert all(callable(getattr(auvdock, name)) for name in auvdock.__all__)
