"""The whole job: train, generate, verify, prove, evaluate and measure every controller of a project, and report."""

import logging
import platform
import shlex
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import cpu_count, parallel_config

from auvdock.assess.cost import cost
from auvdock.assess.evaluate import Evaluation, evaluate
from auvdock.assess.outside import evaluate_outside, require_usable
from auvdock.assess.proof import missing_analyser, prove
from auvdock.assess.requirement import MOST_RUNS_TO_DECIDE
from auvdock.assess.sweeps import judged_scenario, sweeps
from auvdock.assess.verify import verify_on
from auvdock.assess.workers import in_own_processes
from auvdock.bundle import Bundle, Folder, save
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.outside import Outside
from auvdock.design import METHODS, Method
from auvdock.project import Project, ProjectLike, load_project
from auvdock.report import report_files
from auvdock.report.results import Assessment, Report, failures, recommendation
from auvdock.report.reviewing import reviewed
from auvdock.simulation.outcomes import hazard_names
from auvdock.sizing import Onboard, design_for, tuning_for
from auvdock.targets.toolchain import host_compiler
from auvdock.targets.tools import ToolFailed
from auvdock.workflows.output import Output

_RUNS = {"default": (20_000, 2_000), "quick": (1_000, 300)}  # of each scenario at first, and of a sweep's levels
# Where a filter or a station slows each run: the most runs for a quick verdict, and of a sweep's levels.
_QUICK_MISSIONS, _MISSIONS_A_LEVEL = 8_000, 500
_AT_ONCE = 2  # processes, since each learner brings its own torch
_LIBRARIES = ("auvdock", "casadi", "numpy", "torch", "onnx", "onnxruntime")
log = logging.getLogger(__name__)


def run(project: ProjectLike = "auv", out: Folder = "out", quick: bool = False, replace: bool = False) -> Report:
    """Write `out`/<problem>/<kind>/, `out`/<problem>/plant/ and `out`/report.html, all at the very end.

    A check that fails gives a report that has not `passed`, not an error. C in `out` that was edited by hand is
    overwritten only with `replace`.
    """
    loaded = load_project(project)
    if not loaded.controllers:
        raise BadInput(f"the project has no controllers; choose from: {', '.join(METHODS)}")
    task = loaded.problem.task
    output = Output(Path(out), task, list(loaded.controllers), replace)
    if loaded.simulator:
        require_usable(loaded.simulator, task)
    versions = _versions()
    onboard = Onboard.of(loaded)
    notes = [f"Only the host was checked: {onboard.missing}"] if onboard.missing else []
    notes += [f"Nothing was proved: {missing}"] if (missing := missing_analyser()) else []

    with tempfile.TemporaryDirectory(prefix="auvdock-") as staging:
        plan = _Plan(loaded, "quick" if quick else "default", onboard, Path(staging))
        assessments, bundles = _make_all(plan)
        words = ["auvdock", "run", str(project), *["--quick"] * quick]
        report = Report(
            title=loaded.title,
            problem=task.name,
            goal=tuple(signal.name for signal in task.observations if signal.name in task.goal.spans),
            hazards=tuple(hazard_names(task)),
            passed=not failures(assessments),
            failures=tuple(failures(assessments)),
            recommended=recommendation(assessments),
            target=onboard.targets[0],
            notes=(*loaded.notes, *notes),
            older=tuple(folder.relative_to(out).as_posix() for folder in output.older(bundles)),
            controllers=tuple(assessments),
            command=shlex.join(words) if isinstance(project, str | PathLike) else None,
            preset=plan.preset,
            seed=loaded.seed,
            budget=onboard.budget,
            versions=versions,
        )
        report = reviewed(report, loaded, bundles)
        log.info("drawing the report")
        output.write(bundles, report_files(report, task, bundles))
    return report


