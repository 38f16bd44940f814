"""The closed loop and its disturbances, on a plant whose answers are known in closed form."""

import math

import casadi as ca
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import erf

from auvdock import Actuator, BadInput, Goal, Limit, Parameter, Plant, Scenario, Signal, Task
from auvdock.core.formula import Formula
from auvdock.problems import built_in
from auvdock.simulation.batched import Batched
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import outcome_names
from auvdock.simulation.pieces import Pieces

# A bead whose speed is its command times a gain, plus a drift. The goal is 2 cm wide, 1 m away.
BEAD = Task.define(
    "bead",
    Plant.define(
        [Signal(name="x", low=-1, high=3), Signal(name="clock", low=-1, high=9)],
        [Actuator(name="speed", low=-2, high=2)],
        lambda x, u, p: [p["gain"] * u["speed"] + p["drift"], 1],
        [Parameter(name="gain", value=1), Parameter(name="drift", value=0)],
    ),
    period=0.5,
    timeout=5,
    goal=Goal(spans={"x": (0.995, 1.015)}),
    soft=[Limit(name="lateness", observations=("clock",), most=3)],
    scenarios={"calm": Scenario()},
)


class Steady:
    def __init__(self, *cmd):
        self.cmd = cmd

    def reset(self, cmd):
        pass

    def step(self, obs, runs):
        return np.tile(self.cmd, (len(obs), 1)), np.zeros(len(obs))


def fly(speed, runs=1, **scenario):
    return Simulator(BEAD).fly(Steady(speed), Scenario(**scenario), range(runs), record=True)


@pytest.mark.parametrize(
    ("speed", "outcome", "time"),
    [
        (0.8, "soft", 1.25),  # between two control periods
        (0.25, "lateness too high at contact", 3.98),
        (-0.3, "x out of bounds", 3.34),
        (0.1, "timed out", 5),
        (math.nan, "diverged", 0.01),
    ],
)
def test_a_run_is_judged_at_every_integration_step(speed, outcome, time):
    flights = fly(speed)
    assert outcome_names(BEAD)[flights.outcome[0]] == outcome
    assert flights.time[0] == pytest.approx(time, abs=0.0101)
    assert flights.docked[0] == ("soft" in outcome or "contact" in outcome)


def test_travel_counts_from_the_hand_over():
    assert fly(0.8).travel[0] == pytest.approx(0.4)


def test_delay_and_lag():
    assert fly(0.8, delay=2).time[0] == pytest.approx(2.25)
    assert fly(0.1, lag={"speed": 2}).final[0, 0] == pytest.approx(0.1 * (5 - 2 * (1 - math.exp(-2.5))), rel=1e-5)


def test_parameters_and_starts_are_uniform_and_independent():
    flights = fly(0.01, 2000, scale={"gain": (0.5, 1.5)}, start={"x": (0, 0.5)})
    first = flights.history.state[0, :, 0]
    gains = (flights.final[:, 0] - first) / 0.05
    assert stats.kstest(gains, stats.uniform(0.5, 1).cdf).pvalue > 0.001
    assert stats.kstest(first, stats.uniform(0, 0.5).cdf).pvalue > 0.001
    assert abs(np.corrcoef(first, gains)[0, 1]) < 0.08
    assert fly(0, offset={"drift": 0.1}).final[0, 0] == pytest.approx(0.5)


def test_noise_is_white_and_gaussian_and_dropouts_are_as_common_as_asked():
    seen = fly(0, 1000, noise={"x": 0.1}, dropout=0.2).history.obs[:10, :, 0]
    assert np.isnan(seen).mean() == pytest.approx(0.2, abs=0.02)
    assert stats.kstest(seen[~np.isnan(seen)], stats.norm(0, 0.1).cdf).pvalue > 0.001
    assert abs(np.nanmean(seen[1:] * seen[:-1])) < 0.05 * 0.1**2


def test_a_run_depends_on_its_seed_alone():
    scenario = Scenario(scale={"gain": (0.1, 2)}, noise={"x": 0.1}, delay=1, lag={"speed": 0.3})
    together = Simulator(BEAD).fly(Steady(1), scenario, range(100), record=True)
    alone = Simulator(BEAD).fly(Steady(1), scenario, range(37, 38), record=True)
    assert together.final[37].tolist() == alone.final[0].tolist()
    assert together.history.obs[: len(alone.history.obs), 37].tolist() == alone.history.obs[:, 0].tolist()


