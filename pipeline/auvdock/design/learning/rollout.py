"""Back-propagation through time: a batch of runs under a network, and the gradient of their cost."""

from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.design.learning.model import Model, Starts
from auvdock.design.learning.objectives import Costs
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.simulation.batched import Batched
from auvdock.simulation.outcomes import FLYING, SOFT

_LONGEST_RUN = 2000  # periods
_STEEPEST = 20  # times `caution`: the longest gradient by one period's outputs
_OUTCOME, _DISTANCE, _RUNNING, _TERMINAL = range(4)  # the rows of a period's report


class Decision(NamedTuple):
    command: Symbol
    smooth: Symbol  # a stand-in for the command, which lends it a gradient
    penalty: Symbol = 0  # on the outputs themselves


Decide = Callable[[Symbol, Symbol], Decision]  # from a network's outputs and the last command


class Runs(NamedTuple):
    periods: Array  # flown
    soft: Array
    terminal_cost: Array
    cost: Array


class Rollout:
    """Fill `noise`, then go `forward`, then `backward`. Every array has one column a run."""

    def __init__(
        self, model: Model, policy: Perceptron, decide: Decide, costs: Costs, caution: float, runs: int
    ) -> None:
        self.step, derivative = _trace(model, policy.sizes[-1], decide, costs)
        singles = {"output", "features", "features_gradient", "output_gradient"}
        forward, backward = Batched(self.step, singles), Batched(derivative, singles)
        periods = min(model.task.most_periods, _LONGEST_RUN)
        first = Pass(policy, runs)
        self._passes = [first, *(Pass(policy, runs, gradients_of=first) for _ in range(periods))]
        self.noise = np.zeros((periods, model.noise.numel(), runs))
        self._state = np.zeros((periods + 1, model.state.numel(), runs))
        self._report = np.full((periods + 1, 4, runs), float(FLYING))
        self._counts = np.zeros((periods, 2, runs))  # whether each period's running and terminal costs count
        self._conditions, cautions = np.zeros((model.conditions.numel(), runs)), np.full((1, runs), float(caution))
        self._state_gradient = np.zeros_like(self._state[0])
        self._forward, self._backward, self._periods = [], [], 0
        later = self._state_gradient, first.input_gradient.numpy()
        earlier = self._state_gradient, first.output_gradient.numpy()
        for at in range(periods):
            output, features = self._passes[at].output.numpy(), self._passes[at + 1].input.numpy()
            given = self._state[at], self._conditions, self.noise[at], output, cautions
            results = self._state[at + 1], features, self._report[at + 1]
            self._forward.append(forward.bind(*given, self._report[at], *results))
            self._backward.append(backward.bind(*given, self._counts[at], *later, *earlier))

    def forward(self, starts: Starts, horizon: int) -> Runs:
        """Flies for at most `horizon` periods. The terminal cost counts at contact, or the closest approach."""
        self._state[0], self._conditions[:] = starts.state, starts.conditions
        self._passes[0].input.numpy()[:] = starts.features
        for at in range(horizon):
            self._passes[at].forward()
            self._forward[at]()
            if at % 4 == 3 and FLYING not in self._report[at + 1, _OUTCOME]:
                break
        report, flying = self._report[1 : at + 2], self._report[: at + 1, _OUTCOME] == FLYING
        closest = np.where(flying, report[:, _DISTANCE], np.inf).argmin(axis=0)
        self._periods = at + 1
        self._counts[: at + 1] = counts = np.stack([flying, np.arange(at + 1)[:, None] == closest], axis=1)
        running, terminal = np.where(counts, report[:, _RUNNING:], 0).sum(axis=0)
        return Runs(flying.sum(axis=0), report[-1, _OUTCOME] == SOFT, terminal, running + terminal)

    def backward(self) -> None:
        """Adds the gradient of the runs' total cost to the policy's."""
        self._state_gradient[:] = 0
        self._passes[0].input_gradient.zero_()
        for at in reversed(range(self._periods)):
            self._backward[at]()
            self._passes[at].backward(to_input=True)


def _trace(model: Model, n_outputs: int, decide: Decide, costs: Costs) -> tuple[Formula, Formula]:
    """One period from the network's output to its next input, and the reverse derivative of that."""
    sizes = {"output": n_outputs, "caution": 1, "report": 4, "counts": 2, "command": model.last.numel()}
    output, caution, report, counts, command = (ca.SX.sym(name, size) for name, size in sizes.items())
    state_gradient = ca.SX.sym("state_gradient", model.state.numel())
    features_gradient = ca.SX.sym("features_gradient", model.n_features)

    decision, step = decide(output, model.last), model.step(command)
    running = costs.running(model.task, step) + decision.penalty
    terminal = costs.terminal(model.task, step, caution)
    flying, distance = report[_OUTCOME] == FLYING, ca.if_else(step.distance < 1e100, step.distance, 1e100)
    forward = {
        "following": ca.if_else(flying, step.state, model.state),
        "features": step.features,
        "reported": ca.if_else(flying, ca.vertcat(step.outcome, distance, running, terminal), report),
    }

    causes = ca.vertcat(output, model.state)
    effects = ca.vertcat(step.state, step.features, running + ca.if_else(counts[1], terminal, 0))
    direct = ca.jtimes(effects, ca.vertcat(command, causes), ca.vertcat(state_gradient, features_gradient, 1), True)
    gradient = direct[command.numel() :] + ca.jtimes(decision.smooth, causes, direct[: command.numel()], True)
    # A run that grazes the goal, or that the policy makes unstable, has a huge gradient that would drown the rest.
    length, most = ca.norm_2(gradient[:n_outputs]), _STEEPEST * caution
    gradient = ca.if_else(ca.logic_and(counts[0], length < 1e30), gradient * (most / ca.fmax(length, most)), 0)
    backward = {"earlier": gradient[n_outputs:], "output_gradient": gradient[:n_outputs]}

    def formula(inputs: dict[str, Symbol], outputs: dict[str, Symbol]) -> Formula:
        decided = ca.substitute(list(outputs.values()), [command], [decision.command])
        return model.formula({"output": output, "caution": caution} | inputs, dict(zip(outputs, decided, strict=True)))

    later = {"counts": counts, "state_gradient": state_gradient, "features_gradient": features_gradient}
    return formula({"report": report}, forward), formula(later, backward)
