"""The learners: their gradients against autograd and finite differences, and that they learn, repeat and resume."""

import numpy as np
import pytest
import torch

from auvdock import BadInput, Problem, bundle
from auvdock.core.signal import ranges
from auvdock.design import ddpg, design
from auvdock.design.learning import training as rounds
from auvdock.design.learning.arena import Arena
from auvdock.design.learning.course import Course
from auvdock.design.learning.experience import Experience
from auvdock.design.learning.features import from_unit
from auvdock.design.learning.optimisers import Adam, Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.refinement import Refinement
from auvdock.design.learning.tape import Tape
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator

AUV = built_in("auv")
SHORT = {"steps": 40_000, "refinements": 30}


def course():
    limits = ranges(AUV.task.commands)
    return Course.of(AUV, ddpg.Settings(), lambda action, _: from_unit(action, *limits), incremental=False)


def test_the_backward_pass_and_adam_are_torchs():
    rng = np.random.default_rng(0)
    network, x = Perceptron([5, 7, 6, 2], rng), torch.tensor(rng.normal(size=(5, 11)), dtype=torch.float32)
    ours, optimiser = Pass(network, 11), Adam(network, clip=0.5)
    layers = [layer.clone().requires_grad_() for layer in network.layers]
    theirs = torch.optim.Adam(layers, 0.01)
    for step in range(1, 6):
        theirs.param_groups[0]["eps"] = 1e-9 / (1 - 0.999**step) ** 0.5  # ours adds it before correcting the bias
        value = leaf = x.clone().requires_grad_()
        for layer in layers:
            value = layer[:, :-1] @ value + layer[:, -1:]
            value = value if layer is layers[-1] else value.relu()
        theirs.zero_grad()
        ((value - 1) ** 2 / 2).sum().backward()
        torch.nn.utils.clip_grad_norm_(layers, 0.5)
        theirs.step()

        ours.output_gradient.copy_(ours.forward(x) - 1)
        ours.backward(to_input=True)
        optimiser.step(0.01)
        assert torch.allclose(ours.input_gradient, leaf.grad, atol=1e-6)
    assert all(torch.allclose(mine, other, atol=1e-4) for mine, other in zip(network.layers, layers, strict=True))


def test_soap_solves_a_narrow_valley_that_adam_does_not():
    rng = np.random.default_rng(0)
    x = (np.linalg.qr(rng.normal(size=(8, 8)))[0] * np.logspace(0, -2, 8)) @ rng.normal(size=(8, 200))
    wanted = rng.normal(size=(3, 8))

    def error(optimiser_of):
        network = Perceptron([8, 3], np.random.default_rng(1))
        optimiser, batch = optimiser_of(network), Pass(network, 200)
        for step in range(400):
            batch.output_gradient.copy_(batch.forward(x) - torch.tensor(wanted @ x))
            batch.backward()
            optimiser.step(0.05 * (1 - step / 400))
        return np.abs(network.export()[0][0] - wanted).max()

    assert error(lambda network: Soap(network, 0.98, 10)) < 0.05 < 0.5 < error(Adam)


def test_the_gradient_through_the_model_is_exact():
    training, rng = course(), np.random.default_rng(0)
    policy = Perceptron([training.world.n_features, 8, 2], rng)
    policy.layers[-1][0, -1] = 0.4  # ahead, so that some runs reach the dock
    tape = Tape(training.world, policy, lambda outputs, _: ddpg.decide(AUV.task, outputs), 16)
    starts = training.world.start(training.syllabus.drills[-1:], rng, 16)

    def cost():
        tape.fly(starts, 6, 10)
        return tape.differentiate()

    cost()
    gradient, weights = policy.gradient.clone(), policy.weights.clone()
    for layer in range(2):
        direction = torch.zeros_like(weights)
        policy.by_layer(direction)[layer].copy_(torch.tensor(rng.normal(size=policy.layers[layer].shape)))
        costs = []
        for step in (3e-5, -3e-5):
            policy.weights.copy_(weights + step * direction)
            costs.append(cost())
        assert (costs[0] - costs[1]) / 6e-5 == pytest.approx(float(gradient @ direction), rel=0.01)


