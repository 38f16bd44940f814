"""Flies another solver on the optimal control problem of `mpc`, with its filter, its aim and its warm start."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Protocol

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.stages import Block
from auvdock.design.mpc.estimator import Estimator
from auvdock.design.mpc.plan import Plan
from auvdock.design.mpc.problem import Interval, OptimalControl, gauss_newton, loss
from auvdock.design.mpc.warm_start import COLD_DURATION
from auvdock.targets.interpreter import Interpreter


class Stages:
    """The problem as functions of one interval. Its `data` is its row of the grid, the estimate, the aim, and the
    command that was sent for it. Each Hessian is the one that our solver uses, and has the commands first.
    """

    def __init__(self, ocp: OptimalControl) -> None:
        assert not ocp.slewed
        self.ocp, plan, model, self.w = ocp, Plan(ocp), ocp.model, SimpleNamespace(**ocp.settings.weights.model_dump())
        v = plan.inputs("grid", "estimate", "aim", given=plan.m)
        self.data, self.node, self.u = ca.vertcat(*v.values()), ca.SX.sym("node", plan.n), ca.SX.sym("u", plan.m)
        interval, (_, disturbance, lateness) = Interval(*ca.vertsplit(v["grid"])), model.parts(v["estimate"])
        acting = interval.free * self.u + (1 - interval.free) * v["given"]
        rates = model.rates(ocp.state_of(self.node), acting, disturbance)
        self.change = ca.vertcat(ocp.lasts(interval, self.node, lateness) * rates, 0)  # at the interval's midpoint

        share, residuals = (
            ocp.span(interval, self.node) / ocp.horizon,
            ocp.running(self.node, self.u, disturbance, self.w),
        )
        states = ocp.damping(self.w)
        steps = ca.vertcat(self.w.command_damping * plan.half_ranges**-2, states)
        self.running = share * loss(residuals)
        self.running_hessian = share * (gauss_newton(residuals, ca.vertcat(self.u, self.node))[1] + ca.diag(steps))
        residuals = ocp.terminal(self.node, v["aim"], disturbance, self.w)
        steps = ca.vertcat(share * states[:-1], self.w.duration_damping / (ocp.horizon * self.node[-1]))
        self.terminal = loss(residuals) + ocp.time(self.node, v["aim"], self.w)
        self.terminal_hessian = gauss_newton(residuals, self.node)[1] + ca.diag(steps)
        self.low, self.high = ranges(ocp.task.commands)


@dataclass(frozen=True)
class Step:
    """What a solver is given in one period. One row a node; the first node is fixed, but for the duration."""

    nodes: Array
    commands: Array
    data: Array


class Solver(Protocol):
    seconds: float  # that the last solve took, by its own clock

    def reset(self) -> None: ...
    def solve(self, step: Step) -> tuple[Array, Array]: ...


class PeerPilot:
    """Each run has a solver of its own. `steps` are what each was given."""

    def __init__(self, stages: Stages, solver: Callable[[], Solver]) -> None:
        self._stages, self._ocp, self._new_solver, ocp = stages, stages.ocp, solver, stages.ocp
        self._estimator: Block = Estimator(ocp.model, ocp.settings.wander).block()
        known = [ca.SX.sym("estimate", len(ocp.model.estimate)), stages.node]
        self._aim = ca.Function("aim", known, [ocp.aim(*known, stages.w)])
        self._grid = np.array([*ocp.grid, ocp.grid[-1]], float)

    def reset(self, cmd: Array) -> None:
        self._last, self._solvers = np.array(cmd, float), [self._new_solver() for _ in cmd]
        self._state = {("filter", name): np.zeros((len(cmd), at.size)) for name, at in self._estimator.state.items()}
        self._plans: dict[int, tuple[Array, Array]] = {}
        self.steps: list[list[Step]] = [[] for _ in cmd]

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        assert runs is not None
        given = {
            "obs": obs.astype(float),
            "last": self._last[runs],
            "started": np.c_[np.isin(runs, [*self._plans]) * 1.0],
        }
        v, _ = Interpreter({"filter": self._estimator}).run(given, self._state, runs)
        delay = self._ocp.model.delay
        for run, estimate, sent in zip(runs.tolist(), v["estimate"], v["sent"], strict=True):
            self.steps[run].append(self._shifted(run, estimate, sent.reshape(delay + 1, -1)))
            nodes, commands = self._plans[run] = self._solvers[run].solve(self.steps[run][-1])
            if np.isfinite(nodes).all() and np.isfinite(commands).all():
                self._last[run] = commands[delay].clip(self._stages.low, self._stages.high)
            else:
                self._last[run] = self._ocp.task.safe
                del self._plans[run]
        return self._last[runs], np.zeros(len(runs), np.int32)

    def _shifted(self, run: int, estimate: Array, sent: Array) -> Step:
        ocp, count, grid = self._ocp, len(self._grid), Interval(*self._grid.T)
        now = np.append(estimate[: len(ocp.model.states)], COLD_DURATION * ocp.horizon)
        nodes, commands = self._plans.get(run, (np.tile(now, (count, 1)), np.tile(sent[-1], (count - 1, 1))))
        share = np.c_[np.minimum(grid.slip * ocp.task.period / ocp.span(grid, nodes[0]), 1)]
        nodes, commands = (at + share[: len(at)] * np.diff(at, axis=0, append=at[-1:]) for at in (nodes, commands))
        nodes[0, :-1] = now[:-1]
        aim = self._aim(estimate, nodes[-1]).full().ravel()
        given = sent[np.minimum(np.arange(count) + 1, len(sent) - 1)]
        return Step(nodes, commands, np.hstack([self._grid, np.tile([*estimate, *aim], (count, 1)), given]))
