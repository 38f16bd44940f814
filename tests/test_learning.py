"""The learners: that each learns by its own update, says what made it, repeats and resumes."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from auvdock import BadInput, Costs, Fault, Goal, Problem, Reward, Scenario, bundle
from auvdock.design import ddpg, design
from auvdock.design.learning import training
from auvdock.design.learning.curriculum import Practice
from auvdock.design.learning.off_policy import OffPolicy
from auvdock.design.learning.policy_gradient import Apg
from auvdock.design.learning.replay import ReplayBuffer
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import FLYING, SOFT
from cart import cart
from small_tasks import mountain_car, pendulum

AUV = built_in("auv")
CART = Problem(cart())
SHORT = {"steps": 40_000, "refinements": 30, "enough": 1, "enough_docked": None}


def flown(controller, scenario=None):
    task = controller.task
    return Simulator(task).fly(bundle.save(controller, "out").pilot(), scenario or task.hardest, range(300))


@pytest.mark.parametrize("task", [pendulum, mountain_car])
@pytest.mark.parametrize(
    ("kind", "changes", "method"),
    [
        ("ddpg", {"steps": 300_000}, "ddpg"),
        ("dqn", {"steps": 600_000, "polyak": 0.02}, "dqn"),
        ("apg", {"refinements": 200}, "apg, started from ddpg"),
    ],
)
def test_each_learner_finds_a_way_that_first_leads_away_from_the_goal(task, kind, changes, method):
    controller = design(Problem(task()), kind, seed=11, changes=changes)
    assert controller.origin["method"] == method
    assert flown(controller).soft.mean() >= 0.95


@pytest.mark.parametrize("approach", ["x_r", None])
def test_apg_docks_softly_from_a_start_that_does_not_with_or_without_an_approach(approach):
    problem = replace(AUV, task=AUV.task.but(goal=AUV.task.goal.but(approach=approach)))
    controller = design(problem, "apg", seed=11, changes={"steps": 30_000, "refinements": 300})
    assert max(point["soft"] for point in controller.origin["curve"] if point["stage"] == "ddpg") < 0.3
    assert flown(controller).soft.mean() >= 0.95


def test_apg_never_returns_a_policy_worse_than_its_start(monkeypatch):
    def ruin(self, number, rng):
        self.policy.layers[-1][:, -1] += 5
        return 0, None

    monkeypatch.setattr(Apg, "train", ruin)
    controller = design(CART, "apg", changes={"steps": 100_000, "refinements": 50, "enough_docked": None})
    assert controller.origin["curve"][-1]["soft"] < 0.1
    assert controller.origin["method"] == "ddpg, which apg did not improve"
    assert flown(controller).soft.mean() >= 0.9


def test_apg_needs_no_other_learner_where_the_way_is_direct():
    controller = design(CART, "apg", changes={"start": "random", "refinements": 150})
    assert controller.origin["method"] == "apg, started from random weights"
    assert flown(controller).soft.mean() >= 0.95


def test_a_hint_changes_what_is_learned():
    def final(kind, changes, *hints):
        return np.median(flown(design(replace(CART, hints=hints), kind, changes=changes)).final, axis=0)

    class Backwards(Reward):
        def of(self, task, step):
            return step.before["position"] - step.after["position"]

    class Gentle(Costs):
        def terminal(self, task, step, caution):
            return super().terminal(task, step, caution) + 200 * step.after["speed"] ** 2

    short = {"start": "random", "refinements": 200}
    assert final("apg", short, Gentle())[1] < 0.6 * final("apg", short)[1]
    # The last policy shows the reward. The one that is kept is whichever docked most, even before it had learned.
    backwards, usual = (design(replace(CART, hints=h), "ddpg", changes={"steps": 40_000}) for h in ((Backwards(),), ()))
    assert backwards.origin["curve"][-1]["docked"] < 0.05 < 0.95 < usual.origin["curve"][-1]["docked"]


@pytest.mark.parametrize("kind", ["dqn", "ddpg"])
def test_the_model_is_differentiated_only_on_request_and_the_result_says_so(kind):
    plain = design(CART, kind, changes={"steps": 2000})
    assert (plain.origin["method"], {point["stage"] for point in plain.origin["curve"]}) == (kind, {kind})
    refined = design(CART, kind, changes={"steps": 2000, "refinements": 150})
    assert refined.origin["method"] == f"{kind}, refined through the model by apg"
    assert flown(refined).soft.mean() > flown(plain).soft.mean() + 0.3


@pytest.mark.parametrize("kind", ["dqn", "apg"])
def test_the_order_of_a_goals_keys_changes_nothing(kind):
    task = pendulum()
    turned = task.but(goal=Goal(spans=dict(reversed(task.goal.spans.items()))))
    first, second = (design(Problem(each), kind, changes=SHORT | {"steps": 5000}) for each in (task, turned))
    assert first.all_stages["network"].data == second.all_stages["network"].data


def test_training_copes_with_faulty_sensors():
    faults = {"wild": Fault(kind="outlier", chance=0.02, size=(-3, 3)), "stuck": Fault(kind="freeze", at=(0, 2))}
    errors = {"bias": {"speed": (0.1, 0.15)}, "latency": {"speed": 0.2}}
    gaps = {"dropout": 0.1, "rate": {"position": 2}, "between": {"position": "nan"}, "faults": faults}
    late = Scenario(start={"position": -2, "speed": (0, 1)}, **errors)
    controller = design(Problem(cart({"faulty": late.but(**gaps)})), "apg", changes={"refinements": 200})
    assert flown(controller, late).soft.mean() >= 0.95


def test_returns_stop_where_a_run_ends_and_a_time_out_is_no_ending():
    settings, rng = ddpg.Settings(runs=1, capacity=50, discount=0.9, lookahead=3), np.random.default_rng(0)
    environment = ddpg.prepare(CART, settings, 0).learners["ddpg"].environment
    replay, rewards = ReplayBuffer(environment, settings, 1), rng.random(120)  # more than the ring holds
    outcomes = np.full(120, FLYING)
    outcomes[[80, 95]], outcomes[105] = SOFT, environment.model.timed_out
    for period in range(120):
        features = np.full((environment.model.n_features, 1), period)
        replay.add(features, features[:1], rewards[period], outcomes[period])
    (batch,) = replay.sample(rng, 1, 1000)
    firsts = batch.action[0].int().tolist()
    assert set(firsts) == set(range(70, 117)) - {103, 104, 105}
    assert (batch.next_features == batch.features + 3).all()
    for first, reward, discount in zip(firsts, batch.reward, batch.discount, strict=True):
        length = next((k + 1 for k in range(3) if outcomes[first + k] == SOFT), None)
        assert reward == pytest.approx(sum(0.9**k * rewards[first + k] for k in range(length or 3)), abs=1e-5)
        assert discount == pytest.approx(0 if length else 0.9**3)


def test_the_paper_preset_has_the_printed_reward():
    reward = AUV.hints_of(Practice)[0].published.reward.function
    x, obs, cmd = [0, 0, 0, 0.5, 0, 0, 0, 0], [0.2, 0.1, 0.05, 0.2, 0, 0, 10], [10, 0.1]
    cost = 0.4 * 0.04 + 1.2 * 0.01 + 0.2 * 0.0025 + 0.05 * 100 + 0.1 * 0.01 + 0.5 * 0.25 / 0.05
    assert float(reward(x, obs, cmd, 0, 0)) == pytest.approx(-cost)
    assert float(reward(x, obs, cmd, 1, 0)) == pytest.approx(-cost + 10_000 + 250_000 + 100_000 + 50_000)
    assert float(reward(x, obs, cmd, 0, 1)) == -20_000


@pytest.mark.parametrize(("kind", "inputs"), [("dqn", 9), ("ddpg", 7)])
def test_the_paper_preset_makes_a_bundle_with_the_papers_inputs(kind, inputs):
    controller = design(AUV, kind, preset="paper", changes={"steps": 600})
    assert {name: len(root) for name, root in controller.all_stages["features"].outputs.items()} == {"features": inputs}
    assert bundle.save(controller, "out").pilot().selftest()
    with pytest.raises(BadInput, match="no published training recipe"):
        design(built_in("dc_motor"), kind, preset="paper")


def test_the_number_of_cores_changes_nothing(monkeypatch):
    monkeypatch.setattr("auvdock.design.learning.validation._RUNS_A_BATCH", 50)
    before, controllers = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        controllers.append(design(CART, "apg", changes={"start": "random", "refinements": 40}))
    torch.set_num_threads(before)
    assert controllers[0].origin["method"] == "apg, started from random weights"
    assert controllers[0] == controllers[1]


@pytest.mark.parametrize("kind", ["dqn", "apg"])
def test_an_interrupted_training_resumes_to_the_same_bundle(kind, monkeypatch, caplog):
    whole = design(AUV, kind, seed=3, changes=SHORT)
    assert whole != design(AUV, kind, seed=4, changes=SHORT)

    monkeypatch.setattr(training, "_SAVE_EVERY", 0)
    for learner in (OffPolicy, Apg):

        def interrupted(self, number, rng, real=learner.train):
            result = real(self, number, rng)
            if number == 1:
                raise KeyboardInterrupt
            return result

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(learner, "train", interrupted)
            design(AUV, kind, seed=3, changes=SHORT)
    with caplog.at_level("INFO"):
        resumed = design(AUV, kind, seed=3, changes=SHORT)
    assert "resuming an interrupted training, 75% done" in caplog.text
    assert (resumed.all_stages["network"].data, resumed.origin) == (whole.all_stages["network"].data, whole.origin)
