"""Each learner's hand-written gradient against torch's autograd of its textbook loss, and the optimisers."""

import numpy as np
import pytest
import torch

from auvdock import Problem, Scenario
from auvdock.design import apg, ddpg, dqn
from auvdock.design.learning.native import Product
from auvdock.design.learning.optimisers import Adam, Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.replay import Batch
from cart import cart

CART = Problem(cart({"near": Scenario(start={"position": (-0.6, -0.2), "speed": (0, 0.6)}, noise={"speed": 0.01})}))
SMALL = {"hidden": (7, 6), "batch": 32, "steps": 1024}


def leaves(network):
    return [layer.clone().requires_grad_() for layer in network.layers]


def apply(layers, *inputs):
    value = torch.cat(inputs)
    for layer in layers:
        value = layer[:, :-1] @ value + layer[:, -1:]
        value = value if layer is layers[-1] else value.relu()
    return value


def gradient(loss, layers):
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, layers)])


def randomise(*networks):
    torch.manual_seed(0)
    for network in networks:
        network.weights.normal_(std=0.4)


def gradients_seen(optimiser, network):
    """Makes the optimiser keep each gradient in place of descending it."""
    seen = []
    optimiser.step = lambda rate: seen.append(network.gradient.clone())
    return seen


def random_batch(n_features, action):
    features, following = torch.randn(2, n_features, 32)
    return Batch(features, action, torch.randn(32), 0.9 * (torch.rand(32) < 0.8), following)


def test_ddpg_descends_the_bellman_error_and_climbs_the_critic():
    learner = ddpg.prepare(CART, ddpg.Settings(**SMALL), 0).learners["ddpg"]
    networks = learner.actor, learner.critic, learner.policy, learner.target_critic
    randomise(*networks)
    actor, critic, target_actor, target_critic = map(leaves, networks)
    s, a, r, discount, s_next = batch = random_batch(learner.actor.sizes[0], 2 * torch.rand(1, 32) - 1)
    of_critic = gradients_seen(learner.critic_optimiser, learner.critic)
    of_actor = gradients_seen(learner.actor_optimiser, learner.actor)
    learner.update(batch, 0.1)

    y = r + discount * apply(target_critic, s_next, apply(target_actor, s_next).tanh())
    torch.testing.assert_close(of_critic, [gradient(((apply(critic, s, a) - y) ** 2).sum() / 2, critic)])
    output = apply(actor, s)
    loss = -apply(critic, s, output.tanh()).sum() + ddpg.OUTPUT_DECAY / 2 * (output**2).sum()
    torch.testing.assert_close(of_actor, [gradient(loss, actor)])
    polyak = learner.settings.polyak
    torch.testing.assert_close(learner.target_critic.layers[0], target_critic[0].lerp(critic[0], polyak))


def test_dqn_descends_the_double_q_bellman_error():
    learner = dqn.prepare(CART, dqn.Settings(**SMALL), 0).learners["dqn"]
    randomise(learner.critic, learner.policy)
    critic, target = leaves(learner.critic), leaves(learner.policy)
    s, a, r, discount, s_next = batch = random_batch(learner.critic.sizes[0], torch.randint(3, (1, 32)).float())
    seen = gradients_seen(learner.optimiser, learner.critic)
    learner.update(batch, 0.1)

    y = r + discount * apply(target, s_next).gather(0, apply(critic, s_next).argmax(0, keepdim=True))
    torch.testing.assert_close(seen, [gradient(((apply(critic, s).gather(0, a.long()) - y) ** 2).sum() / 2, critic)])


def in_torch(formula, **inputs):
    """The formula's outputs, by torch's own operations, so that autograd owes nothing to CasADi."""
    spelt = {"fabs": "abs", "select": "where", "not": "logical_not", "and": "logical_and", "or": "logical_or"}
    values, runs = [], inputs["state"].shape[1]
    for op, *arguments in map(str.split, formula.nodes):
        if op == "input":
            values.append(inputs[arguments[0]][int(arguments[1])].double())
        elif op == "const":
            values.append(torch.full([runs], float(arguments[0]), dtype=torch.float64))
        else:
            first, *others = (values[int(at)] for at in arguments)
            values.append(getattr(torch, spelt.get(op, op))(first != 0 if op == "select" else first, *others).double())
    return [torch.stack([values[at] for at in root]) for root in formula.outputs.values()]