def test_the_training_model_follows_the_exact_simulator():
    scenario = AUV.task.scenario("paper").but(delay=1, lag={"delta_s": 0.3}, offset={"current_x": -0.2})
    problem = Problem(AUV.task.but(scenarios={"wide": scenario}))
    limits, rng = ranges(AUV.task.commands), np.random.default_rng(0)
    training = Course.of(problem, ddpg.Settings(), lambda action, _: action, incremental=False)
    arena = Arena(training.rules, [(scenario, 1)], 1, rng)
    sequence = rng.uniform(*limits, (250, 2)).astype(np.float32)
    commands = iter(sequence)

    class Scripted:
        def reset(self, cmd):
            pass

        def step(self, obs, runs):
            return next(commands)[None], np.zeros(1)

    exact = Simulator(problem.task).fly(Scripted(), scenario, range(1), record=True).history.state[60, 0]
    for cmd in sequence[:60]:
        arena.action[:, 0] = cmd
        arena.step(rng)
    assert arena.state[0][:7, 0] == pytest.approx(exact[:7], abs=5e-3)


def test_returns_stop_where_a_run_ends():
    training, rng = course(), np.random.default_rng(0)
    arena = Arena(training.rules, training.syllabus.drills[-1:], 1, rng)
    experience, rewards, ended = Experience(arena, 50, 1, 0.9, 3), [], []
    for period in range(120):  # more than the ring holds
        experience.play(np.array([[period]]), rng)
        rewards.append(float(arena.reward[0]))
        ended.append(arena.outcome[0] >= 0)
    (batch,) = experience.sample(rng, 1, 400)
    assert (batch.discount == 0).any()
    for first, reward, discount in zip(batch.action[0].int().tolist(), batch.reward, batch.discount, strict=True):
        length = next((k + 1 for k in range(3) if ended[first + k]), None)
        assert first >= 70
        assert reward == pytest.approx(sum(0.9**k * rewards[first + k] for k in range(length or 3)), abs=1e-5)
        assert discount == pytest.approx(0 if length else 0.9**3)


def test_the_paper_preset_has_the_printed_reward():
    reward = AUV.hints[0].published.reward.function
    x, obs, cmd = [0, 0, 0, 0.5, 0, 0, 0, 0], [0.2, 0.1, 0.05, 0.2, 0, 0, 10], [10, 0.1]
    cost = 0.4 * 0.04 + 1.2 * 0.01 + 0.2 * 0.0025 + 0.05 * 100 + 0.1 * 0.01 + 0.5 * 0.25 / 0.05
    assert float(reward(x, obs, cmd, 0, 0)) == pytest.approx(-cost)
    assert float(reward(x, obs, cmd, 1, 0)) == pytest.approx(-cost + 10_000 + 250_000 + 100_000 + 50_000)
    assert float(reward(x, obs, cmd, 0, 1)) == -20_000


@pytest.mark.parametrize(("kind", "inputs"), [("dqn", 9), ("ddpg", 7)])
def test_the_paper_preset_makes_a_bundle_with_the_papers_inputs(kind, inputs):
    saved = bundle.save(design(AUV, kind, preset="paper", changes={"steps": 600}), "out")
    assert (saved.controller.vectors["features"], saved.controller.memory) == (inputs, ())
    assert saved.pilot().selftest()
    with pytest.raises(BadInput, match="no published training recipe"):
        design(built_in("dc_motor"), kind, preset="paper")


@pytest.mark.parametrize("kind", ["dqn", "ddpg"])
def test_a_quick_training_docks(kind):
    saved = bundle.save(design(AUV, kind, seed=11, preset="quick"), "out")
    assert Simulator(AUV.task).fly(saved.pilot(), "wide", range(500)).soft.mean() >= 0.95


@pytest.mark.parametrize("kind", ["dqn", "ddpg"])
def test_an_interrupted_training_resumes_to_the_same_bundle(kind, monkeypatch, caplog):
    whole = design(AUV, kind, seed=3, changes=SHORT)
    assert whole != design(AUV, kind, seed=4, changes=SHORT)

    monkeypatch.setattr(rounds, "_SAVE_EVERY", 0)
    for lesson in (ddpg.OffPolicy, Refinement):

        def interrupted(self, number, rng, real=lesson.play):
            result = real(self, number, rng)
            if number == 1:
                raise KeyboardInterrupt
            return result

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(lesson, "play", interrupted)
            design(AUV, kind, seed=3, changes=SHORT)
    with caplog.at_level("INFO"):
        resumed = design(AUV, kind, seed=3, changes=SHORT)
    assert "resuming an interrupted training, 80% done" in caplog.text
    assert (resumed.stages["network"].data, resumed.origin) == (whole.stages["network"].data, whole.origin)
