"""Runs in a user's simulator, watched for the mistakes that would make their verdicts wrong."""

import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation.flights import Flights
from auvdock.simulation.outcomes import outcome_names
from auvdock.simulation.outside.kinematics import Kinematics
from auvdock.simulation.outside.loading import load_simulator
from auvdock.simulation.outside.loop import OutsideLoop
from auvdock.targets.pilot import Pilot

_RUNS_CHECKED = 12  # for their kinematics. A mistake shows in many of them, and a tumble in few.
_ADVICE = (
    "Give SI units and radians, the plant's own axes, and velocities through the water; return the current that the "
    "simulator really has; and set its dt to the seconds of one step"
)


class CheckedRuns:
    def __init__(self, task: Task, scenario: str, given: Any) -> None:
        self._task, self._scenario = task, task.scenario(scenario)
        simulator, self.name = load_simulator(given)
        self._loop = OutsideLoop(task, simulator)
        self._follower = self._loop.follower
        self._kinematics: Kinematics | None = None
        self._mismatches: list[str | None] = []  # of the first runs
        self._pose = task.goal_states
        self._moved, self._other_start = False, ""

    @property
    def by_chance(self) -> bool:
        takes = self._follower.takes
        return self._task.by_chance(self._scenario) or "seed" in takes or "start" not in takes

    def try_once(self) -> None:
        self._loop.start(self._scenario, 0)
        with redirect_stdout(sys.stderr):
            self._follower.step(np.array(self._task.handover))

    def fly(self, pilot: Pilot, seed: int, record: bool) -> Flights:
        start, parameters = self._loop.start(self._scenario, seed)
        self._other_start = self._other_start or self._compare_start(start, seed)
        flights = self._loop.fly_started(pilot, self._scenario, seed, record)
        if flights.time[0] == 0 and not flights.docked[0]:
            ending = outcome_names(self._task)[flights.outcome[0]]
            raise BadInput(f"with seed {seed}, the simulator's start already ends the run: {ending}. {_ADVICE}")
        if len(self._mismatches) < _RUNS_CHECKED:
            samples = np.array(self._follower.samples)
            self._moved |= len(samples) == 1 or bool((samples != samples[0]).any())
            self._kinematics = self._kinematics or Kinematics(self._task, self._follower.layout)
            self._mismatches.append(self._kinematics.mismatch(samples, self._follower.dt, start, parameters))
            if len(self._mismatches) == _RUNS_CHECKED:
                self._require_sound()
        return flights

    def finish(self) -> list[str]:
        """What a reader of the figures should know."""
        self._require_sound()
        notes = [self._other_start] if self._other_start else []
        return notes + ["The readings are the simulator's own."] * self._follower.layout.has_readings

    def _require_sound(self) -> None:
        if not self._moved:
            raise BadInput(
                "nothing that the simulator's step gives ever changes; it must return the state after the step"
            )
        found = [mismatch for mismatch in self._mismatches if mismatch]
        if 3 * len(found) > len(self._mismatches):
            raise BadInput(f"{found[0]}, and {len(found)} of {len(self._mismatches)} runs are like that. {_ADVICE}")

    def _compare_start(self, offered: Array, seed: int) -> str:
        if "start" not in self._follower.takes:
            return "The starts are the simulator's own."
        states = names(self._task.plant.states)
        for at, given in zip(self._follower.layout.states, self._follower.samples[0], strict=False):
            if at in self._pose and not np.isclose(given, offered[at], rtol=0.01, atol=0.01):
                return (
                    f"The simulator does not start where the scenario says: with seed {seed}, "
                    f"{states[at]} is {given:.4g} and not {offered[at]:.4g}."
                )
        return ""
