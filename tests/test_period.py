"""Evaluation, training and the two optimisers fly one period, and it is the one that is worked out here in NumPy."""

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import ndtri

from auvdock import Actuator, Fault, Goal, Parameter, Plant, Scenario, Schedule, Signal, Task, minimum_time
from auvdock.design.parametric.residuals import Residuals
from auvdock.simulation import draws
from auvdock.simulation.loop import Simulator
from auvdock.simulation.period import Period
from auvdock.simulation.reduced import observable_states, reduced_period

PERIOD, PERIODS, LIMIT, SLEW, LAG = 0.2, 15, 2.0, 4.0, 0.3
SLOW = Scenario(offset={"spring": 0.5}, delay=2, lag={"force": LAG})
FAULTY = SLOW.but(
    start={"x": (-0.5, 0.5)},
    noise={"x": 0.1, "v": 0.05},
    bias={"x": (-1, 1)},
    rate={"x": 2},
    latency={"v": 0.4},
    dropout=0.1,
    faults={"wild": Fault(kind="outlier", chance=0.2, size=(3, 5)), "stuck": Fault(kind="freeze", at=(1, 2), lasts=1)},
)
STATES = [Signal(name=name, low=-30, high=30) for name in ("x", "v", "odometer")]
SPRING = Task.define(
    "spring",
    Plant.define(
        STATES,
        [Actuator(name="force", low=-LIMIT, high=LIMIT, slew=SLEW)],
        lambda x, u, p: [x["v"], u["force"] - p["spring"] * x["x"], ca.fabs(x["v"])],
        [Parameter(name="spring", value=1)],
    ),
    period=PERIOD,
    timeout=PERIOD * PERIODS,
    observations=STATES[:2],
    observe=lambda x, p, t: [x["x"], x["v"]],
    goal=Goal(spans={"x": (20, 21)}),
    scenarios={"slow": SLOW},
)
TIMES = PERIOD * np.arange(PERIODS)
WANTED = 5 * np.sin(2 * TIMES)  # beyond both the limits and the slew


def exactly(times, commands, lag):
    """Position and velocity at each of `times`, by SciPy's adaptive integrator."""
    path = [np.zeros(3)]
    for span, cmd in zip(np.diff(times), commands, strict=True):

        def rates(_, y, cmd=cmd):
            return [y[1], y[2] - 1.5 * y[0], (cmd - y[2]) / lag]

        path.append(solve_ivp(rates, (0, span), path[-1], rtol=1e-9, atol=1e-11).y[:, -1])
    return np.array(path)[:, :2]


@pytest.fixture(scope="module")
def expected():
    sent = [0.0]
    for wanted in WANTED:
        sent.append(np.clip(np.clip(wanted, sent[-1] - SLEW * PERIOD, sent[-1] + SLEW * PERIOD), -LIMIT, LIMIT))
    return exactly(PERIOD * np.arange(PERIODS + 1), [0, 0, *sent[1:-2]], LAG)


class Scripted:
    def reset(self, cmd):
        self.commands = iter(WANTED)

    def step(self, obs, runs):
        return np.full((len(obs), 1), next(self.commands)), np.zeros(len(obs), int)


def composed(period, scenario, seeds):
    """The readings, by period, run and entry, from the one expression that the learners differentiate."""
    cmd = ca.SX.sym("cmd")
    first, step = (
        ca.Function("f", [period.state, period.conditions, period.noise, cmd], [end.state, end.readings, end.missing])
        for end in (period.first(), period.step(cmd))
    )
    (state, conditions), noise, seen = period.start(scenario, seeds), np.empty((period.noise.numel(), len(seeds))), []
    for number, wanted in enumerate([0, *WANTED]):
        period.sensors.draw_noise(seeds, number, noise)
        state, readings, missing = (step if number else first)(state, conditions, noise, wanted)
        seen.append(np.where(missing.full(), np.nan, readings.full()).T)
    return np.array(seen)


def test_evaluation_flies_it(expected):
    flights = Simulator(SPRING).fly(Scripted(), SLOW, range(1), record=True)
    assert np.vstack([flights.history.obs[:, 0], flights.final]) == pytest.approx(expected, abs=1e-4)


def test_training_flies_it_in_fewer_substeps(expected):
    period = reduced_period(SPRING, [SLOW])
    assert (period.substeps, observable_states(SPRING)) == (1, [0, 1])
    assert composed(period, SLOW, np.arange(1))[:, 0] == pytest.approx(expected, abs=0.02)


def test_the_parametric_designer_flies_it(expected):
    curves, misses = (lambda p, t: [p["size"] * ca.sin(2 * t)]), (lambda p, x, obs: [obs["x"], obs["v"]])
    values, _ = Residuals(SPRING, Schedule(curves, {"size": (0, 9)}, 3.0, [0], misses, "slow"))(np.array([5.0]))
    assert values[:2] == pytest.approx(expected[-1], abs=1e-4)


def test_the_minimum_time_has_the_same_actuator():
    fastest = minimum_time(SPRING.but(goal=Goal(spans={"x": (1, 1.1)})), "slow")
    assert np.array(fastest.obs) == pytest.approx(exactly(fastest.times, np.ravel(fastest.cmd), LAG), abs=1e-4)
    assert np.abs(np.diff(fastest.cmd, axis=0)).max() == pytest.approx(SLEW * fastest.times[1], rel=1e-3)


@pytest.mark.parametrize("scenario", [FAULTY, SLOW, Scenario(noise={"v": 1}, delay=1)])
def test_a_mixture_gives_each_run_the_readings_that_evaluation_gives_it(scenario):
    seeds, other = np.arange(40, 48), Scenario(delay=3, faults={"wild": Fault(kind="zero", chance=0.5)})
    flown = Simulator(SPRING).fly(Scripted(), scenario, seeds, record=True).history.obs
    shared = composed(Period(SPRING, [other, FAULTY, scenario]), scenario, seeds)
    np.testing.assert_allclose(shared[:-1], flown, atol=1e-6)


def test_what_no_scenario_has_costs_nothing():
    period = Period(SPRING, [Scenario()])
    assert (period.state_names, period.noise.numel()) == (["x", "t", "sent"], 0)


def test_the_normal_numbers_are_the_quantiles_of_the_uniform_ones():
    seeds = np.arange(100_000)
    normal = draws.normal(seeds, np.array([7]), 2, np.empty((1, len(seeds))))
    np.testing.assert_allclose(normal, ndtri(draws.uniform(seeds, 9, [(0, 1)])), rtol=2e-9)
