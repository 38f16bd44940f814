"""How a run ends, as a number: judged on the true observation, at every integration step."""

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.signal import by_name
from auvdock.core.task import Task

FLYING, SOFT = -1, 0
OFF_STATION = "drifted off station"


def outcome_names(task: Task) -> list[str]:
    """Soft, then the hard docks, then the ways of not docking."""
    hard = [f"{limit.name} too high{'' if limit.least is None else ' or low'} at contact" for limit in task.soft]
    bounds, drifted = [f"{name} out of bounds" for name in task.bounds], [OFF_STATION] if task.station else []
    return ["soft", *hard, *hazard_names(task), *bounds, *drifted, "diverged", "timed out"]


def hazard_names(task: Task) -> list[str]:
    return [name.replace("_", " ") for name in (task.hazards.outputs if task.hazards else ())]


def is_docked(task: Task, outcome: Symbol) -> Symbol:
    return (outcome >= SOFT) * (outcome <= len(task.soft))


def judge(task: Task, obs: Symbol, t: Symbol) -> Symbol:
    """The position in `outcome_names` of what has happened, or FLYING."""
    named = by_name(task.observations, obs)
    signals = {signal.name: signal for signal in task.observations}
    inside = task.goal.squared_norm(task.goal.offsets(named)) <= 1
    conditions = [
        *(ca.logic_and(inside, limit.squared_share(named) > 1) for limit in task.soft),
        *(task.hazards.function.call([obs]) if task.hazards else ()),
        *(ca.logic_or(named[name] < signals[name].low, named[name] > signals[name].high) for name in task.bounds),
        *([0] if task.station else []),  # judged only after a run has ended
        ca.logic_not(ca.sumsqr(obs) < 1e100),
        t > task.timeout - task.plant.step / 2,
    ]
    outcome = FLYING
    for position, condition in reversed(list(enumerate(conditions, start=1))):
        outcome = ca.if_else(condition, position, outcome)
        if position == len(task.soft) + 1:  # contact outranks a failure in the same step
            outcome = ca.if_else(inside, SOFT, outcome)
    return outcome
