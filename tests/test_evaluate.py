import json
import time
import tracemalloc

import numpy as np
import pytest
from joblib import effective_n_jobs, parallel_config
from scipy.stats import binomtest

from auvdock import BadInput, Scenario, evaluate, replay
from auvdock.assess import campaign, workers
from auvdock.assess.statistics import Share, Spread, histogram
from auvdock.bundle import save
from auvdock.simulation import draws
from cart import SCENARIOS, cart, coasting, controller, damped
from support import GENERATED, assert_refused, auvdock


@pytest.fixture(scope="module")
def coaster(tmp_path_factory):
    return save(controller(coasting), tmp_path_factory.mktemp("coaster"))


def test_a_coasting_cart_does_what_arithmetic_says(coaster):
    """It has 1.9 m to go in 10 s, and may arrive at 0.5 m/s."""
    speed = draws.starts(cart(), SCENARIOS["pushed"], np.arange(7, 3007))[0][1]
    docks, soft = speed >= 0.19, (speed >= 0.19) & (speed <= 0.5)
    result = evaluate(coaster, runs=3000, seed=7)

    assert (result.scenario, result.docked.count, result.soft.count) == ("pushed", docks.sum(), soft.sum())
    assert result.soft.value == pytest.approx(0.31, abs=0.03)
    assert not result.meets_requirement
    assert result.time.median == pytest.approx(np.median(1.9 / speed[docks]), abs=0.05)
    assert result.travel.most == 0
    assert (result.contact[0].unit, result.contact[0].limit) == ("m/s", 0.5)
    assert result.contact[0].spread.mean == pytest.approx(speed[docks].mean(), rel=1e-3)
    assert [(failure.cause, failure.count, list(failure.seeds)) for failure in result.failures] == [
        (cause, failed.sum(), (7 + np.flatnonzero(failed)[:10]).tolist())
        for cause, failed in (("speed too high at contact", speed > 0.5), ("timed out", ~docks))
    ]


def test_a_scenario_without_chance_is_one_run_set_against_the_minimum_time(coaster):
    result = evaluate(coaster, "still", runs=500)
    assert (result.runs, result.soft.count, result.soft.interval) == (1, 1, None)
    peak = np.sqrt(2 * 1.9 + (0.3**2 + 0.5**2) / 2)  # full ahead, then full astern
    fastest = (peak - 0.3) / 2 + (peak - 0.5) / 2
    assert result.minimum_time == pytest.approx(fastest, rel=0.005)
    assert result.above_minimum == pytest.approx(6.35 / fastest - 1, rel=0.01)


def test_a_sweep_finds_the_current_that_keeps_a_coasting_cart_from_the_goal(coaster):
    """At 0.3 m/s it can spare 0.11 m/s: three times the scenario's current, but not four."""
    current, noise, delay = evaluate(coaster, "still", runs=300, sweep=True).sweeps
    assert (current.stands.level, current.levels[-1].level) == (3, 4)
    assert str(current) == "drift -0.09 to 0 m/s"
    assert current.levels[-1].soft.value == pytest.approx(11 / 12, abs=0.05)
    assert str(noise).startswith("at least") and str(delay).startswith("at least")


def test_feedback_stands_only_so_much_noise_and_delay(tmp_path):
    stiff = save(controller(lambda position, speed: -6 * position - 6 * speed, cart(timeout=4.5)), tmp_path / "stiff")
    _, noise, delay = evaluate(stiff, runs=100, sweep=True).sweeps
    for sweep in (noise, delay):
        assert [level.soft.value >= 0.99 for level in sweep.levels] == [True] * (len(sweep.levels) - 1) + [False]
        assert sweep.stands == sweep.levels[-2]


def test_a_failure_flies_again_from_its_seed_and_its_log_replays(tmp_path):
    noisy = Scenario(start={"position": (-3, -1)}, noise={"position": 0.1, "speed": 0.3}, dropout=0.1, delay=2)
    bundle = save(controller(lambda x, v: -4 * x - 3.5 * v, cart({"a/b": noisy})), tmp_path / "bundle")
    everything = evaluate(bundle, runs=1500, logs="all")
    failure = everything.failures[0]
    assert 0 < failure.count < 1500

    alone = evaluate(bundle, runs=1, seed=failure.seeds[-1], logs="one")
    assert [(at.cause, at.seeds) for at in alone.failures] == [(failure.cause, failure.seeds[-1:])]
    name = f"cart_pid-a_b-{failure.seeds[-1]}.csv"
    assert (tmp_path / "one" / name).read_text() == (tmp_path / "all" / name).read_text()
    assert replay(bundle, alone.logs[0]).passed