@dataclass(frozen=True)
class _Plan:
    """What a worker needs to make one controller."""

    project: Project
    preset: str
    onboard: Onboard
    staging: Path

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(["host", *self.onboard.targets]))

    def design(self, method: Method) -> Bundle:
        project, kind = self.project, method.kind
        log.info("%s_%s: designing", project.problem.task.name, kind)
        controller = design_for(project, method, project.seed, self.preset, project.controllers[kind])
        return save(controller, self.staging / kind, tuning_for(project))

    def assess(self, kind: str, bundle: Bundle) -> Assessment:
        """C that is not verified is not flown."""
        verification = verify_on(bundle, self.targets)
        if not verification.passed:
            return Assessment.of(kind, bundle, verification=verification)
        proof = None if missing_analyser() else prove(bundle)
        with parallel_config("threading"):  # more processes would only compete with the other controller's
            evaluations = self._evaluate(bundle)
        costs = {
            at: cost(bundle, at, self.onboard.budget if at in self.onboard.targets else None) for at in self.targets
        }
        return Assessment.of(kind, bundle, verification=verification, proof=proof, evaluations=evaluations, costs=costs)

    def _evaluate(self, bundle: Bundle) -> dict[str, Evaluation]:
        """Every scenario, with the sweeps on the hardest one that the task has a requirement for."""
        task, (runs, runs_a_level) = bundle.task, _RUNS[self.preset]
        log.info("%s: evaluating", bundle.controller.name)
        is_slow = bool(task.sensors or task.station)
        most = _QUICK_MISSIONS if is_slow and self.preset == "quick" else MOST_RUNS_TO_DECIDE
        runs_a_level = min(runs_a_level, _MISSIONS_A_LEVEL) if is_slow else runs_a_level
        evaluations = {name: evaluate(bundle, name, runs, decide=True, most_runs=most) for name in task.scenarios}
        base = judged_scenario(task)
        swept = tuple(sweeps(bundle, task.scenario(base), range(runs_a_level)))
        return evaluations | {base: evaluations[base].but(sweeps=swept)}


def _make_all(plan: _Plan) -> tuple[list[Assessment], dict[str, Bundle]]:
    """Each kind is designed and then assessed. Whatever stops one, the others are still worth having."""
    kinds, name = list(plan.project.controllers), plan.project.problem.task.name
    log.info("%s: making %s", name, ", ".join(kinds))
    outside = plan.project.simulator  # stays in this process, since it may hold a connection
    plan = replace(plan, project=replace(plan.project, simulator=None))
    queue: deque[tuple[str, Callable[[], Any]]] = deque()
    for kind in sorted(kinds, key=lambda kind: -METHODS[kind].slowness):
        queue.append((kind, partial(plan.design, METHODS[kind])))
    bundles, assessments = dict[str, Bundle](), dict[str, Assessment]()

    def will_load_torch(kind: str) -> bool:
        return kind not in bundles and METHODS[kind].needs_torch

    for kind, result in in_own_processes(queue, min(_AT_ONCE, cpu_count()), will_load_torch):
        if isinstance(result, Bundle):
            bundles[kind] = result
            queue.append((kind, partial(plan.assess, kind, result)))
            continue
        if isinstance(result, ToolFailed | OSError):  # a broken compiler or a full disk says nothing of the controller
            raise result
        if not isinstance(result, Assessment):
            log.debug("%s failed", kind, exc_info=result)
            cause = " ".join((str(result) if isinstance(result, BadInput | CheckFailed) else repr(result)).split())
            stage = "assessed" if kind in bundles else "designed"
            result = Assessment.of(kind, bundles.get(kind), error=f"could not be {stage}: {cause}")
        assessments[kind] = result = _fly_outside(outside, result, bundles.get(kind))
        log.info("%s_%s: %s", name, kind, "ready" if result.ready else f"not ready: {result.objections[0]}")
    return [assessments[kind] for kind in kinds], bundles


def _fly_outside(outside: Outside | None, assessment: Assessment, bundle: Bundle | None) -> Assessment:
    """Called for one controller at a time, since a user's simulator may not run twice at once."""
    if not (outside and bundle and assessment.evaluations):
        return assessment
    try:
        return assessment.with_outside(evaluate_outside(bundle, outside, decide=True))
    except (BadInput, CheckFailed) as error:
        return assessment.but(ready=False, objections=(str(error), *assessment.objections))


def _versions() -> dict[str, str]:
    compiler = subprocess.run([*host_compiler(), "--version"], capture_output=True, text=True).stdout
    machine = {"python": platform.python_version(), "compiler": compiler.partition("\n")[0], "host": platform.machine()}
    return {name: version(name) for name in _LIBRARIES} | machine