def test_apg_descends_the_cost_of_whole_runs(monkeypatch):
    monkeypatch.setattr("auvdock.design.learning.rollout._STEEPEST", 1e12)  # no clipping
    settings, rng = apg.Settings(**SMALL), np.random.default_rng(0)
    first, learner = ddpg.prepare(CART, settings, 0).learners.values()
    rollout, environment = learner.rollout, first.environment
    starts = environment.model.reset(environment.curriculum.whole_runs, rng, len(rollout.noise))
    runs = rollout.fly(starts, 12, rng)
    assert 0.2 < (runs.periods < 12).mean() < 0.8  # both contacts and misses

    policy, (state, features, conditions) = leaves(learner.actor), map(torch.tensor, starts)
    given = {"conditions": conditions, "caution": torch.full((1, state.shape[1]), settings.caution)}
    reports = []
    for noise in torch.tensor(rollout.noise[:, :12]).permute(1, 2, 0):
        period = {"state": state, "noise": noise, "output": apply(policy, features.float())}
        state, features, report = in_torch(rollout.step, **given, **period)
        reports.append(report)
    outcome, distance, running, terminal = torch.stack(reports).unbind(1)
    flown = torch.cat([torch.ones(1, len(runs.cost)), outcome[:-1] == -1]).cumprod(0) > 0
    closest = torch.where(flown, distance, torch.inf).argmin(0, keepdim=True)
    cost = (running * flown).sum(0) + terminal.gather(0, closest)[0]
    assert (runs.periods == flown.sum(0).numpy()).all()
    assert runs.cost == pytest.approx(cost.detach().numpy(), rel=1e-4)
    torch.testing.assert_close(learner.actor.gradient, gradient(cost.sum(), policy), rtol=1e-3, atol=1e-2)


def test_the_backward_pass_and_adam_are_torchs():
    rng = np.random.default_rng(0)
    network, x = Perceptron([5, 7, 6, 2], rng), torch.tensor(rng.normal(size=(5, 11)), dtype=torch.float32)
    ours, optimiser = Pass(network, 11), Adam(network, clip=0.5)
    layers = leaves(network)
    theirs = torch.optim.Adam(layers, 0.01)
    for step in range(1, 6):
        theirs.param_groups[0]["eps"] = 1e-9 / (1 - 0.999**step) ** 0.5  # ours adds it before correcting the bias
        leaf = x.clone().requires_grad_()
        theirs.zero_grad()
        ((apply(layers, leaf) - 1) ** 2 / 2).sum().backward()
        torch.nn.utils.clip_grad_norm_(layers, 0.5)
        theirs.step()

        by_input = ours.backward(ours.forward(x) - 1, to_input=True)
        optimiser.step(0.01)
        assert torch.allclose(by_input, leaf.grad, atol=1e-6)
    assert all(torch.allclose(mine, other, atol=1e-4) for mine, other in zip(network.layers, layers, strict=True))


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 1, 1), (9, 5, 17), (3, 70, 49), (66, 33, 101)])
def test_products_and_passes_of_any_size_are_torchs(rows, inner, columns):
    torch.manual_seed(0)
    left, right, out = torch.randn(inner, rows).T, torch.randn(columns, inner).T, torch.randn(rows, columns)
    expected = 0.5 * out - 2 * left @ right
    Product(left, right, out, keep=0.5)(-2)
    torch.testing.assert_close(out, expected, rtol=1e-4, atol=1e-4)

    network, x = Perceptron([inner, columns, rows, inner], np.random.default_rng(0)), torch.randn(inner, columns)
    layers, ours, leaf = leaves(network), Pass(network, columns), x.clone().requires_grad_()
    torch.testing.assert_close(ours.forward(x), apply(layers, x))
    by_input = ours.backward(x, to_input=True)
    theirs = gradient((apply(layers, leaf) * x).sum(), [*layers, leaf])
    torch.testing.assert_close(torch.cat([network.gradient, by_input.flatten()]), theirs, rtol=1e-4, atol=1e-4)


def test_soap_solves_a_narrow_valley_that_adam_does_not():
    rng = np.random.default_rng(0)
    x = (np.linalg.qr(rng.normal(size=(8, 8)))[0] * np.logspace(0, -2, 8)) @ rng.normal(size=(8, 200))
    wanted = rng.normal(size=(3, 8))

    def error(optimiser_of):
        network = Perceptron([8, 3], np.random.default_rng(1))
        optimiser, batch = optimiser_of(network), Pass(network, 200)
        for step in range(400):
            batch.backward(batch.forward(x) - torch.tensor(wanted @ x))
            optimiser.step(0.05 * (1 - step / 400))
        return np.abs(network.export()[0][0] - wanted).max()

    assert error(lambda network: Soap(network, 0.98, 10)) < 0.05 < 0.5 < error(Adam)
