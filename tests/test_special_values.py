"""Every back end against CasADi, for every operation, on NaN, infinities and signed zeros."""

import itertools

import casadi as ca
import numpy as np
import pytest

from auvdock import Actuator, Goal, Plant, Scenario, Signal, Task, evaluate, train
from auvdock.codegen.expressions import statements
from auvdock.codegen.plant import plant_files
from auvdock.codegen.render import _environment
from auvdock.core.formula import _SPELT_OTHERWISE, ARITY, Formula
from auvdock.simulation.batched import Batched
from auvdock.targets.toolchain import load
from support import STRICT

SIZES = [0, 0.5, 1, 2, 3, np.inf, np.nan]
CASES = np.array(list(itertools.product([*SIZES, *(-np.array(SIZES))], repeat=3)))
CONTROLLER = """#include <stdbool.h>
#include <stdint.h>
{% import "elementary.c.j2" as elementary %}{% import "formula.c.j2" as formula %}
{{ elementary.define(statements.functions) }}
void law(const float *x, float *y) { {{ formula.body(statements) }} }
"""


def operations(x):
    named = {op: (_SPELT_OTHERWISE.get(op) or getattr(ca, op))(*x[:count]) for op, count in ARITY.items()}
    return named | {
        "select": ca.atan2(named["select"], -1),  # a sign that shows in a value
        "select of numbers": ca.fabs(ca.if_else(x[0] < 0, x[1], x[2])),
        "infinity": ca.if_else(x[0] < np.inf, -np.inf, 1),
        "copysign": ca.copysign(x[0], ca.fmax(x[1], -4)),  # a NaN may have either sign
        "remainder": ca.remainder(x[0], x[1]),
        "square": x[0] ** 2,
        "reciprocal": 1 / x[0],
        "twice": 2 * x[0],
        "zero unless": ca.if_else(x[0], x[1], 0),
        "clip": ca.fmin(ca.fmax(x[0], 0), 1),
    }


X = ca.SX.sym("x", 3)
NAMED = operations(ca.vertsplit(X))
FORMULA = Formula.trace({"x": X}, {"y": list(NAMED.values())})


def simulator():
    return Batched(FORMULA)(CASES.T)[0].T


def reference():
    return FORMULA.evaluate({"x": CASES})["y"]


def plant():
    states = [Signal(name=f"x{at}", low=-1, high=1) for at in range(len(NAMED))]
    equations = Plant.define(
        states, [Actuator(name="u", low=-1, high=1)], lambda x, u, p: list(operations(list(x.values())).values())
    )
    declaration = "void own_plant_rates(double *, double *, double *, double *);"
    ffi, library = load(plant_files(task_of(equations)), declaration, [*STRICT, "-O2"])
    rates = ffi.new("double[]", len(NAMED))
    return np.array([library.own_plant_rates(list(case), [0], [0], rates) or list(rates) for case in CASES])


def controller():
    source = _environment().from_string(CONTROLLER).render(statements=statements(FORMULA))
    ffi, library = load({"law.c": source}, "void law(float *, float *);")
    y = ffi.new("float[]", len(NAMED))
    return np.array([library.law(list(case), y) or list(y) for case in CASES])


def task_of(equations):
    name = equations.states[0].name
    goal, anywhere = Goal(spans={name: (0.4, 0.6)}), Scenario(start={name: (-1, 1)})
    return Task.define("own", equations, period=0.1, timeout=8, goal=goal, scenarios={"any": anywhere})


@pytest.mark.parametrize("back_end", [simulator, reference, plant, controller])
def test_it_agrees_with_casadi(back_end):
    casadi = ca.Function("f", [X], [ca.vertcat(*NAMED.values())])(CASES.T).full().T
    ours = back_end()
    same = np.isclose(ours, casadi, rtol=1e-5, atol=0, equal_nan=True)
    # Of two zeros, fmin and fmax give the first in CasADi 3.8 on x86, as ours do. Other builds of it differ.
    first_wins = not np.signbit(float(ca.Function("tie", [X], [NAMED["fmax"]])([0.0, -0.0, 0.0])))
    unsettled = np.isin(list(NAMED), [] if first_wins else ["fmin", "fmax", "clip"])
    same &= (np.signbit(ours) == np.signbit(casadi)) | np.isnan(casadi) | unsettled
    assert {op: CASES[~right][0].tolist() for op, right in zip(NAMED, same.T, strict=True) if not right.all()} == {}


def test_the_simulators_sine_is_as_good_as_its_argument_however_large():
    angles = np.geomspace(1, 1e300, 4000)
    sines = Batched(Formula.trace({"x": X}, {"y": [ca.sin(X[0]), ca.cos(X[0])]}))(np.tile(angles, (3, 1)))[0]
    assert (abs(sines - [np.sin(angles), np.cos(angles)]) <= 1e-15 * angles).all()
    assert abs(sines).max() <= 1


def test_a_plant_that_relies_on_fmax_to_drop_a_nan_is_solved():
    tank = Plant.define(
        [Signal(name="head", low=-2, high=2)],
        [Actuator(name="inflow", low=-1, high=1)],
        lambda x, u, p: [u["inflow"] - ca.fmax(0, 0.3 * ca.sqrt(x["head"]))],
    )
    assert evaluate(train("cells", "tank", task_of(tank)), runs=200).soft.value == 1


def test_the_simulators_own_exp_is_libms():
    x, values = ca.SX.sym("x"), np.append(np.linspace(-760, 720, 20_001), [0, np.inf, -np.inf, np.nan])
    (found,) = Batched(Formula.trace({"x": x}, {"y": ca.exp(x)}))(values[None])
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found[0], np.exp(values), rtol=1e-15, atol=1e-323)
