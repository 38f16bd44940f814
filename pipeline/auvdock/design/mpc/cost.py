"""What a plan costs, beside its time. It follows from the task; to change it, give the problem a subclass as a hint."""

from dataclasses import dataclass
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.core.task import Task
from auvdock.design.mpc.limits import penalty

_COMFORTABLE = 0.9  # of a limit on contact


@dataclass(frozen=True)
class PlanEnd:
    obs: Named
    aim: Named  # the observations of the contact that it should make
    drift: Named  # how far each observation would move on, in the time of the shortest plan
    closing: frozenset[str]  # the limited observations that are the velocity into the goal


@dataclass(frozen=True)
class PlanCost:
    """Both give residuals. Each costs half its square up to 1, and grows linearly beyond. `w` has the weights.

    `obs` has the predicted observations, and the plant's states that no observation is named after.
    """

    def running(self, task: Task, w: SimpleNamespace, obs: Named, cmd: Named) -> list[Symbol]:
        """Their cost is integrated over the plan, and divided by the horizon."""
        rests = zip(task.commands, task.safe, strict=True)
        effort = [(cmd[command.name] - rest) * (2 / (command.high - command.low)) for command, rest in rests]
        others = [signal for signal in task.observations if signal.name not in task.goal.spans]
        motion = [obs[signal.name] * (1 / signal.high) for signal in others if signal.low == -signal.high]
        return [
            *(w.effort * share for share in effort),
            *(w.offset * offset for offset in task.goal.across(obs)),
            *(w.motion * share for share in motion),
        ]

    def terminal(self, task: Task, w: SimpleNamespace, end: PlanEnd) -> list[Symbol]:
        residuals = []
        for name, (low, high) in task.goal.spans.items():
            error, drift = ((value * 2 / (high - low)) for value in (end.obs[name] - end.aim[name], end.drift[name]))
            if task.goal.approach in (None, name):
                residuals.append(w.along * error)
            else:
                residuals += [w.across * (error + w.lead * drift), w.drift * drift]
        for limit in task.soft:
            for name in limit.observations:
                error = (end.obs[name] - end.aim[name]) / (limit.most - (limit.least or 0))
                residuals.append((w.closing if name in end.closing else w.contact) * error)
            residuals.append(w.hardness * penalty(ca.sqrt(limit.squared_share(end.obs) + 1e-4) - _COMFORTABLE))
        return residuals
