"""Equations as CasADi's users write them, and the check of what is recorded from them."""

import re

import casadi as ca
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from auvdock import Actuator, BadInput, CheckFailed, Plant, Signal, evaluate, train, verify
from auvdock.core import instructions
from auvdock.core.formula import Formula
from cart import cart

DUTY, FORCE = [-2, -0.7, -0.2, 0.3, 2], [-1.5, -0.4, 0, 0, 2.5]
A, MX_A = ca.SX.sym("a"), ca.MX.sym("a")


def table(kind="linear", **options):
    return ca.interpolant("thrust", kind, [DUTY], FORCE, options)


def in_a_plant(law):
    return Plant.define([Signal(name="speed")], [Actuator(name="duty", low=-2, high=2)], lambda x, u, p: law(x)).rates


PLACES = {
    "rates": in_a_plant,
    "observe": lambda law: cart(observe=lambda x, p, t: law(x)),
    "hold": lambda law: cart(hold=law),
    "stop": lambda law: cart(stop=law),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("law", "advice"),
    [
        (lambda x: [1 if x["speed"] > 0 else 2], "ca.if_else"),
        (lambda x: [max(x["speed"], 0)], "ca.fmax"),
        (lambda x: [ca.MX(2) * x["speed"]], "mixes MX"),
        (lambda x: [ca.fmin(MX_A, x["speed"])], "mixes MX"),
        (lambda x: [MX_A], "mixes MX"),
        (lambda x: [x[0]], "by name"),
        (lambda x: x[:1], "by name"),
        (lambda x: [x["sped"]], "did you mean 'speed'"),
        (lambda x: None, "returns nothing"),
        (lambda x: {"nonsense": 1}, "unknown result 'nonsense'"),
        (lambda x: [table("bspline")(x["speed"])], "'thrust' is a spline"),
        (lambda x: [table(inline=True)(x["speed"])], "leave that option out"),
        (lambda x: [ca.interpolant("t", "linear", [range(600)], range(600))(x["speed"])], "600 points"),
        (
            lambda x: [ca.integrator("lag", "rk", {"x": A, "ode": -A}, 0, 1)(x0=x["speed"])["xf"]],
            "a state of the plant",
        ),
        (
            lambda x: [ca.rootfinder("root", "newton", ca.Function("g", [A], [A**3 - 2]))(x["speed"])],
            "'root' is a solver",
        ),
        (
            lambda x: ca.Function("f", [MX_A], [ca.solve(ca.DM.ones(2, 2) + MX_A * ca.DM.eye(2), ca.DM([1, 2]))])(
                x["speed"]
            ),
            "ca.SX.sym",
        ),
    ],
)
def test_what_has_no_formula_gets_its_cause_and_what_to_write(place, law, advice):
    with pytest.raises(BadInput, match=re.escape(advice)):
        PLACES[place](law)


def test_results_may_be_given_by_name_in_any_order():
    task = cart(observe=lambda x, p, t: {"speed": 2 * x["speed"], "position": x["position"]})
    assert task.observe.function([3, 4], 0, 0).elements() == [3, 8]


def test_a_function_that_is_kept_as_a_call_is_written_out():
    twice = ca.Function("both", [A], [ca.sin(A), table()(A)], {"never_inline": True})
    rates = in_a_plant(lambda x: [twice(x["speed"])[1] + twice(2 * x["speed"])[0]])
    assert float(rates.function(1.15, 0, [])) == pytest.approx(1.25 + np.sin(2.3))


@pytest.mark.parametrize(("shape", "outputs"), [((2,), 1), ((201,), 1), ((4, 3), 2), ((3, 2, 4), 1)])
def test_a_linear_table_interpolates_and_extrapolates(shape, outputs):
    rng = np.random.default_rng(3)
    axes, values = [np.sort(rng.uniform(-2, 2, count)) for count in shape], rng.normal(size=(outputs, *shape))
    x, lookup = ca.SX.sym("x", len(shape)), ca.interpolant("t", "linear", axes, values.ravel(order="F"))
    points = np.vstack([rng.uniform(-3, 3, (300, len(shape))), [axis[1] for axis in axes]])
    exact = RegularGridInterpolator(axes, np.moveaxis(values, 0, -1), bounds_error=False, fill_value=None)(points)
    assert Formula.trace({"x": x}, {"y": lookup(x)}).evaluate({"x": points})["y"] == pytest.approx(exact)


def test_a_plant_and_a_law_with_a_table_reach_verified_c():
    task = cart(hold=lambda obs: [table()(-obs["speed"])])
    thruster = Plant.define(
        task.plant.states,
        task.commands,
        lambda x, u, p: [x["speed"] + p["drift"], table()(u["force"])],
        task.plant.parameters,
        task.plant.step,
    )
    bundle = train("cells", "cart", task.but(plant=thruster))
    assert verify(bundle).passed
    assert evaluate(bundle, runs=200).soft.value >= 0.99


@pytest.mark.parametrize(("op", "wrong"), [("inv", ("add", 1.0)), ("inv", ("div", 1.000001))])
def test_a_broken_rewrite_is_caught_when_a_formula_is_traced(monkeypatch, op, wrong):
    law = {"y": ca.if_else(A < 0, 1 / A, A + A)}
    assert Formula.trace({"a": A}, law).function(-2) == -0.5
    monkeypatch.setitem(instructions._WITH_CONSTANT, op, wrong)
    with pytest.raises(CheckFailed, match=r"recorded wrongly: y\[0\]"):
        Formula.trace({"a": A}, law)
