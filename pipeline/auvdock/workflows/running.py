"""The whole job: train, generate, verify, evaluate and measure every controller of a project, and report."""

import logging
import platform
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from joblib import cpu_count

from auvdock.assess.cost import Cost, cost
from auvdock.assess.evaluate import Evaluation, evaluate
from auvdock.assess.sweeps import sweeps
from auvdock.assess.verify import Verification, require_tools, verify_on
from auvdock.assess.workers import share_out
from auvdock.bundle import Bundle, Folder, save
from auvdock.core.budget import Budget
from auvdock.core.errors import BadInput, CheckFailed, require_known
from auvdock.design import KINDS, design
from auvdock.project import Project, ProjectLike, load_project
from auvdock.report import report_files
from auvdock.report.results import Assessment, Report, failures, recommendation
from auvdock.targets.emulated import missing_tools
from auvdock.targets.toolchain import host_compiler
from auvdock.workflows.output import Output

_RUNS = {"default": (20_000, 2_000), "quick": (1_000, 300)}  # of each scenario, and of each level of a sweep
_SLOWEST_FIRST = ("ddpg", "dqn", "cells", "pid", "parametric")
_AT_ONCE = 2  # kinds, since each learner brings its own torch
_USUAL_TARGET = "cortex-m4f"
_LIBRARIES = ("auvdock", "casadi", "numpy", "torch", "onnx", "onnxruntime")
log = logging.getLogger(__name__)


def run(project: ProjectLike = "auv", out: Folder = "out", quick: bool = False) -> Report:
    """Write `out`/<problem>/<kind>/, `out`/<problem>/plant/ and `out`/report.html, all at the very end.

    A check that fails gives a report that has not `passed`, not an error.
    """
    loaded = load_project(project)
    require_known("kind of controller", loaded.controllers, KINDS)
    output = Output(Path(out), loaded.problem.task, list(loaded.controllers))
    versions = _versions()
    targets, notes = _targets(loaded)

    with tempfile.TemporaryDirectory(prefix="auvdock-") as staging:
        plan = _Plan(loaded, "quick" if quick else "default", targets, Path(staging))
        kinds = sorted(loaded.controllers, key=_SLOWEST_FIRST.index)
        log.info("%s: making %s", loaded.problem.task.name, ", ".join(kinds))
        made = dict(
            zip(kinds, share_out(plan.make, kinds, most_at_once=min(_AT_ONCE, cpu_count(), len(kinds))), strict=True)
        )
        assessments = [made[kind][0] for kind in loaded.controllers]
        bundles = {kind: bundle for kind in loaded.controllers if (bundle := made[kind][1])}
        words = ["auvdock", "run", str(project), *["--quick"] * quick]
        report = Report(
            title=loaded.title,
            problem=loaded.problem.task.name,
            passed=not failures(assessments),
            failures=failures(assessments),
            recommended=recommendation(assessments),
            target=plan.onboard[0],
            notes=notes,
            controllers=assessments,
            command=shlex.join(words) if isinstance(project, str | PathLike) else None,
            preset=plan.preset,
            seed=loaded.seed,
            budget=plan.budget,
            versions=versions,
        )
        log.info("drawing the report")
        output.write(bundles, report_files(report, loaded.problem.task, bundles))
    return report


@dataclass(frozen=True)
class _Plan:
    """What a worker needs to make one controller."""

    project: Project
    preset: str
    targets: list[str]
    staging: Path

    @property
    def onboard(self) -> list[str]:
        """The targets that the budget is for. The host is one only if there is no other."""
        return [target for target in self.targets if target != "host"] or ["host"]

    @property
    def budget(self) -> Budget:
        """Whatever else is asked, a step must fit its period."""
        budget = self.project.budget
        return budget.but(deadline=budget.deadline or self.project.problem.task.period)

    def make(self, kind: str) -> tuple[Assessment, Bundle | None]:
        project, task = self.project, self.project.problem.task
        bundle: Bundle | None = None
        verification: Verification | None = None
        evaluations: dict[str, Evaluation] = {}
        costs: dict[str, Cost] = {}
        error = None
        try:
            log.info("%s_%s: designing", task.name, kind)
            controller = design(project.problem, kind, project.seed, self.preset, project.controllers[kind])
            bundle = save(controller, self.staging / kind, self.onboard[0] if project.targets else "host")
            verification = verify_on(bundle, self.targets)
            if verification.passed:
                evaluations = self._evaluate(bundle)
                for target in self.targets:
                    costs[target] = cost(bundle, target, self.budget if target in self.onboard else None)
        except Exception as fault:  # whatever it is, the other controllers are still worth having
            cause = str(fault) if isinstance(fault, BadInput | CheckFailed) else repr(fault)
            error = f"could not be {'assessed' if bundle else 'designed'}: {' '.join(cause.split())}"
            log.debug("%s %s", kind, error, exc_info=True)
        assessment = Assessment.of(kind, bundle, verification, evaluations, costs, error)
        log.info(
            "%s_%s: %s", task.name, kind, "ready" if assessment.ready else f"not ready: {assessment.objections[0]}"
        )
        return assessment, bundle

    def _evaluate(self, bundle: Bundle) -> dict[str, Evaluation]:
        """Every scenario, with the sweeps on the hardest one that the task has a requirement for."""
        task, (runs, runs_a_level) = bundle.task, _RUNS[self.preset]
        log.info("%s: evaluating", bundle.controller.name)
        evaluations = {name: evaluate(bundle, name, runs) for name in task.scenarios}
        base = next((name for name in reversed(task.scenarios) if name in task.required), task.hardest)
        swept = tuple(sweeps(bundle, task.scenario(base), range(runs_a_level)))
        return evaluations | {base: evaluations[base].but(sweeps=swept)}


def _targets(project: Project) -> tuple[list[str], list[str]]:
    """Where to verify and measure, and a note if the usual target must be left out. One that is named is a must."""
    if project.targets:
        require_tools(list(project.targets))
        return list(dict.fromkeys(["host", *project.targets])), []
    if missing := missing_tools(_USUAL_TARGET):
        return ["host"], [f"Only the host was checked: {missing}"]
    return ["host", _USUAL_TARGET], []


def _versions() -> dict[str, str]:
    compiler = subprocess.run([*host_compiler(), "--version"], capture_output=True, text=True).stdout
    machine = {"python": platform.python_version(), "compiler": compiler.partition("\n")[0], "host": platform.machine()}
    return {name: version(name) for name in _LIBRARIES} | machine
