"""The search over sizes. Each is generated, compiled and costed before anything is trained."""

import logging
import tempfile
from bisect import bisect_left

import casadi as ca

from auvdock.assess.cost import cost
from auvdock.bundle import save
from auvdock.core.budget import Budget
from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.tables import merged
from auvdock.design import Changes, Method
from auvdock.project import Project
from auvdock.sizing.onboard import Onboard, tuning_for
from auvdock.sizing.reason import reason
from auvdock.sizing.record import Sizing, Trial
from auvdock.supervision.mission import deployed, law_problem

log = logging.getLogger(__name__)


def design_for(project: Project, method: Method, seed: int, preset: str, changes: Changes) -> Controller:
    """Raises CheckFailed, before any training, if no size can fit. A size that the user stated is kept even then."""
    problem = project.problem
    if project.budget == Budget():
        return method.design(problem, seed, preset, changes)
    onboard = Onboard.of(project)
    remark = f" ({onboard.missing})" if onboard.missing else ""

    def measured(size: str, controller: Controller) -> Trial:
        with tempfile.TemporaryDirectory(prefix="auvdock-") as folder:
            bundle = save(controller, folder, tuning_for(project))
            trial = Trial.of(size, [cost(bundle, at, onboard.budget) for at in onboard.targets], onboard.budget)
        log.info("%s with %s: %s", controller.name, size, trial.figures)
        return trial

    floor = measured("no control law", _idle(problem, method.kind))
    if floor.broken:
        cause = f"the monitor, the guard and the self-test alone break it, since {'; '.join(floor.broken)}"
        raise CheckFailed(f"no controller can meet the budget: {cause}{remark}")

    sizes = {size: merged(changes, more) for size, more in method.sizes(problem, preset, changes).items()}
    tried: dict[str, Trial] = {}

    def is_too_large(size: str) -> bool:
        if size not in tried:
            tried[size] = measured(size, method.sketch(problem, preset, sizes[size]))
        return bool(tried[size].broken)

    fitting = list(sizes)
    if fitting and is_too_large(fitting[-1]):
        del fitting[bisect_left(fitting, True, key=is_too_large) :]
        if not fitting:
            least = tried[next(iter(sizes))]
            cause = f"even with {least.size}, {'; '.join(least.broken)}. With no control law it takes {floor.figures}"
            raise CheckFailed(f"no {method.kind} can meet the budget: {cause}{remark}")

    for size in reversed(fitting or ["its settings"]):  # a time depends a little on the weights, so one may just miss
        controller = method.design(problem, seed, preset, sizes.get(size, changes))
        chosen = measured(size, controller)
        if not chosen.broken:
            break
        tried[size] = chosen
    trials = tuple(tried[size] for size in sizes if size in tried)
    why = reason(controller, onboard, chosen, floor, trials)
    sizing = Sizing(target=onboard.targets[0], reason=why, chosen=chosen, floor=floor, tried=trials)
    return controller.but(origin=controller.origin | {"sizing": sizing.model_dump(mode="json")})


def _idle(problem: Problem, kind: str) -> Controller:
    """All that flies around a law, around one that does nothing."""
    task = law_problem(problem).task
    last = ca.SX.sym("last", len(task.commands))
    return deployed(problem, Controller.for_task(task, kind, {"idle": Formula.trace({"last": last}, {"cmd": last})}))