def test_a_moving_dock_is_observed_relatively():
    task = built_in("auv", dock={"tow_speed": 0.5, "heave": 0.1, "heave_period": 8}).task
    obs = Simulator(task).fly(Steady(40, 0), "paper", range(1), record=True).history.obs[:, 0]
    t, swell = 0.2 * np.arange(len(obs)), math.tau / 8
    assert obs[:, 0] == pytest.approx(20 - (1.10513 - 0.5) * t, abs=1e-3)
    assert obs[:, 1] == pytest.approx(0.1 * np.sin(swell * t) - 1, abs=1e-5)
    assert obs[:, 4] == pytest.approx(-0.1 * swell * np.cos(swell * t), abs=1e-5)


def test_the_simulators_own_functions_match_numpy():
    x, values = ca.SX.sym("x"), np.random.default_rng(0).uniform(-25, 25, (1, 5001))
    (result,) = Batched(Formula.trace({"x": x}, {"y": [ca.sin(x), ca.cos(x), ca.tanh(x)]}))(values)
    assert np.abs(result - np.vstack([np.sin(values), np.cos(values), np.tanh(values)])).max() < 1e-14


def test_the_vectorised_inverse_functions_are_those_of_the_library():
    rng, v = np.random.default_rng(0), ca.SX.sym("v", 2)
    special = [0.0, -0.0, 1, -1, 1e-300, 1e300, np.inf, -np.inf, np.nan]
    pairs = np.hstack(
        [rng.normal(0, 3, (2, 4000)), rng.uniform(-1, 1, (2, 4000)), np.reshape(np.meshgrid(special, special), (2, -1))]
    )
    ours = [ca.atan2(v[0], v[1]), ca.atan(v[0]), ca.asin(v[0]), ca.acos(v[0]), ca.erf(v[0])]
    (result,) = Batched(Formula.trace({"v": v}, {"y": ours}))(pairs)
    with np.errstate(invalid="ignore"):
        expected = [np.arctan2(*pairs), *(f(pairs[0]) for f in (np.arctan, np.arcsin, np.arccos, erf))]
    np.testing.assert_allclose(result, expected, rtol=1e-14, atol=0)


_STEPS = [
    *(lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / (2 + ca.fabs(b))),
    *(lambda a, b: -a, lambda a, b: -1.5 * a, lambda a, b: a**2, ca.fmin, ca.atan2, lambda a, b: ca.sign(a)),
    *(lambda a, b: a < b, lambda a, b: ca.logic_not(a), ca.logic_and, ca.logic_or, lambda a, b: ca.if_else(a, b, -a)),
]


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(_STEPS), st.integers(1, 4), st.integers(1, 4)), min_size=15, max_size=30))
def test_any_formula_survives_storage_and_printing(steps):
    x = ca.SX.sym("x", 4)
    values = ca.vertsplit(x)
    for step, first, second in steps:
        values.append(step(values[-first], values[-second]))
    outputs = ca.vertcat(*values[4::5], values[-1])
    cases = np.random.default_rng(1).uniform(-1, 1, (4, 21))
    expected = np.array(ca.Function("f", [x], [outputs]).map(21)(cases))
    stored = Formula.model_validate_json(Formula.trace({"x": x}, {"y": outputs}).model_dump_json())
    assert pytest.approx(expected, rel=1e-12) == stored.evaluate({"x": cases.T})["y"].T
    assert Batched(stored)(cases)[0] == pytest.approx(expected, rel=1e-12)


def test_a_long_formula_keeps_its_values_and_conditions_from_piece_to_piece():
    rng, x = np.random.default_rng(0), ca.SX.sym("x", 4)
    values = ca.vertsplit(x)
    for _ in range(1200):
        first, second = (values[at] for at in rng.integers(len(values), size=2))
        value = _STEPS[rng.integers(len(_STEPS))](first, second)
        values += [value, ca.fmax(ca.fmin(value + values[-1] / 3, 2), -2)][-1 - value.is_op(ca.OP_LT) :]
    formula, cases = Formula.trace({"x": x}, {"y": [*values[::7], 2.5]}), rng.uniform(-1, 1, (4, 21))
    assert len(Pieces(formula).pieces) > 10
    assert Batched(formula)(cases)[0] == pytest.approx(formula.evaluate({"x": cases.T})["y"].T, abs=1e-9)


def test_an_operation_that_cannot_be_emitted_is_refused_by_name():
    with pytest.raises(BadInput, match="erfinv"):
        Plant.define([Signal(name="x")], [Actuator(name="u")], lambda x, u, p: [ca.erfinv(x["x"])])
