"""The checks of a verification, in order."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.verify.cases import FLOWN, NULL_HANDOVERS, ODD_HANDOVERS, Cases, made_cases
from auvdock.assess.verify.closed_loop import PLANT_TOLERANCE, ClosedLoop
from auvdock.assess.verify.comparison import FEW_TRIES, TRIES, Answers, Comparison, Deviation, compare
from auvdock.assess.verify.coverage import Branches, branch_coverage
from auvdock.assess.verify.flown import Flown
from auvdock.assess.verify.header import wrong_macros
from auvdock.assess.verify.hot_formulas import HotFormulas
from auvdock.assess.verify.missions import recorded
from auvdock.assess.verify.parameters import tuned_steps, wrong_tuning
from auvdock.assess.verify.step_comparison import compare_steps, wrong_after_reset
from auvdock.assess.verify.steps import StepAnswers, Steps, memory_labels
from auvdock.assess.verify.tables import table_cases
from auvdock.assess.verify.twins import Twins
from auvdock.bundle import Bundle
from auvdock.core.record import Record
from auvdock.core.signal import names
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

_COUNTED_RUNS = 512  # of each broad set of inputs, where branches are counted
_HANDOVERS = (ODD_HANDOVERS, NULL_HANDOVERS)
log = logging.getLogger(__name__)


class Check(Record):
    name: str
    passed: bool
    finding: str


class Trial:
    """Gathers its findings as it goes, so that they outlast a crash of the C."""

    def __init__(self, bundle: Bundle) -> None:
        self.checks: list[Check] = []
        self.comparisons: list[Comparison] = []
        self.closed_loops: list[ClosedLoop] = []
        self.branches: tuple[Branches, ...] = ()
        self._bundle, self._controller = bundle, bundle.controller
        self._reference = ReferencePilot(bundle.controller, compute=HotFormulas())
        self._shaken = ShakenReferences(bundle.controller)
        task = bundle.controller.task
        self._flown = Flown(self._reference, task, self.closed_loops) if task else None
        self._inputs: list[Cases | Steps] = []

    def note(self, name: str, passed: bool, finding: str) -> None:
        self.checks.append(Check(name=name, passed=passed, finding=finding))

    def on_host(self, c: IsolatedPilot, count_branches: bool) -> None:
        controller = self._controller
        log.info("%s: verifying on the host", controller.name)
        self._note_selftest("self-test", c.selftest())
        broad = [*made_cases(controller), *table_cases(controller)]
        if self._flown:
            self._check_header_and_reset(c, broad)
        aimed = self._flown.inputs(c) if self._flown else []
        if controller.carries_rounding:  # whole runs would drift apart, so only first steps remain, for the hand-over
            aimed += filter(None, (recorded(c, controller, cases) for cases in broad if cases.name not in _HANDOVERS))
            broad = [cases.part(1, slice(_COUNTED_RUNS)) for cases in broad if cases.name in _HANDOVERS]
        if controller.tunables and self._has_own_layout(c):
            self.note("parameters", True, "only the self-test tried the setter, since the state has other members")
        elif controller.tunables:
            fault = wrong_tuning(c, controller)
            self.note("parameters", not fault, fault or "the setter takes each within its range, and nothing else")
            aimed.append(tuned_steps(c, controller, aimed or broad))
        self._inputs = [*aimed, *broad]
        # The C plays them all first, so that C which hangs is not counted.
        played = {at: c.play(*some.script) for at, some in enumerate(self._inputs) if isinstance(some, Cases)}
        stepped = {at: (some, some.answers_of(c)) for at, some in enumerate(self._inputs) if isinstance(some, Steps)}
        with ThreadPoolExecutor(1) as beside:
            counted = [*aimed, *(cases.part(len(cases.obs), slice(_COUNTED_RUNS)) for cases in broad)]
            count = partial(branch_coverage, controller, self._bundle.sources(), counted)
            branches = beside.submit(count) if count_branches else None
            self._compare(played, stepped)
        self.branches = branches.result() if branches else ()
        self._check_comparisons()
        if self._flown:
            self._check_closed_loops()

    def on_target(self, c: IsolatedPilot, target: str) -> None:
        from auvdock.targets.emulated import EmulatedPilot

        log.info("%s: verifying on %s", self._controller.name, target)
        emulated = EmulatedPilot(self._controller, self._bundle.sources(), target)
        self._note_selftest(f"self-test on {target}", emulated.selftest())
        twins, flown = Twins(emulated, c), ""
        if self._flown:
            task = self._bundle.task
            flights = self._flown.fly(twins, task.hardest)
            flown = f"; of {len(flights.seeds)} whole runs in {task.hardest}, {flights.soft.sum()} were soft"
        for inputs in self._inputs:
            twins.play_some(inputs)
        emulated.close()
        finding = f"{twins.different:,} of {twins.steps:,} steps differ from the host's{flown}"
        self.note(f"same bits on {target}", not twins.different, finding)

    def deviations(self) -> tuple[Deviation, ...]:
        every = (deviation for comparison in self.comparisons for deviation in comparison.deviations)
        worst = {deviation.command: deviation for deviation in sorted(every, key=Deviation.share)}
        return tuple(worst[name] for name in names(self._controller.commands) if name in worst)

    def _compare(self, played: dict[int, Answers], stepped: dict[int, tuple[Steps, StepAnswers]]) -> None:
        """The C's answers are by the position of their inputs."""
        references, found = (self._reference, self._shaken), dict[int, Comparison]()

        def tries() -> int:  # once a step is wrong, the verdict is settled
            return FEW_TRIES if any(comparison.wrong for comparison in found.values()) else TRIES

        for at, some in enumerate(self._inputs):
            if isinstance(some, Cases):
                found[at] = compare(*references, some, *played[at], tries())
            elif at not in found:
                found |= zip(stepped, compare_steps(*references, list(stepped.values()), tries()), strict=True)
        self.comparisons += [found[at] for at in sorted(found)]

    def _check_header_and_reset(self, c: IsolatedPilot, broad: list[Cases]) -> None:
        macros = wrong_macros(self._bundle)
        self.note("header", not macros, "; ".join(macros) or "its indices and period are the saved controller's")
        controller = self._controller
        if (controller.carries_rounding or controller.ports or controller.tunables) and not self._has_own_layout(c):
            [handovers] = (cases.handover for cases in broad if cases.name == ODD_HANDOVERS)
            word = wrong_after_reset(c, self._reference, handovers)
            self.note("reset", not word, word or "it leaves the reference's memory")

    def _has_own_layout(self, c: IsolatedPilot) -> bool:
        """An edit may add to the state, unless the controller is compared in single steps from its memory."""
        controller = self._controller
        if controller.carries_rounding or controller.ports:
            return False
        c.reset(np.zeros((1, len(controller.commands))))
        return c.memory().size != len(memory_labels(controller))

    def _note_selftest(self, name: str, passed: bool) -> None:
        self.note(name, passed, f"the C {'reproduces' if passed else 'does not reproduce'} its embedded answers")

    def _check_comparisons(self) -> None:
        steps, flips, wrong = (sum(getattr(at, key) for at in self.comparisons) for key in ("steps", "flips", "wrong"))
        if first := next((comparison for comparison in self.comparisons if comparison.wrong), None):
            finding = f"{wrong:,} of {steps:,} steps are wrong; in {first.inputs}, {first.first_wrong}"
        else:
            worst = max(self.deviations(), key=Deviation.share)
            finding = (
                f"{steps:,} steps; largest error {worst} ({worst.tolerance:.2g} allowed); {flips:,} flips at near-ties"
            )
        self.note("identical inputs", not wrong, finding)

    def _check_closed_loops(self) -> None:
        """Two loops may part at a near-tie. That is rounding's doing, if controllers and plants agree step by step."""
        runs, same = (sum(getattr(loop, key) for loop in self.closed_loops) for key in ("runs", "same_outcome"))
        error = max(loop.plant_error for loop in self.closed_loops)
        finding = f"{same} of {runs} runs end as the reference's do; the C plant {_against(error)} CasADi's"
        if astray := sum(at.wrong for at in self.comparisons if at.inputs == FLOWN):
            finding = f"{astray:,} commands on the way are wrong; {finding}"
        self.note("closed loop", not astray and error <= PLANT_TOLERANCE, finding)
        error = max(loop.simulator_error for loop in self.closed_loops)
        finding = f"the plant that trains and evaluates {_against(error)} CasADi's"
        self.note("simulator", error <= PLANT_TOLERANCE, finding)


def _against(error: float) -> str:
    return f"is within {error:.0e} of" if error else "equals"
