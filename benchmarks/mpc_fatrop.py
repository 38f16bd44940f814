"""CasADi's fatrop. Its evaluations of the problem's functions are not timed, which is better than any compiler."""

from collections.abc import Callable, Mapping
from typing import Any

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from mpc_peer import Stages, Step


class Fatrop:
    def __init__(self, solver: ca.Function, stages: Stages) -> None:
        self._solver, self._stages, self.seconds = solver, stages, 0.0

    def reset(self) -> None:
        """It keeps nothing from one solve to the next."""

    def solve(self, step: Step) -> tuple[Array, Array]:
        stages, (_, n), (count, m) = self._stages, step.nodes.shape, step.commands.shape

        def joined(nodes: Array, commands: Array, following: Array) -> Array:
            return np.append(np.hstack([nodes[:-1], commands, following[1:, :-1]]), nodes[-1])

        bounds, free = [], np.full(step.nodes.shape, np.inf)
        for sign, commands, duration in ((-1, stages.low, stages.ocp.shortest), (1, stages.high, stages.ocp.horizon)):
            nodes = np.vstack([np.append(step.nodes[0, :-1], duration), sign * free[1:]])
            bounds.append(joined(nodes, np.tile(commands, (count, 1)), sign * free))
        guess = joined(step.nodes, step.commands, step.nodes)
        found = (
            self._solver(x0=guess, p=step.data.ravel(), lbx=bounds[0], ubx=bounds[1], lbg=0, ubg=0)["x"].full().ravel()
        )
        stats = self._solver.stats()
        self.seconds = stats["t_wall_total"] - sum(stats[key] for key in stats if key.startswith("t_wall_nlp"))
        rows = found[:-n].reshape(count, -1)
        return np.vstack([rows[:, :n], found[-n:]]), rows[:, n : n + m]


def fatrop(stages: Stages, options: Mapping[str, Any]) -> Callable[[], Fatrop]:
    """It takes only explicit steps, so the state at an interval's end is among that interval's controls."""
    count, n, m = len(stages.ocp.grid), stages.node.numel(), stages.u.numel()
    interval = ca.Function("interval", [stages.node, stages.u, stages.data], [stages.change, stages.running])
    terminal = ca.Function("terminal", [stages.node, stages.data], [stages.terminal])
    nodes, data = ca.horzsplit(ca.SX.sym("x", n, count + 1)), ca.SX.sym("data", stages.data.numel(), count + 1)
    unknowns, gaps, cost = [], [], terminal(nodes[-1], data[:, -1])
    for at, node in enumerate(nodes[:-1]):
        u, state = ca.SX.sym("u", m), ca.SX.sym("state", n - 1)
        following = ca.vertcat(state, node[-1])
        change = interval((node + following) / 2, u, data[:, at])[0]
        unknowns += [node, u, state]
        gaps += [nodes[at + 1] - following, (following - node - change)[:-1]]
        cost += interval(node, u, data[:, at])[1]
    problem = {"x": ca.vertcat(*unknowns, nodes[-1]), "p": ca.vec(data), "f": cost, "g": ca.vertcat(*gaps)}
    fixed = {"structure_detection": "auto", "equality": [True] * problem["g"].numel(), "record_time": True}
    solver = ca.nlpsol(
        "fatrop", "fatrop", problem, fixed | {"print_time": False, "fatrop": {"print_level": 0, **options}}
    )
    return lambda: Fatrop(solver, stages)
