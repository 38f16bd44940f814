"""The checks of a verification, in order."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.verify.cases import FLOWN, Cases, flown_cases, made_cases
from auvdock.assess.verify.closed_loop import PLANT_TOLERANCE, ClosedLoop, TwoLoops
from auvdock.assess.verify.comparison import FEW_TRIES, TRIES, Comparison, Deviation, compare
from auvdock.assess.verify.coverage import Branches, branch_coverage
from auvdock.assess.verify.faults import fault_cases
from auvdock.assess.verify.tables import table_cases
from auvdock.bundle import Bundle
from auvdock.codegen.render import identifiers, render
from auvdock.core.record import Array, Record
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.targets import toolchain
from auvdock.targets.pilot import Pilot
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

_PLANT_STEPS = 100_000  # in one scenario's closed loop, if every run lasted until its time-out
_EMULATED_STEPS = 256  # of each set of inputs, about
_COUNTED_RUNS = 512  # of each broad set of inputs, where branches are counted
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
        self._inputs: list[Cases] = []

    def note(self, name: str, passed: bool, finding: str) -> None:
        self.checks.append(Check(name=name, passed=passed, finding=finding))

    def on_host(self, c: IsolatedPilot) -> None:
        log.info("%s: verifying on the host", self._controller.name)
        self._note_selftest("self-test", c.selftest())
        if self._loops:
            self._check_header()
        aimed, broad = self._aimed_inputs(c), [*made_cases(self._controller), *table_cases(self._controller)]
        self._inputs = aimed + broad
        answers = [c.play(*cases.script) for cases in self._inputs]  # first, so that C which hangs is not counted
        with ThreadPoolExecutor(1) as beside:
            counted = aimed + [cases.part(len(cases.obs), slice(_COUNTED_RUNS)) for cases in broad]
            branches = beside.submit(branch_coverage, self._controller, self._bundle.sources(), counted)
            for cases, (cmd, status) in zip(self._inputs, answers, strict=True):
                tries = FEW_TRIES if any(at.wrong for at in self.comparisons) else TRIES  # the verdict is then settled
                self.comparisons.append(compare(self._reference, self._shaken, cases, cmd, status, tries))
        self.branches = branches.result()
        self._check_comparisons()
        if self._loops:
            self._check_closed_loops()

    def on_target(self, c: Pilot, target: str) -> None:
        from auvdock.targets.emulated import EmulatedPilot

        log.info("%s: verifying on %s", self._controller.name, target)
        emulated = EmulatedPilot(self._controller, self._bundle.sources(), target)
        self._note_selftest(f"self-test on {target}", emulated.selftest())
        twins, flown = _Twins(emulated, c), ""
        if self._loops:
            task = self._bundle.task
            flights = self._loops.on_c_plant.fly(twins, task.hardest, _seeds(task, task.hardest))
            flown = f"; of {len(flights.seeds)} whole runs in {task.hardest}, {flights.soft.sum()} were soft"
        for cases in self._inputs:  # a little of each, since these processors are slow
            steps = min(len(cases.obs), _EMULATED_STEPS)
            stride = (steps * len(cases.handover) // _EMULATED_STEPS) | 1  # odd, or it would miss half the corners
            twins.reset(cases.handover[::stride])
            for obs in cases.obs[:steps, ::stride]:
                twins.step(obs)
        emulated.close()
        finding = f"{twins.different:,} of {twins.steps:,} steps differ from the host's{flown}"
        self.note(f"same bits on {target}", not twins.different, finding)

    def deviations(self) -> tuple[Deviation, ...]:
        every = (deviation for comparison in self.comparisons for deviation in comparison.deviations)
        worst = {deviation.command: deviation for deviation in sorted(every, key=Deviation.share)}
        return tuple(worst[name] for name in names(self._controller.commands) if name in worst)

    def _aimed_inputs(self, c: Pilot) -> list[Cases]:
        """What the C meets in closed loop, and the same with faults."""
        if not self._loops:
            return []
        task, flown = self._bundle.task, []
        for scenario in dict.fromkeys([next(iter(task.scenarios)), *task.required, task.hardest]):
            flown.append(self._loops.on_c_plant.fly(c, scenario, _seeds(task, scenario), record=True))
            self.closed_loops.append(self._loops.judge(scenario, flown[-1]))
        histories = [flights.history for flights in flown if flights.history and len(flights.history.obs)]
        runs = flown_cases(task, histories) if histories else None
        return [*([runs] if runs else []), *fault_cases(self._controller, task, runs)]

    def _note_selftest(self, name: str, passed: bool) -> None:
        self.note(name, passed, f"the C {'reproduces' if passed else 'does not reproduce'} its embedded answers")

    def _check_header(self) -> None:
        controller, prefix = self._controller, self._controller.name.upper()
        expected = {f"{prefix}_PERIOD_S": float(np.float32(self._bundle.task.period))}
        for vector, signals in (("OBS", controller.observations), ("CMD", controller.commands)):
            expected |= {f"{prefix}_{vector}_{word}": at for at, word in enumerate(identifiers(names(signals)))}
        header = f"{controller.name}.h"
        source = render("host/header_values.c.j2", name=controller.name, macros=expected)
        sources = {header: self._bundle.sources()[header], "auvdock-header.c": source}
        _, library = toolchain.load(sources, f"extern const double header_values[{len(expected)}];")
        found = dict(zip(expected, library.header_values, strict=True))
        wrong = [
            f"{macro} is {found[macro]:g}, not {value:g}" for macro, value in expected.items() if found[macro] != value
        ]
        self.note("header", not wrong, "; ".join(wrong) or "its indices and period are the saved controller's")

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


class _Twins:
    """Flies by the first pilot, and counts the steps in which the second does not give the same bits."""

    def __init__(self, first: Pilot, second: Pilot) -> None:
        self._pilots, self.steps, self.different = (first, second), 0, 0

    def reset(self, cmd: Array) -> None:
        for pilot in self._pilots:
            pilot.reset(cmd)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        (cmd, status), (other_cmd, other_status) = (pilot.step(obs, runs) for pilot in self._pilots)
        self.steps += len(obs)
        self.different += int(((cmd.view("u4") != other_cmd.view("u4")).any(axis=1) | (status != other_status)).sum())
        return cmd, status


def _against(error: float) -> str:
    return f"is within {error:.0e} of" if error else "equals"


def _seeds(task: Task, scenario: str) -> range:
    affordable = _PLANT_STEPS // (task.most_periods * task.substeps)
    return range(min(max(2, affordable), 20) if task.by_chance(task.scenario(scenario)) else 1)
