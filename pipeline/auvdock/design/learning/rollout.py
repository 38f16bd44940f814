"""Back-propagation through time: a batch of runs under a network, and the gradient of their cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import casadi as ca
import numpy as np
import torch

from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.design.learning.model import Model, Starts
from auvdock.design.learning.native import GROUP, Structs, library
from auvdock.design.learning.objectives import Costs
from auvdock.design.learning.perceptron import Perceptron, Workspace
from auvdock.design.learning.threads import Threads
from auvdock.simulation.batched import FUSED, Batched
from auvdock.simulation.outcomes import SOFT

_LONGEST_RUN = 2000  # periods
_STEEPEST = 20  # times `caution`: the longest gradient by one period's outputs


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
    """The loop itself is in learning/rollout.c.j2.

    `noise` is by run, period and sensor. As a run flies, its noise becomes `kept` times what it was, and `fresh` times
    standard normal numbers.
    """

    def __init__(
        self, model: Model, policy: Perceptron, decide: Decide, costs: Costs, caution: float, groups: int
    ) -> None:
        self.step, derivative = _trace(model, policy.sizes[-1], decide, costs)
        singles = {"output", "features", "features_gradient", "output_gradient"}
        self._threads = Threads()
        kernels = self._threads.run([partial(Batched, formula, singles, FUSED) for formula in (self.step, derivative)])
        periods, runs = min(model.task.most_periods, _LONGEST_RUN), groups * GROUP
        n_state, n_conditions, n_noise = model.state.numel(), model.conditions.numel(), model.noise.numel()
        self.noise = np.zeros((runs, periods, n_noise), np.float32)
        self.kept, self.fresh, self._seeds = np.zeros(runs), np.ones(runs), np.zeros(runs, np.uint64)
        self._starts = Starts(
            np.zeros((n_state, runs)), np.zeros((model.n_features, runs), np.float32), np.zeros((n_conditions, runs))
        )
        self._periods, (self._outcome, self._running, self._terminal) = np.zeros(runs, np.int64), np.zeros((3, runs))
        shared = {"step": kernels[0].function, "derivative": kernels[1].function, "caution": caution}
        shared |= {"n_state": n_state, "n_conditions": n_conditions, "n_noise": n_noise, "all_runs": runs}
        shared |= dict(zip(("first_state", "first_features", "all_conditions"), self._starts, strict=True))
        shared |= {"all_noise": self.noise, "kept": self.kept, "fresh": self.fresh, "seeds": self._seeds}
        shared |= {"most_periods": periods, "periods": self._periods, "outcome": self._outcome}
        shared |= {"running_cost": self._running, "terminal_cost": self._terminal}

        def group(first_run: int) -> Structs:
            workspace = Workspace(policy)
            own = {"first_run": first_run, "network": workspace.network, "slopes": torch.zeros(GROUP, workspace.width)}
            own |= {"state": np.zeros((periods + 1, n_state, GROUP)), "noise": np.zeros((periods, n_noise, GROUP))}
            return Structs("Group", shared | own | {"values": torch.empty(periods, GROUP, workspace.width)})

        self._groups = [group(first_run) for first_run in range(groups)]

    def fly(self, starts: Starts, horizon: int, rng: np.random.Generator) -> Runs:
        """Flies for at most `horizon` periods, and adds the gradient of the runs' total cost to the policy's.

        The terminal cost counts at contact, or at the closest approach.
        """
        for own, given in zip(self._starts, starts, strict=True):
            own[:] = given
        self._seeds[:] = rng.integers(1 << 63, size=len(self._seeds))
        native, horizon = library()[1], min(horizon, self.noise.shape[1])
        self._threads.run([partial(native.fly, group.pointer, horizon) for group in self._groups])
        for group in self._groups:
            native.add_to_gradient(group.pointer[0].network)
        return Runs(self._periods.copy(), self._outcome == SOFT, self._terminal.copy(), self._running + self._terminal)


def _trace(model: Model, n_outputs: int, decide: Decide, costs: Costs) -> tuple[Formula, Formula]:
    """One period from the network's output to its next input, and the reverse derivative of that."""
    sizes = {"output": n_outputs, "caution": 1, "is_terminal": 1, "command": model.last.numel()}
    output, caution, is_terminal, command = (ca.SX.sym(name, size) for name, size in sizes.items())
    state_gradient = ca.SX.sym("state_gradient", model.state.numel())
    features_gradient = ca.SX.sym("features_gradient", model.n_features)

    decision, step = decide(output, model.last), model.step(command)
    running = costs.running(model.task, step) + decision.penalty
    terminal = costs.terminal(model.task, step, caution)
    distance = ca.if_else(step.distance < 1e100, step.distance, 1e100)
    report = ca.vertcat(step.outcome, distance, running, terminal)
    forward = {"following": step.state, "features": step.features, "report": report}

    causes = ca.vertcat(output, model.state)
    effects = ca.vertcat(step.state, step.features, running + ca.if_else(is_terminal, terminal, 0))
    direct = ca.jtimes(effects, ca.vertcat(command, causes), ca.vertcat(state_gradient, features_gradient, 1), True)
    gradient = direct[command.numel() :] + ca.jtimes(decision.smooth, causes, direct[: command.numel()], True)
    # A run that grazes the goal, or that the policy makes unstable, has a huge gradient that would drown the rest.
    length, most = ca.norm_2(gradient[:n_outputs]), _STEEPEST * caution
    gradient = ca.if_else(length < 1e30, gradient * (most / ca.fmax(length, most)), 0)
    backward = {"earlier": gradient[n_outputs:], "output_gradient": gradient[:n_outputs]}

    def formula(inputs: dict[str, Symbol], outputs: dict[str, Symbol]) -> Formula:
        decided = ca.substitute(list(outputs.values()), [command], [decision.command])
        return model.formula({"output": output, "caution": caution} | inputs, dict(zip(outputs, decided, strict=True)))

    later = {"is_terminal": is_terminal, "state_gradient": state_gradient, "features_gradient": features_gradient}
    return formula({}, forward), formula(later, backward)
