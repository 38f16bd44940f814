"""A requirement is met when the runs show it, and not when they merely happen to reach it."""

import numpy as np
import pytest
from scipy.stats import binom

from auvdock import Scenario, evaluate
from auvdock.assess.requirement import looks, verdict
from auvdock.assess.statistics import Share
from auvdock.bundle import save
from cart import cart, coasting, controller
from support import auvdock


@pytest.mark.parametrize(
    ("soft", "runs", "required", "expected"),
    [
        (999, 1000, 0.999, "undecided"),
        (1000, 1000, 0.999, "undecided"),
        (3688, 3688, 0.999, "met"),
        (990, 1000, 0.999, "not met"),
        (10_000, 10_000, 1, "undecided"),
        (100_000, 100_000, 1, "met"),
        (99_999, 100_000, 1, "not met"),
    ],
)
def test_the_interval_decides(soft, runs, required, expected):
    assert verdict(Share.of(soft, runs), required) == expected


def test_one_run_decides_where_nothing_is_left_to_chance():
    assert [verdict(Share.of(soft, 1, by_chance=False), 1) for soft in (0, 1)] == ["not met", "met"]


@pytest.mark.parametrize("required", [0.9, 0.999, 0.99999])
def test_repeated_looks_pass_a_controller_at_the_requirement_no_more_often_than_one_look_may(required):
    counts = looks(100, required)
    softs = binom.rvs(np.diff([0, *counts]), required, size=(3000, len(counts)), random_state=0).cumsum(axis=1)
    passes = [
        any(verdict(Share.of(*look, looks=len(counts)), required) == "met" for look in zip(row, counts, strict=True))
        for row in softs.tolist()
    ]
    assert 0 < np.mean(passes) <= 0.025
    assert verdict(Share.of(counts[-1], counts[-1], looks=len(counts)), required) == "met"


@pytest.mark.parametrize(("required", "expected"), [(0.985, "met"), (0.995, "not met"), (0.99, "undecided")])
def test_it_flies_on_until_it_can_tell(required, expected):
    """Exactly 99% of these runs arrive at 0.5 m/s or less."""
    near = Scenario(start={"position": -0.15, "speed": (0.401, 0.501)})
    bundle = save(controller(coasting, cart({"near": near}, required={"near": required})), "near")
    assert not evaluate(bundle, runs=200).meets_requirement
    result = evaluate(bundle, runs=200, decide=True)
    assert (result.verdict, result.meets_requirement) == (expected, expected == "met")
    assert result.runs > 200 and (result.runs == 100_000) == (expected == "undecided")
    at_once = evaluate(bundle, runs=result.runs).soft
    assert result.soft.count == at_once.count and result.soft.interval[0] < at_once.interval[0]


def test_the_command_says_when_its_runs_cannot_tell():
    bundle = save(controller(coasting, cart({"near": Scenario(start={"position": (-1, 0), "speed": 0.4})})), "near")
    assert "NOT shown" in auvdock("evaluate", bundle.folder, "--runs", 50).stdout
    assert "soft: met" in auvdock("evaluate", bundle.folder, "--runs", 50, "--decide").stdout
