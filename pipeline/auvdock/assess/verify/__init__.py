"""Judges the C that is in a bundle, by its behaviour alone."""

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.verify.closed_loop import ClosedLoop
from auvdock.assess.verify.comparison import Comparison, Deviation
from auvdock.assess.verify.coverage import Branches
from auvdock.assess.verify.trial import Check, Trial
from auvdock.bundle import Bundle, Folder, load
from auvdock.codegen.controller import TARGETS
from auvdock.core.errors import BadInput, CheckFailed, require_known
from auvdock.core.record import Record

_UPGRADE = "`auvdock generate` gives it one, and keeps the old files as .bak"


class Verification(Record):
    controller: str
    fingerprint: str
    target: str
    passed: bool
    checks: tuple[Check, ...]
    deviations: tuple[Deviation, ...]  # the largest error of each command, over all inputs
    comparisons: tuple[Comparison, ...]
    closed_loops: tuple[ClosedLoop, ...]
    branches: tuple[Branches, ...]  # of the C, that those inputs reached; empty without gcc and gcov

    @property
    def failures(self) -> list[str]:
        return [f"{check.name}: {check.finding}" for check in self.checks if not check.passed]


def verify(bundle: Folder | Bundle, target: str = "host") -> Verification:
    """Compile and run the bundle's C, edits included. Wrong C gives a result that has not `passed`, not an error.

    Any other target adds to the host's checks: there the C must give the host's commands, bit for bit.
    """
    return verify_on(load(bundle), [target])


def verify_on(bundle: Bundle, targets: list[str], count_branches: bool = True) -> Verification:
    """On several targets, with the host's checks made once."""
    require_tools(targets)
    trial = Trial(bundle)
    try:
        if bundle.controller.task and not bundle.controller.monitored:
            trial.note("guard", False, f"this C is from format {bundle.format} and has no monitor; {_UPGRADE}")
        else:
            with IsolatedPilot(bundle.controller, bundle.sources()) as c:
                trial.on_host(c, count_branches)
                for target in targets:
                    if target != "host":
                        trial.on_target(c, target)
    except CheckFailed as error:
        trial.note("builds and runs", False, str(error))
    return Verification(
        controller=bundle.controller.name,
        fingerprint=bundle.fingerprint,
        target=", ".join(targets),
        passed=all(check.passed for check in trial.checks),
        checks=tuple(trial.checks),
        deviations=trial.deviations(),
        comparisons=tuple(trial.comparisons),
        closed_loops=tuple(trial.closed_loops),
        branches=trial.branches,
    )


def require_tools(targets: list[str]) -> None:
    require_known("target", targets, TARGETS)
    for target in targets:
        if target != "host":
            from auvdock.targets.emulated import missing_tools

            if missing := missing_tools(target):
                raise BadInput(missing)
