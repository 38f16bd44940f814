"""A batch of runs under a network, kept period by period so that the gradient of their cost can flow back."""

from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.record import Array
from auvdock.design.learning.objective import period_cost
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.world import Starts, World
from auvdock.simulation.batched import Batched

_LONGEST_RUN = 2000  # periods


class Decision(NamedTuple):
    command: Symbol
    smooth: Symbol  # a stand-in for the command, which lends it a gradient
    penalty: Symbol = 0  # on the outputs themselves


Decide = Callable[[Symbol, Symbol], Decision]  # from a network's outputs and the last command


class Tape:
    """Fill `chance`, then `fly`, then `differentiate`."""

    def __init__(self, world: World, policy: Perceptron, decide: Decide, runs: int) -> None:
        forward, backward = _compile(world, policy.sizes[-1], decide)
        periods = min(world.task.most_periods, _LONGEST_RUN)
        first = Pass(policy, runs)
        self._passes = [first, *(Pass(policy, runs, gradients_of=first) for _ in range(periods))]
        self.chance = np.zeros((periods, world.chance.numel(), runs))
        self._carry = np.zeros((periods + 1, world.carry.numel(), runs))
        self._score = np.zeros((periods + 1, 3, runs))  # periods left, cost of the ending, and total cost
        self._conditions, self._caution = np.zeros((world.conditions.numel(), runs)), np.zeros((1, runs))
        self._carry_gradient = np.zeros_like(self._carry[0])
        self._forward, self._backward, self._flown = [], [], 0
        later = self._carry_gradient, first.input_gradient.numpy()
        for at in range(periods):
            output, features = self._passes[at].output.numpy(), self._passes[at + 1].input.numpy()
            given = self._carry[at], self._conditions, self.chance[at], output, self._score[at], self._caution
            self._forward.append(forward.bind(*given, self._carry[at + 1], features, self._score[at + 1]))
            self._backward.append(backward.bind(*given, *later, self._carry_gradient, first.output_gradient.numpy()))

    def fly(self, starts: Starts, horizon: int, caution: float) -> tuple[Array, Array]:
        """The length of each run in periods, at most `horizon`, and the cost of its ending."""
        self._carry[0], self._conditions[:] = starts.carry, starts.conditions
        self._caution[:], self._score[0, 0] = caution, horizon
        self._passes[0].input.numpy()[:] = starts.features
        for at in range(horizon):
            self._passes[at].forward()
            self._forward[at]()
            if at % 4 == 3 and not self._score[at + 1, 0].any():
                break
        self._flown = at + 1
        return np.count_nonzero(self._score[: self._flown, 0], axis=0), self._score[self._flown, 1]

    def differentiate(self) -> float:
        """Adds the gradient of the runs' total cost to the policy's, and returns that cost."""
        self._carry_gradient[:] = 0
        self._passes[0].input_gradient.zero_()
        for at in reversed(range(self._flown)):
            self._backward[at]()
            self._passes[at].backward(to_input=True)
        return float(self._score[self._flown, 2].sum())


def _compile(world: World, n_outputs: int, decide: Decide) -> tuple[Batched, Batched]:
    """One period from the network's output to its next input, and the reverse derivative of that."""
    output, score, caution = ca.SX.sym("output", n_outputs), ca.SX.sym("score", 3), ca.SX.sym("caution")
    given = {"output": output, "score": score, "caution": caution}
    left, live = score[0], score[0] > 0
    decision, command = decide(output, world.last), ca.SX.sym("command", world.last.numel())
    period = world.period(command)
    flying, ends, ending = period_cost(world.task, period, caution, left == 1)
    cost = flying + decision.penalty + ca.if_else(ends, ending, 0)
    forward = {
        "following": ca.if_else(live, period.carry, world.carry),
        "features": period.features,
        "scored": ca.if_else(live, ca.vertcat(ca.if_else(ends, 0, left - 1), ending, score[2] + cost), score),
    }

    later = {
        "carry_gradient": ca.SX.sym("carry_gradient", world.carry.numel()),
        "features_gradient": ca.SX.sym("features_gradient", world.n_features),
    }
    causes, effects = ca.vertcat(output, world.carry), ca.vertcat(period.carry, period.features, cost)
    direct = ca.jtimes(effects, ca.vertcat(command, causes), ca.vertcat(*later.values(), 1), True)
    gradient = direct[command.numel() :] + ca.jtimes(decision.smooth, causes, direct[: command.numel()], True)
    # A run that grazes the goal, or that the policy makes unstable, has a huge gradient that would drown the rest.
    size, most = ca.norm_2(gradient[:n_outputs]), 20 * caution
    gradient = ca.if_else(ca.logic_and(live, size < 1e30), gradient * (most / ca.fmax(size, most)), 0)
    backward = {"earlier": gradient[n_outputs:], "output_gradient": gradient[:n_outputs]}

    def compiled(inputs: dict[str, Symbol], outputs: dict[str, Symbol]) -> Batched:
        decided = ca.substitute(list(outputs.values()), [command], [decision.command])
        formula = world.formula(inputs, dict(zip(outputs, decided, strict=True)))
        return Batched(formula, singles={"output", "features", "features_gradient", "output_gradient"})

    return compiled(given, forward), compiled(given | later, backward)