def test_a_log_replaces_only_a_log(coaster, tmp_path):
    (path,) = evaluate(coaster, runs=1, logs="logs").logs
    evaluate(coaster, runs=1, logs="logs")
    (tmp_path / path).write_text("my notes")
    with pytest.raises(BadInput, match="would be overwritten"):
        evaluate(coaster, runs=1, logs="logs")
    assert (tmp_path / path).read_text() == "my notes"


def test_the_c_on_disk_is_what_flies(tmp_path):
    bundle = save(controller(damped), tmp_path / "bundle")
    assert evaluate(bundle, runs=200).soft.value == 1
    other = save(controller(coasting), tmp_path / "other")
    (bundle.folder / "cart_pid.c").write_text(other.sources()["cart_pid.c"])
    assert evaluate(bundle.folder, runs=200).soft == evaluate(other, runs=200).soft


def test_jobs_do_not_run_far_ahead_of_a_slow_caller():
    done, most = [], workers.JOBS_A_ROUND * effective_n_jobs(-1)
    for taken, result in enumerate(workers.share_out(lambda job: done.append(job) or job, range(3 * most), "threads")):
        time.sleep(0.2 if taken == 0 else 0)
        assert result == taken and len(done) <= taken + most


def test_numbers_do_not_depend_on_batches_and_memory_not_on_runs(coaster, monkeypatch):
    expected = evaluate(coaster, runs=2500)
    monkeypatch.setattr(campaign, "BATCH", 700)
    assert evaluate(coaster, runs=2500) == expected

    task = cart({"near": Scenario(start={"position": (-0.2, 0), "speed": (0.4, 0.45)})})
    bundle, peaks = save(controller(coasting, task), "near"), []
    for runs in (1, 20_000, 100_000):
        tracemalloc.start()
        with parallel_config("sequential"):  # with threads, the peak depends on how they happen to overlap
            evaluate(bundle, runs=runs)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 300_000  # keeping one float a run would take 640,000 more


@pytest.mark.parametrize(("count", "runs"), [(0, 10), (10, 10), (1, 1), (31, 100), (19_999, 20_000)])
def test_intervals_are_exact(count, runs):
    share = Share.of(count, runs)
    assert share.interval == pytest.approx(tuple(binomtest(count, runs).proportion_ci(0.95, "exact")), abs=1e-9)
    assert (float(str(share).rstrip("%")) == 100) == (count == runs)


@pytest.mark.parametrize("seed", range(3))
def test_spreads_of_merged_histograms_are_those_of_the_values(seed):
    values = np.random.default_rng(seed).lognormal(0, 2, 5001)
    spread = Spread.of(histogram(values[:1234]) + histogram(values[1234:]))
    expected = values.min(), values.mean(), np.median(values), np.sort(values)[4950], values.max()
    assert [value for _, value in spread] == pytest.approx(expected, rel=1e-3)


def test_the_command_says_open_loop_and_prints_valid_json(tmp_path):
    bundle = save(controller(coasting, origin={"open_loop": True}), tmp_path / "plan")
    text = auvdock("evaluate", bundle.folder, "--runs", 50, "--sweep").stdout
    assert "open-loop" in text and "timed out" in text and "95% interval" in text and "delay" in text

    printed = auvdock("evaluate", GENERATED / "auv/pid", "--scenario", "wide", "--runs", 50, "--json").stdout
    figures = json.loads(printed, parse_constant=pytest.fail)
    assert figures["soft"]["runs"] == 50 and not figures["open_loop"]
    assert [contact["name"] for contact in figures["contact"]] == ["speed", "n"]
    assert_refused(auvdock("evaluate", bundle.folder, "--scenario", "pusht"), "pusht", "pushed")


@pytest.mark.parametrize("arguments", [{"runs": 0}, {"runs": 10**11}, {"seed": -1}, {"seed": 2**61}])
def test_bad_numbers_are_refused(coaster, arguments):
    with pytest.raises(BadInput, match=next(iter(arguments))):
        evaluate(coaster, **arguments)
