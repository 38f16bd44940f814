"""The inputs that come from flying the C in closed loop."""

from auvdock.assess.verify import missions
from auvdock.assess.verify.cases import FLOWN, Cases, flown_cases
from auvdock.assess.verify.closed_loop import ClosedLoop, TwoLoops
from auvdock.assess.verify.faults import fault_cases
from auvdock.assess.verify.recorder import Recorder
from auvdock.assess.verify.steps import Steps
from auvdock.core.task import Task
from auvdock.simulation.flights import Flights, History
from auvdock.targets.pilot import Pilot
from auvdock.targets.ports import Ported
from auvdock.targets.reference import ReferencePilot

_PLANT_STEPS = 100_000  # in one scenario's closed loop, if every run lasted until its time-out
_SHARE_KEPT = 0.5  # of the steps of a mission's closed loops


class Flown:
    """Each loop that the reference flies beside the C's is added to `closed_loops`."""

    def __init__(self, reference: ReferencePilot, task: Task, closed_loops: list[ClosedLoop]) -> None:
        self._controller, self._task, self._closed_loops = reference.controller, task, closed_loops
        self._loops = TwoLoops(reference, task)
        self._by_steps = self._controller.carries_rounding
        self._periods = missions.MOST_PERIODS if self._by_steps else None

    def inputs(self, c: Ported) -> list[Cases | Steps]:
        """What the C meets in closed loop, and the same with faults."""
        controller, task = self._controller, self._task
        if self._by_steps:
            recorder = Recorder(c, controller, _SHARE_KEPT)
            histories = self._fly_both_loops(recorder)
            kept = [recorder.steps(FLOWN)]
        else:
            histories, kept = self._fly_both_loops(c), []
        found = [] if controller.intermittent else self._for_the_monitor(c, histories)
        if self._by_steps or controller.ports:
            kept.append(missions.troubled_missions(c, controller, task, self._loops.on_c_plant))
        if steps := [some for some in kept if some]:
            found += [*steps, *missions.variations(c, controller, task, Steps.joined("", steps))]
        return found

    def fly(self, pilot: Pilot, scenario: str, record: bool = False) -> Flights:
        """A few runs, on the C plant."""
        task = self._task
        affordable = _PLANT_STEPS // (task.most_periods * task.substeps)
        seeds = range(min(max(2, affordable), 20) if task.by_chance(task.scenario(scenario)) else 1)
        return self._loops.on_c_plant.fly(pilot, scenario, seeds, record, periods=self._periods)

    def _for_the_monitor(self, c: Ported, histories: list[History]) -> list[Cases | Steps]:
        runs = flown_cases(self._task, histories) if histories else None
        faults = fault_cases(self._controller, self._task, runs)
        if self._by_steps:
            return [*filter(None, (missions.recorded(c, self._controller, cases) for cases in faults))]
        return [*([runs] if runs else []), *faults]

    def _fly_both_loops(self, c: Pilot) -> list[History]:
        """The C's runs, of each scenario in which they have any step."""
        task, flown = self._task, []
        for scenario in dict.fromkeys([next(iter(task.scenarios)), *task.required, task.hardest]):
            flown.append(self.fly(c, scenario, record=True))
            if scenario == task.hardest or not self._by_steps:  # the reference flies such a controller slowly
                self._closed_loops.append(self._loops.judge(scenario, flown[-1], self._periods))
        return [flights.history for flights in flown if flights.history and len(flights.history.obs)]
