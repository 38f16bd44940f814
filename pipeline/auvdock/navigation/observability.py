"""Refuses a set of sensors from which no filter could tell where the goal is."""

from collections.abc import Iterable, Sequence

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.task import Task
from auvdock.navigation.plan import Plan, plan_of

_FOUND = 0.1  # the share of its prior variance that a quantity may keep
_INVOLVED = 0.5  # the share of what is left that a variable explains, if it is a cause


def require_locatable(task: Task) -> None:
    if not task.sensors:
        return
    plan = plan_of(task)
    analysis, starters = plan.analysis, plan.roles.starters
    if not (unknown := _unknown(plan, analysis.covariances(starters))):
        return
    raise BadInput(f"the sensors cannot locate the goal in {_listed(unknown)}: {'; '.join(_causes(plan))}")


def _causes(plan: Plan) -> list[str]:
    analysis, model, starters = plan.analysis, plan.model, plan.roles.starters
    at_best = analysis.covariances(model.sensors, anywhere=True)
    if unknown := _unknown(plan, at_best):
        slopes = _slopes(plan, unknown)
        cross, variances = slopes @ at_best, np.diagonal(at_best, axis1=1, axis2=2)[:, None]
        explained = cross**2 / (variances * (cross * slopes).sum(axis=2, keepdims=True))
        involved = np.flatnonzero(analysis.typical(explained.max(axis=1)) > _INVOLVED).tolist()
        involved = [at for at in involved if not model.n_states <= at < model.n_plant]  # no sensor reads a parameter
        involved = sorted({*involved, *plan.roles.position}) or model.depends(model.observed(unknown))
        if not {*involved} & {*model.depends(list(model.readings.values()))}:
            return [f"none of them measures {_listed(plan.labels(involved))}"]
        return [f"their readings do not tell {_listed(plan.labels(involved))} apart, so one of those needs a sensor"]
    causes = []
    for name in plan.roles.fixing:
        if name not in starters:
            causes.append(f"{name} is too nonlinear to start from a guess, and has no `locate` for a first fix")
        elif not analysis.habits[name].steady:
            causes.append(f"{name} is out of sight from where runs start")
    return causes or ["those that could are out of sight from where runs start"]


def _unknown(plan: Plan, covariances: Array) -> list[str]:
    """The goal's observations that are left more uncertain than its width, and much as they were."""
    analysis, goal, slopes = plan.analysis, plan.task.goal, _slopes(plan, plan.task.goal.spans)
    left = analysis.typical(((slopes @ covariances) * slopes).sum(axis=2))
    prior = analysis.typical(slopes**2 @ analysis.prior)
    return [
        name
        for at, (name, (low, high)) in enumerate(goal.spans.items())
        if left[at] > max(_FOUND * prior[at], ((high - low) / 2) ** 2)
    ]


def _slopes(plan: Plan, observations: Iterable[str]) -> Array:
    """At the end of each trial."""
    trials = plan.analysis.trials
    last = np.arange(len(trials.z)), (trials.valid.sum(axis=1) - 1).clip(min=0)
    return plan.model.slopes(plan.model.observed(observations), trials.z[last], t=trials.t[last])


def _listed(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
