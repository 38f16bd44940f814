"""A user's own plant, with the names and constants that break code generators."""

import math
import re
import subprocess
from pathlib import Path

import casadi as ca
import cffi
import numpy as np
import pytest

from auvdock import Actuator, Goal, Parameter, Plant, Scenario, Signal, Task, bundle, import_onnx
from auvdock.codegen.plant import plant_files
from auvdock.codegen.render import comment, identifiers
from auvdock.core.controller import Controller
from auvdock.core.files import write_together
from auvdock.core.formula import Formula
from auvdock.simulation.batched import Batched
from graphs import Graph, c_answers, normal_rows, onnxruntime_answers
from support import STRICT

NAMES = ["in", "2x", "θ", "a*/b", "a-b", "a_b"]
TEXT = '*/ int broken = ; /* ??/\n#error "text became code" \\'


def awkward_task():
    states = [Signal(name=name, unit=TEXT, meaning=TEXT, low=-9, high=9) for name in NAMES]
    force = Actuator(name="float", unit=TEXT, meaning=TEXT, low=-9, high=9)

    def rates(x, u, p):
        push = ca.fmax(ca.fmin(u["float"], math.inf), -math.inf) * (x["in"] < math.inf)
        return [p["N"] * push - rank * x[name] for rank, name in enumerate(NAMES, start=1)]

    plant = Plant.define(states, [force], rates, [Parameter(name="N", value=0.5, unit=TEXT, meaning=TEXT)])
    goal, scenarios = Goal(spans={"a*/b": (8, 9)}), {TEXT: Scenario(start={"θ": (-1, 1)})}
    return Task.define("odd", plant, goal=goal, period=0.1, timeout=1, scenarios=scenarios)


def test_the_plant_compiles_and_keeps_each_name_apart(tmp_path):
    write_together(tmp_path, plant_files(awkward_task()))
    subprocess.run(["cc", *STRICT, "-shared", "-fPIC", "odd_plant.c", "-o", "plant.so", "-lm"], check=True)
    ffi = cffi.FFI()
    ffi.cdef("void odd_plant_rates(const double *, const double *, const double *, double *);")
    rates = ffi.new("double[6]")
    ffi.dlopen(str(tmp_path / "plant.so")).odd_plant_rates([1, 2, 3, 4, 5, 6], [4], [0.5], rates)
    assert list(rates) == [2 - rank**2 for rank in range(1, 7)]


def test_a_controller_for_it_compiles_and_keeps_each_name_apart():
    g = Graph()
    path, rows = g.save(g.layer(g.input("obs", [1, 6]), 6, 1)), normal_rows(6)
    imported = import_onnx(path, "policy", "bundle", project=awkward_task())
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "bundle/policy.c"], check=True)
    defined = dict(re.findall(r"#define (POLICY_OBS_\w+) +(\d)", imported.sources()["policy.h"]))
    assert list(defined.values()) == list("012345")
    np.testing.assert_allclose(c_answers(imported, rows), onnxruntime_answers(path, rows), atol=1e-5)


def answers_of(formula, obs):
    """The command and the status of the C of a controller that is just this formula."""
    interface = {"observations": [Signal(name="x")], "commands": [Actuator(name="y")]}
    pilot = bundle.save(Controller(name="law", kind="pid", stages={"law": formula}, **interface), "bundle").pilot()
    pilot.reset(np.zeros((len(obs), 1)))
    cmd, status = pilot.step(np.array(obs)[:, None])
    return cmd[:, 0], status.tolist()


def test_terms_may_have_names_that_c_has_taken():
    x = ca.SX.sym("x")
    terms = {name: ca.sin(rank * x) for rank, name in enumerate(["short", "obs", "cmd", "math_sin", "swell"], start=1)}
    cmd, _ = answers_of(Formula.trace({"obs": x}, {"cmd": sum(terms.values())}, terms), [0.3])
    assert cmd == pytest.approx([sum(math.sin(0.3 * rank) for rank in range(1, 6))])
    assert "const float swell = " in Path("bundle/law.c").read_text()


def test_a_nan_in_the_branch_not_taken_is_harmless():
    x, obs, expected = ca.SX.sym("x"), [-4.0, 0.0, 9.0], [2, 0, 4]
    root = ca.sqrt(x)  # used twice, so it is computed before the choice
    formula = Formula.trace({"obs": x}, {"cmd": ca.if_else(x > 0, root + 3 / root, ca.sqrt(-x))})
    cmd, status = answers_of(formula, obs)
    assert (cmd, status) == (pytest.approx(expected), [0, 0, 0])
    assert formula.evaluate({"obs": np.array(obs)[:, None]})["cmd"][:, 0] == pytest.approx(expected)
    assert Batched(formula)(np.array([obs]))[0][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "legible"),
    [
        ("m/s²", "m/s^2"),
        ("kg·m⁻³", "kg*m^-3"),
        ("°/s, ±15°, °C", "deg/s, +/-15 deg, degC"),
        ("μs or µs or μrad", "us or us or urad"),
        ("μ, θ_r, Δψ, λ, ϕ", "mu, theta_r, Deltapsi, lambda, phi"),
        ("ẋ, θ̇ ≤ x₁", "x_dot, theta_dot <= x1"),
        ("Höhe – глубина", "Hohe - glubina"),
        ("·/ ／· ⁇/ ＼", "* / / * ? ?/  "),  # noqa: RUF001
    ],
)
def test_text_in_comments_is_legible_and_inert(text, legible):
    assert comment(text) == legible


def test_identifiers_are_those_of_released_headers():
    assert identifiers(["θ_r", "v²", "λ", "ẋ", "°"]) == ["THETA_R", "VTWO", "LAMDA", "ABOVE", "SIGN"]
