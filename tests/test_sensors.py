"""Each sensor setting does to the readings what it says, and nothing to the truth."""

import numpy as np
import pytest
from scipy import stats

from auvdock import BadInput, Fault, Scenario, evaluate, load_project
from auvdock.bundle import save
from auvdock.simulation.loop import Simulator
from cart import cart, controller, damped

SIMULATOR = Simulator(cart(timeout=3))
PERIODS = np.arange(30)
POSITION = -3.5 + 0.1 * PERIODS + 0.001 * PERIODS**2
TRUTH = np.column_stack([POSITION, 1 + 0.02 * PERIODS])


class Pushing:
    def reset(self, cmd):
        pass

    def step(self, obs, runs):
        return np.full((len(obs), 1), 0.2), np.zeros(len(obs), int)


def readings(runs=1, **settings):
    """By run, period and observation, up to the goal."""
    scenario = Scenario(start={"position": -3.5, "speed": 1}, **settings)
    history = SIMULATOR.fly(Pushing(), scenario, range(runs), record=True).history
    np.testing.assert_allclose(history.truth[:25].transpose(1, 0, 2), [TRUTH[:25]] * runs, atol=1e-9)
    return history.obs[:25].transpose(1, 0, 2)


def struck(kind, **fault):
    return {"faults": {"it": Fault(kind=kind, **{"observations": "position"} | fault)}}


def during(first, last, value):
    return np.where((first <= PERIODS) & (last >= PERIODS), value, POSITION)


@pytest.mark.parametrize(
    ("settings", "position"),
    [
        ({"bias": {"position": 0.5}}, POSITION + 0.5),
        ({"latency": {"position": 0.3}}, POSITION[np.maximum(PERIODS - 3, 0)]),
        ({"latency": {"position": 0.01}}, POSITION[np.maximum(PERIODS - 1, 0)]),
        ({"rate": {"position": 2}}, POSITION[PERIODS // 5 * 5]),
        ({"rate": {"position": 4}}, POSITION[PERIODS // 5 * 5 + 3 * (PERIODS % 5 >= 3)]),
        ({"rate": {"position": 50}}, POSITION),
        ({"rate": {"position": 2}, "between": {"position": "nan"}}, np.where(PERIODS % 5, np.nan, POSITION)),
        ({"rate": {"position": 2}, "latency": {"position": 0.2}}, POSITION[np.maximum(PERIODS // 5 * 5 - 2, 0)]),
        (struck("outlier", at=1, size=7), during(10, 10, POSITION + 7)),
        (struck("outlier", at=0.8, size=7) | {"rate": {"position": 2}}, during(10, 10, POSITION + 7)[PERIODS // 5 * 5]),
        (struck("zero", at=0), during(0, 0, 0)),
        (
            struck("zero", at=0.2) | {"rate": {"position": 2}, "between": {"position": "nan"}},
            np.where(PERIODS == 2, 0, np.where(PERIODS % 5, np.nan, POSITION)),
        ),
        (struck("dropout", at=0.5, lasts=0.4), during(5, 8, np.nan)),
        (struck("freeze", at=0.5, lasts=1), during(5, 14, POSITION[4])),
        (struck("freeze", at=0, lasts=1), during(0, 9, POSITION[0])),
    ],
)
def test_a_setting_changes_only_its_own_reading(settings, position):
    np.testing.assert_allclose(readings(**settings)[0], np.column_stack([position, TRUTH[:, 1]])[:25], atol=1e-6)


def test_a_frozen_feed_repeats_its_noise_too():
    seen = readings(noise={"position": 0.1, "speed": 0.1}, **struck("freeze", observations=(), at=1, lasts=9))[0]
    assert (seen[10:] == seen[9]).all() and (seen[9] != seen[8]).all()


def test_what_is_drawn_is_as_common_and_as_large_as_asked():
    errors = readings(800, bias={"speed": (-1, 3)}, **struck("outlier", chance=0.1, size=(2, 6))) - TRUTH[:25]
    assert np.ptp(errors[..., 1], axis=1).max() < 1e-6
    assert stats.kstest(errors[:, 0, 1], stats.uniform(-1, 4).cdf).pvalue > 0.001
    wild = errors[..., 0][errors[..., 0] > 1]
    assert len(wild) == pytest.approx(0.1 * 800 * 25, rel=0.08)
    assert stats.kstest(wild, stats.uniform(2, 4).cdf).pvalue > 0.001

    lost = np.isnan(readings(800, **struck("dropout", at=(0, 1), lasts=(0, 0.5)))[..., 0])
    assert (set(lost.argmax(axis=1)), set(lost.sum(axis=1))) == (set(range(1, 11)), set(range(1, 6)))


def test_a_fault_leaves_the_noise_of_each_seed_as_it_was():
    plain, faulty = (readings(5, noise={"position": 0.1}, **more) for more in ({}, struck("zero", at=2)))
    assert np.unique(np.nonzero(plain != faulty)[1]).tolist() == [20]


def test_a_biased_sensor_does_not_move_the_goal():
    biased = Scenario(start={"position": (-3, -2)}, bias={"position": 1})
    assert evaluate(save(controller(damped, cart({"biased": biased})), "biased"), runs=50).docked.count == 0


@pytest.mark.parametrize(
    ("settings", "by_chance"),
    [
        ({"bias": {"speed": 1}, "rate": {"speed": 1}, "latency": {"speed": 1}} | struck("zero", at=1), False),
        ({"bias": {"speed": (0, 1)}}, True),
        (struck("zero", chance=0.1), True),
        (struck("zero", at=(1, 2)), True),
        (struck("freeze", at=1, lasts=(1, 2)), True),
        (struck("outlier", at=1, size=(1, 2)), True),
    ],
)
def test_a_scenario_knows_whether_its_runs_differ(settings, by_chance):
    seen = readings(20, **settings)
    assert Scenario(**settings).by_chance == by_chance == (seen != seen[0]).any()


def project(tmp_path, lines):
    (tmp_path / "sensors.toml").write_text(f"[scenarios.rough]\n{lines}")
    return load_project(tmp_path / "sensors.toml").problem.task.scenarios["rough"]


def test_a_project_file_gives_them(tmp_path):
    rough = project(tmp_path, 'rate = { x_r = 1 }\nfaults.a = { kind = "freeze", observations = "z_r", chance = 0.01 }')
    assert (rough.rate, rough.faults) == ({"x_r": 1}, {"a": Fault(kind="freeze", observations=["z_r"], chance=0.01)})
    assert rough.noise["x_r"] == 0.03


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bias = { xr = 1 }", "x_r"),
        ("rate = { x_r = 0 }", "rate.x_r"),
        ('between = { x_r = "nan" }', "no `rate`"),
        ("latency = { x_r = 400 }", "more than 50 periods"),
        ('faults.a = { kind = "zero" }', "needs `at`"),
        ('faults.a = { kind = "zero", at = -1 }', "negative"),
        ('faults.a = { kind = "zero", at = 5000 }', "after the time-out"),
        ('faults.a = { kind = "outlier", at = 1 }', "needs a `size`"),
        ('faults.a = { kind = "zero", at = 1, observations = ["depth"] }', "depth"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, cause):
    with pytest.raises(BadInput, match=cause):
        project(tmp_path, line)
