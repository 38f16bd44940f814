"""The checks of a verification, in order."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.verify import missions
from auvdock.assess.verify.cases import FLOWN, NULL_HANDOVERS, ODD_HANDOVERS, Cases, flown_cases, made_cases
from auvdock.assess.verify.closed_loop import PLANT_TOLERANCE, ClosedLoop, TwoLoops
from auvdock.assess.verify.comparison import FEW_TRIES, TRIES, Comparison, Deviation, compare
from auvdock.assess.verify.coverage import Branches, branch_coverage
from auvdock.assess.verify.faults import fault_cases
from auvdock.assess.verify.header import wrong_macros
from auvdock.assess.verify.recorder import Recorder
from auvdock.assess.verify.step_comparison import compare_steps, wrong_after_reset
from auvdock.assess.verify.steps import Steps
from auvdock.assess.verify.tables import table_cases
from auvdock.assess.verify.twins import Twins
from auvdock.bundle import Bundle
from auvdock.core.record import Record
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.flights import History
from auvdock.targets.pilot import Pilot
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

_PLANT_STEPS = 100_000  # in one scenario's closed loop, if every run lasted until its time-out
_SHARE_FLOWN = 0.5  # of the steps of a mission's closed loops that are compared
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
        self._reference, self._shaken = ReferencePilot(bundle.controller), ShakenReferences(bundle.controller)
        self._loops = TwoLoops(self._reference, bundle.task) if bundle.controller.task else None
        self._inputs: list[Cases | Steps] = []
        self._periods = missions.MOST_PERIODS if bundle.controller.intermittent else None

    def note(self, name: str, passed: bool, finding: str) -> None:
        self.checks.append(Check(name=name, passed=passed, finding=finding))

    def on_host(self, c: IsolatedPilot) -> None:
        controller = self._controller
        log.info("%s: verifying on the host", controller.name)
        self._note_selftest("self-test", c.selftest())
        if self._loops:
            wrong = wrong_macros(self._bundle)
            self.note("header", not wrong, "; ".join(wrong) or "its indices and period are the saved controller's")
        broad = [*made_cases(controller), *table_cases(controller)]
        stepwise = self._steps(c, broad) if self._loops and (controller.intermittent or controller.ports) else []
        if controller.intermittent:  # whole runs would drift apart, so only first steps remain, for the hand-over
            aimed, broad = [], [cases.part(1, slice(_COUNTED_RUNS)) for cases in broad if cases.name in _HANDOVERS]
        else:
            aimed = self._aimed_inputs(c)
        self._inputs = [*stepwise, *aimed, *broad]
        judges = [self._play(c, inputs) for inputs in self._inputs]  # first, so that C which hangs is not counted
        with ThreadPoolExecutor(1) as beside:
            counted = [*stepwise, *aimed, *(cases.part(len(cases.obs), slice(_COUNTED_RUNS)) for cases in broad)]
            branches = beside.submit(branch_coverage, controller, self._bundle.sources(), counted)
            for judge in judges:  # once a step is wrong, the verdict is settled
                self.comparisons.append(judge(FEW_TRIES if any(at.wrong for at in self.comparisons) else TRIES))
        self.branches = branches.result()
        self._check_comparisons()
        if self._loops:
            self._check_closed_loops()

    def on_target(self, c: IsolatedPilot, target: str) -> None:
        from auvdock.targets.emulated import EmulatedPilot

        log.info("%s: verifying on %s", self._controller.name, target)
        emulated = EmulatedPilot(self._controller, self._bundle.sources(), target)
        self._note_selftest(f"self-test on {target}", emulated.selftest())
        twins, flown = Twins(emulated, c), ""
        if self._loops:
            task = self._bundle.task
            flights = self._loops.on_c_plant.fly(twins, task.hardest, _seeds(task, task.hardest), periods=self._periods)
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

    def _play(self, c: IsolatedPilot, inputs: Cases | Steps) -> Callable[[int], Comparison]:
        """Takes the C's answers now, and returns what judges them with so many tries."""
        if isinstance(inputs, Steps):
            return partial(compare_steps, self._reference, self._shaken, inputs, inputs.answers_of(c))
        return partial(compare, self._reference, self._shaken, inputs, *c.play(*inputs.script))

    def _aimed_inputs(self, c: Pilot) -> list[Cases]:
        """What the C meets in closed loop, and the same with faults."""
        if not self._loops:
            return []
        task, histories = self._bundle.task, self._fly_both_loops(self._loops, c)
        runs = flown_cases(task, histories) if histories else None
        return [*([runs] if runs else []), *fault_cases(self._controller, task, runs)]

    def _steps(self, c: IsolatedPilot, broad: list[Cases]) -> list[Steps]:
        """Those of troubled missions and, with sensors, of the closed loops and the `broad` inputs too."""
        assert self._loops
        controller, task = self._controller, self._bundle.task
        [handovers] = (cases.handover for cases in broad if cases.name == ODD_HANDOVERS)
        wrong = wrong_after_reset(c, self._reference, handovers)
        self.note("reset", not wrong, wrong or "it leaves the reference's memory")
        found = [missions.troubled_missions(c, controller, task, self._loops.on_c_plant)]
        if controller.intermittent:
            recorder = Recorder(c, controller, _SHARE_FLOWN)
            self._fly_both_loops(self._loops, recorder)
            found.insert(0, recorder.steps(FLOWN))
        if flown := [steps for steps in found if steps]:
            found += missions.variations(c, controller, task, Steps.joined("", flown))
        if controller.intermittent:
            found += [missions.recorded(c, controller, cases) for cases in broad if cases.name not in _HANDOVERS]
        return [steps for steps in found if steps]

    def _fly_both_loops(self, loops: TwoLoops, c: Pilot) -> list[History]:
        """The C's runs, of each scenario in which they have any step."""
        task, flown = self._bundle.task, []
        for scenario in dict.fromkeys([next(iter(task.scenarios)), *task.required, task.hardest]):
            flown.append(loops.on_c_plant.fly(c, scenario, _seeds(task, scenario), record=True, periods=self._periods))
            if scenario == task.hardest or not self._controller.intermittent:  # the reference flies a mission slowly
                self.closed_loops.append(loops.judge(scenario, flown[-1], self._periods))
        return [flights.history for flights in flown if flights.history and len(flights.history.obs)]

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


def _seeds(task: Task, scenario: str) -> range:
    affordable = _PLANT_STEPS // (task.most_periods * task.substeps)
    return range(min(max(2, affordable), 20) if task.by_chance(task.scenario(scenario)) else 1)
